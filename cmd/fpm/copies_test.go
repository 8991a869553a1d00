package main

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/parallel"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/blob"
)

func asMeasured(latency float64) float64 { return latency }

func roundedTo(decimals int) func(float64) float64 {
	return func(latency float64) float64 { return math.Round(latency*math.Pow10(decimals)) / math.Pow10(decimals) }
}

var disguises = map[string]func(float64) float64{
	"rounded":         roundedTo(3),
	"scaled":          func(latency float64) float64 { return latency * 0.9 },
	"scaled, rounded": func(latency float64) float64 { return roundedTo(3)(latency * 1.21) },
	"rounded, scaled": func(latency float64) float64 { return roundedTo(3)(latency) / 3 },
}

// realTable puts the first rows of a real table under synthetic labels.
func realTable(name string, rows int, disguise func(float64) float64) []blob.File {
	original := dataset.Check("../../examples/h100/" + name + "/" + dataset.TableName).Table
	columns := document.Object{
		"latency_ms": synthetic.PerRow(func(row int, _ any) any { return disguise(original.Column("latency_ms").Float(row)) }),
	}
	for _, column := range []string{"workload_kind", "batch_size", "total_prefill_tokens", "total_kv_read_tokens"} {
		columns[column] = synthetic.PerRow(func(row int, _ any) any { return original.Column(column).Value(row) })
	}
	return synthetic.Table{Rows: rows, Columns: columns}.Files()
}

func disguised(table synthetic.Table, disguise func(float64) float64) []blob.File {
	table.Columns = document.Object{"latency_ms": synthetic.PerRow(func(_ int, usual any) any { return disguise(usual.(float64)) })}
	return table.Files()
}

func submitted(ctx context.Context, lab *client.Client, files []blob.File) *catalog.Submission {
	return synthetic.Must(lab.Catalog.Show(ctx, synthetic.Must(fpmtest.Submit(ctx, lab, files)).Event))
}

func banAsFabricated(ctx context.Context, reviewer *client.Client, views ...*catalog.Submission) error {
	synthetic.Must(reviewer.Refresh(ctx))
	_, err := reviewer.Lifecycle.Withdraw(ctx, views, events.Withdraw{Ban: events.BanMeasurements, Reason: "fabricated"})
	return err
}

func wantText(t *testing.T, what string, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("%s: want an error with %q, got %v", what, text, err)
	}
}

func mustRun(t *testing.T, a *fpmtest.Archive, member string, args ...string) {
	t.Helper()
	if output, err := a.Command(binary, member, args...).CombinedOutput(); err != nil {
		t.Fatalf("fpm %v: %v\n%s", args, err, output)
	}
}

func TestBanOutlivesRedactionRebuildAndRestore(t *testing.T) {
	for _, order := range []string{"ban first", "redact first"} {
		t.Run(order, func(t *testing.T) {
			ctx, a := t.Context(), fpmtest.New(t.TempDir(), 1).Serve()
			defer func() { a.Stop() }()
			refusesCopies := func(when string) {
				t.Helper()
				lab := a.Connect("lab-b")
				for name, disguise := range disguises {
					for _, rows := range []int{60, 25} {
						_, err := fpmtest.Submit(ctx, lab, realTable("dense-8b", rows, disguise))
						wantText(t, when+", "+name, err, "fabricated")
					}
				}
			}
			admin, reviewer := a.Connect("admin"), a.Connect("reviewer-1")
			view := submitted(ctx, a.Connect("lab-a"), realTable("dense-8b", 60, asMeasured))
			if order == "ban first" {
				synthetic.Must(0, banAsFabricated(ctx, reviewer, view))
				refusesCopies("after the ban")
			}
			_, err := admin.Publish(ctx, &events.Event{
				Predicate: events.Predicate{Redact: &events.Redact{Reason: "secret"}},
				Subjects:  []events.Subject{events.About(events.AboutFile, view.SHA256)},
			}, nil)
			wantText(t, "a redaction with no trace", err, "does not leave the trace")
			synthetic.Must(admin.Admin.Redact(ctx, []digest.Digest{view.SHA256}, "secret"))
			if order == "redact first" {
				synthetic.Must(admin.Operator.Rebuild(ctx))
				synthetic.Must(0, banAsFabricated(ctx, reviewer, view))
			}
			synthetic.Must(admin.Operator.Rebuild(ctx))
			refusesCopies("after a rebuild")

			mirror := filepath.Join(a.Root, "mirror")
			mustRun(t, a, "admin", "mirror", mirror)
			a.Stop()
			logKey := filepath.Join(a.Dir, "log.key")
			a.Dir = filepath.Join(a.Root, "restored")
			mustRun(t, a, "admin", "restore", mirror, "--log-key", logKey)
			mustRun(t, a, "admin", "audit", "--deep")
			a.Serve()
			refusesCopies("after a restore")
			submitted(ctx, a.Connect("lab-b"), realTable("dense-8b-rerun", 60, roundedTo(3)))
		})
	}
}

