package main

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"example.com/fpm/client/audit"
	"example.com/fpm/events"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/parallel"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

func TestShuffledCopyOfAWithdrawnTableIsRefused(t *testing.T) {
	ctx, a := t.Context(), fpmtest.New(t.TempDir(), 1).Serve()
	defer a.Stop()
	lab := a.Connect("lab-a")
	original := dataset.Check("../../examples/h100/dense-8b-host-timer/" + dataset.TableName)
	receipt := synthetic.Must(fpmtest.Submit(ctx, lab, original.Files))
	synthetic.Must(a.Connect("reviewer-1").Lifecycle.Withdraw(ctx, []*catalog.Submission{synthetic.Must(lab.Catalog.Show(ctx, receipt.Event))}, events.Withdraw{Ban: events.BanMeasurements, Reason: "host timer"}))
	order, columns := rand.New(rand.NewPCG(1, 1)).Perm(60), document.Object{}
	for _, name := range []string{"workload_kind", "batch_size", "total_prefill_tokens", "total_kv_read_tokens", "latency_ms"} {
		columns[name] = synthetic.PerRow(func(row int, _ any) any { return original.Table.Column(name).Value(order[row]) })
	}
	for _, rows := range []int{60, 7} {
		if _, err := fpmtest.Submit(ctx, lab, synthetic.Table{Rows: rows, Columns: columns}.Files()); err == nil || !strings.Contains(err.Error(), "host timer") {
			t.Errorf("%d rows: %v", rows, err)
		}
	}
}

func TestRecallOfMoreThanAnEventHasSubjects(t *testing.T) {
	const count = events.MaxSubjects + 10
	a := fpmtest.New(t.TempDir(), 1).Serve()
	defer a.Stop()
	lab := a.Connect("lab-a")
	synthetic.Must(0, parallel.Each(t.Context(), count+1, nil, func(ctx context.Context, i int) error {
		_, err := fpmtest.Submit(ctx, lab, synthetic.Table{Seed: uint64(i), Rows: 4}.Files())
		return err
	}))
	if output, err := a.Command(binary, "reviewer-1", "withdraw", "--where", "number != 7", "--reason", "all but one", "--yes").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	live := synthetic.Must(lab.Catalog.Select(t.Context(), catalog.Query{Statuses: ledger.LiveStatuses}))
	if result := synthetic.Must(audit.Run(t.Context(), lab, audit.Options{})); len(live) != 1 || live[0].Number != 7 || result.Events[events.KindWithdraw] != 1 {
		t.Errorf("%d are live, after %v", len(live), result.Events)
	}
}

func TestWatchHasNoGapAndNoRepeat(t *testing.T) {
	a := fpmtest.New(t.TempDir(), 1)
	watch := a.Command(binary, "watcher", "watch", "--from", "6", "--json")
	lines := bufio.NewScanner(synthetic.Must(watch.StdoutPipe()))
	synthetic.Must(0, watch.Start())
	defer time.AfterFunc(time.Minute, func() { _ = watch.Process.Kill() }).Stop()
	for index := 6; index < 10; index++ {
		if !lines.Scan() || !strings.HasPrefix(lines.Text(), fmt.Sprintf(`{"index":%d,`, index)) {
			t.Fatalf("event %d is due: %s", index, lines.Text())
		}
		if index == 7 {
			defer a.Serve().Stop()
		}
		synthetic.Must(a.Command(binary, "lab-a", "submit", synthetic.Write(t.TempDir(), synthetic.Table{Seed: uint64(index)}.Files()...)).Output())
	}
	synthetic.Must(0, watch.Process.Signal(os.Interrupt))
	if _, _ = lines.Scan(), lines.Scan(); watch.Wait() != nil {
		t.Error("it did not end cleanly")
	}
}