func TestHonestRerunOfABannedTableRaisesNothing(t *testing.T) {
	ctx, a := t.Context(), fpmtest.New(t.TempDir(), 1).Serve()
	defer a.Stop()
	lab := a.Connect("lab-a")
	// It is live at the ban, and must not be named.
	submitted(ctx, lab, realTable("dense-8b-rerun", 60, asMeasured))
	synthetic.Must(0, banAsFabricated(ctx, a.Connect("reviewer-1"), submitted(ctx, lab, realTable("dense-8b", 60, asMeasured))))
	for decimals, isCoarse := range map[int]bool{3: false, 2: true, 1: true} {
		warned := false
		for _, finding := range submitted(ctx, lab, realTable("dense-8b-rerun", 60, roundedTo(decimals))).Findings {
			warned = warned || (finding.Rule == "coarse-latencies" && finding.Severity == events.Warning)
		}
		if warned != isCoarse {
			t.Errorf("%d decimals: warned is %t", decimals, warned)
		}
	}
}

func TestCopiesThatHideAmongOtherRows(t *testing.T) {
	ctx, a := t.Context(), fpmtest.New(t.TempDir(), 1).Serve()
	defer a.Stop()
	lab, reviewer := a.Connect("lab-a"), a.Connect("reviewer-1")
	synthetic.Must(0, banAsFabricated(ctx, reviewer, submitted(ctx, lab, synthetic.Table{Seed: 1}.Files())))
	_, err := fpmtest.Submit(ctx, lab, disguised(synthetic.Table{Seed: 1, Rows: 600}, disguises["scaled, rounded"]))
	wantText(t, "a padded copy", err, "60 of the 600 rows")

	// Neither ban has more than half of the joined table, and the second makes it a copy.
	first, second := synthetic.Table{Seed: 2}.Files(), synthetic.Table{Seed: 3}.Files()
	latencies := dataset.Check(filepath.Join(synthetic.Write(t.TempDir(), second...), dataset.TableName)).Table.Column("latency_ms")
	joined := submitted(ctx, lab, synthetic.Table{Seed: 2, Columns: document.Object{"latency_ms": synthetic.PerRow(func(row int, usual any) any {
		if row < 30 {
			return usual
		}
		return latencies.Float(row)
	})}}.Files())
	views := []*catalog.Submission{submitted(ctx, lab, first), submitted(ctx, lab, second)}
	synthetic.Must(0, banAsFabricated(ctx, reviewer, views[0]))
	wantText(t, "the second ban", banAsFabricated(ctx, reviewer, views[1]), joined.ID)
}

func TestRecallNamesDisguisedCopies(t *testing.T) {
	const count = 80 // more than are read in full
	ctx, a := t.Context(), fpmtest.New(t.TempDir(), 1).Serve()
	defer a.Stop()
	lab, reviewer := a.Connect("lab-a"), a.Connect("reviewer-1")
	views := make([]*catalog.Submission, count)
	synthetic.Must(0, parallel.Each(ctx, count, nil, func(ctx context.Context, i int) error {
		views[i] = submitted(ctx, lab, synthetic.Table{Seed: uint64(i), Rows: 200}.Files())
		return nil
	}))
	var copies []string
	for _, disguise := range disguises {
		copies = append(copies, submitted(ctx, lab, disguised(synthetic.Table{Seed: 1, Rows: 40}, disguise)).ID)
	}
	for _, rebuilt := range []bool{false, true} {
		if rebuilt {
			synthetic.Must(a.Connect("admin").Operator.Rebuild(ctx))
		}
		for _, targets := range [][]*catalog.Submission{views[1:2], views[1:]} {
			err := banAsFabricated(ctx, reviewer, targets...)
			for _, id := range copies {
				wantText(t, "a ban", err, id)
			}
			if err != nil && strings.Count(err.Error(), "\n") != len(copies) {
				t.Errorf("it names others too: %v", err)
			}
		}
	}
}

func TestABanAndItsCopyNeverBothLand(t *testing.T) {
	ctx, a := t.Context(), fpmtest.New(t.TempDir(), 1).Serve()
	defer a.Stop()
	lab, reviewer := a.Connect("lab-a"), a.Connect("reviewer-1")
	for seed := range uint64(40) {
		table := synthetic.Table{Seed: seed, Rows: 200 + 50*int(seed)}
		view := submitted(ctx, lab, table.Files())
		table.Rows = 20
		files := disguised(table, disguises["scaled"])
		var banErr, copyErr error
		var both sync.WaitGroup
		both.Go(func() { banErr = banAsFabricated(ctx, reviewer, view) })
		both.Go(func() { _, copyErr = fpmtest.Submit(ctx, lab, files) })
		both.Wait()
		if banErr == nil {
			wantText(t, "the copy, after the ban", copyErr, "fabricated")
		} else if copyErr != nil || !errors.Is(banErr, wire.ErrCopies) {
			t.Errorf("the ban gives %v, and the copy %v", banErr, copyErr)
		}
	}
}

func TestImportIsHeldToTheBans(t *testing.T) {
	ctx, from, to := t.Context(), fpmtest.New(t.TempDir(), 1).Serve(), fpmtest.New(t.TempDir(), 1).Serve()
	defer from.Stop()
	defer to.Stop()
	copied := submitted(ctx, from.Connect("lab-a"), disguised(synthetic.Table{Seed: 1}, disguises["scaled, rounded"]))
	mustRun(t, from, "reviewer-1", "review", copied.ID, "--approve", "--yes")
	checkout, sources := filepath.Join(from.Root, "checkout"), filepath.Join(from.Root, "sources.json")
	mustRun(t, from, "admin", "export", checkout)
	synthetic.Must(0, os.WriteFile(sources, synthetic.Must(from.Command(binary, "admin", "sources").Output()), 0o600))

	lab := to.Connect("lab-a")
	synthetic.Must(0, banAsFabricated(ctx, to.Connect("reviewer-1"), submitted(ctx, lab, synthetic.Table{Seed: 1}.Files())))
	for _, dryRun := range []string{"--dry-run=true", "--dry-run=false"} {
		output, err := to.Command(binary, "admin", "import", checkout, "--sources", sources, dryRun).CombinedOutput()
		if exitCode(err) != 1 || !strings.Contains(string(output), "fabricated") {
			t.Errorf("%s: %v\n%s", dryRun, err, output)
		}
	}

	// The server refuses by itself: a copy of what is banned, and a past table whose ban would hit a live one.
	importing := func(files []blob.File, imported events.Import) error {
		report := dataset.Check(filepath.Join(synthetic.Write(t.TempDir(), files...), dataset.TableName))
		event := report.Event()
		event.Submit.Import = &imported
		_, err := to.Connect("admin").Publish(ctx, event, report.Files)
		return err
	}
	wantText(t, "an imported copy", importing(disguised(synthetic.Table{Seed: 1}, roundedTo(3)), events.Import{}), "fabricated")
	live := submitted(ctx, lab, synthetic.Table{Seed: 2, Rows: 59}.Files())
	wantText(t, "an imported ban", importing(synthetic.Table{Seed: 2}.Files(), events.Import{Ban: events.BanMeasurements, Reason: "past"}), live.ID)
	if views := synthetic.Must(lab.Catalog.Select(ctx, catalog.Query{Statuses: ledger.LiveStatuses})); len(views) != 1 {
		t.Errorf("%d submissions are live", len(views))
	}
}

func TestALostTableIsAnErrorAndNotNoCopy(t *testing.T) {
	ctx, a := t.Context(), fpmtest.New(t.TempDir(), 1).Serve()
	defer a.Stop()
	lab := a.Connect("lab-a")
	banned := submitted(ctx, lab, synthetic.Table{Seed: 1, Rows: 200}.Files())
	lost := submitted(ctx, lab, synthetic.Table{Seed: 2, Rows: 200}.Files())
	sound := submitted(ctx, lab, synthetic.Table{Seed: 3, Rows: 200}.Files())
	synthetic.Must(0, banAsFabricated(ctx, a.Connect("reviewer-1"), banned))
	a.Stop()
	for _, table := range []string{banned.SHA256.String(), lost.SHA256.String()} {
		synthetic.Must(0, os.Remove(filepath.Join(a.Dir, "public/objects", table[:2], table)))
	}
	for _, name := range []string{"jetstream", "projections.db"} {
		synthetic.Must(0, os.RemoveAll(filepath.Join(a.Dir, name)))
	}
	a.Serve()
	lab, reviewer := a.Connect("lab-a"), a.Connect("reviewer-1")
	_, err := fpmtest.Submit(ctx, lab, disguised(synthetic.Table{Seed: 1}, roundedTo(3)))
	wantText(t, "a copy of a lost table", err, "no sound copy")
	wantText(t, "the ban of a lost table", banAsFabricated(ctx, reviewer, lost), "its copies cannot be found")
	wantText(t, "a ban beside a lost table", banAsFabricated(ctx, reviewer, sound), lost.ID)

	// Giving the table up opens the archive again, and its sketch still knows an exact copy.
	synthetic.Must(a.Connect("admin").Admin.Redact(ctx, []digest.Digest{banned.SHA256}, "lost"))
	_, err = fpmtest.Submit(ctx, lab, synthetic.Table{Seed: 1, Rows: 190}.Files())
	wantText(t, "a copy of a table that left no trace", err, "fabricated")
	submitted(ctx, lab, synthetic.Table{Seed: 4}.Files())
}
