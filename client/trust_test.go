package client_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/blob"
)

// visit connects with a member's home, and closes again so that the home keeps what was seen.
func (f *fixture) visit(member string, do func(*client.Client)) {
	c := f.Connect(member)
	do(c)
	must(0, c.Close(f.ctx))
}

func TestARollbackIsNoticedAndItsEvidenceKept(t *testing.T) {
	f := newFixture(t, 1)
	earlier := must(fpmtest.Ask(f.liar, wire.Hello, wire.HelloRequest{}))
	f.submit()
	var state string
	f.visit("reader", func(c *client.Client) { state = c.StateDir() })

	fpmtest.Answer(f.liar, wire.Hello, func(wire.HelloRequest) (*wire.HelloReply, error) { return earlier, nil })
	f.failsAs(fault.Integrity, "rolled back or forked", failure(client.Dial(f.ctx, f.URL, f.Options("reader"))))
	if kept := must(filepath.Glob(filepath.Join(state, "conflict-*"))); len(kept) != 1 {
		t.Errorf("the home keeps %v, want one file with both checkpoints", kept)
	}
}

func TestDamageInTheHomeIsNotBlamedOnTheArchive(t *testing.T) {
	f := newFixture(t, 1)
	for _, name := range []string{"checkpoint", "journal.json"} {
		var state string
		f.visit(name, func(c *client.Client) { state = c.StateDir() })
		file := filepath.Join(state, name)
		must(0, os.WriteFile(file, []byte("synthetic"), 0o600))
		f.failsAs(fault.Integrity, file+" is damaged", failure(client.Dial(f.ctx, f.URL, f.Options(name))))
	}
}

func TestAPublicTreeThatIsBehindDoesNotHideAWithdrawal(t *testing.T) {
	f := newFixture(t, 1)
	table := f.reviewed()
	old := f.ForgeTree(f.Entries())
	must(f.withdraw(events.BanNone, table))
	f.visit("consumer", func(c *client.Client) { must(c.Replayed.ShowVerified(f.ctx, idOf(table))) })

	c := must(client.OpenTree(f.ctx, old, f.Options("consumer")))
	defer c.Close(f.ctx)
	if err := c.UpToDate(); !errors.Is(err, client.ErrBehind) {
		t.Errorf("got %v, want the public tree to be behind", err)
	}
	if logged := must(c.Proven.EventAt(f.ctx, table.Index)); logged.ID != idOf(table) {
		t.Errorf("event %d is %s, want %s", table.Index, logged.ID, table.ID)
	}
	err := c.Newest(f.ctx, func(v *client.Verified) error { return must(v.Find(refOf(table))).Unfit() })
	f.failsAs(fault.Refused, "is withdrawn", err)
	f.failsAs(fault.Usage, "a public tree cannot answer", failure(c.Catalog.Members(f.ctx)))
	f.failsAs(fault.Refused, "--log-key is key", c.Operator.MayContinueWith(f.Keys["admin"]))
	f.failsAs(fault.Integrity, "would fork the log", c.Operator.MayContinueWith(f.LogKey()))
}

func TestAHomeThatFollowsReplaysInPassing(t *testing.T) {
	f := newFixture(t, 1)
	memory := client.MemoryOf(f.Options("consumer").Home, f.ID)
	must(0, memory.Follow())
	table := f.submit()
	f.visit("consumer", func(*client.Client) {})

	var claims []*catalog.Submission
	found := must(memory.Recall(func(state *projections.State) error {
		claims = state.Claims(table.SHA256)
		return nil
	}))
	if replayed := must(memory.Replayed()); !found || len(claims) != 1 || replayed != table.Index+1 {
		t.Errorf("the home has replayed %d events and %d claims, want %d and 1", replayed, len(claims), table.Index+1)
	}
}

func TestALargeDownloadGoesOnFromWhereItWasCut(t *testing.T) {
	f := newFixture(t, 1)
	data := bytes.Repeat([]byte("synthetic\n"), wire.MaxInline/10+1)
	large := blob.File{Blob: blob.FromBytes(data), Name: "leaf/large", Role: events.RoleImported}
	files := synthetic.Table{}.Files()
	event := admission.Check(files).Under(admission.Policies{}).Event()
	event.Submit.Import = &events.Import{Files: 1}
	event.Subjects = append(event.Subjects, large.Subject())
	must(f.as("admin").Publish(f.ctx, event, append(files, large)))

	c := f.as("reader")
	downloads := filepath.Join(f.Options("reader").Home, "downloads")
	must(0, os.MkdirAll(downloads, 0o700))
	for name, kept := range map[string][]byte{
		"sound":   data[:2*wire.PageSize+1],
		"damaged": make([]byte, 2*wire.PageSize+1),
	} {
		must(0, os.WriteFile(filepath.Join(downloads, large.SHA256.String()), kept, 0o600))
		var reports []int64
		ctx := client.WithProgress(f.ctx, func(done, _ int64) { reports = append(reports, done) })
		content := must(c.Proven.File(ctx, large.Subject()))
		if !bytes.Equal(must(content.Bytes(content.Size)), data) {
			t.Errorf("from a %s start, it gave other bytes", name)
		}
		content.Remove()
		if startedAgain := slices.Contains(reports, 0); startedAgain != (name == "damaged") {
			t.Errorf("from a %s start, it reported %v", name, reports)
		}
	}
}

func TestAnActIsInForceOnceItIsSeconded(t *testing.T) {
	f := newFixture(t, 1)
	f.needTwoAdmins()
	first := must(f.enrol("new", events.Lab))
	second := f.as("second")
	vote := must(second.Proven.EventAt(f.ctx, first.Index))
	if receipt := must(second.Admin.Second(f.ctx, vote)); first.Lacks != 1 || receipt.Lacks != 0 {
		t.Errorf("the votes lack %d and %d admins, want 1 and 0", first.Lacks, receipt.Lacks)
	}
	if _, enrolled, err := second.Replayed.FindMember(f.ctx, "new"); !enrolled {
		t.Errorf("the member is not enrolled: %v", err)
	}
	f.failsAs(fault.Refused, "not an act that waits", second.Admin.MaySecond(f.ctx, vote))
}

func TestAWithdrawalOfRowsIsOfOneTable(t *testing.T) {
	f := newFixture(t, 1)
	first, unrelated := f.submit(), f.submit()
	c := f.as("reviewer-1")
	w := &client.Withdrawal{Targets: must(c.Replayed.Gather(f.ctx, catalog.Query{Where: "true"}, events.MaxSubjects))}
	w.Ban = events.BanMeasurements
	w.Rows = events.RowList{3}
	f.failsAs(fault.Usage, idOf(unrelated).Short(), c.Lifecycle.CheckBesideRows(f.ctx, w))

	// With a view of only the first, the rest are named by their numbers.
	w = &client.Withdrawal{Targets: must(c.Replayed.Gather(f.ctx, catalog.Query{Where: "true"}, 1))}
	w.Ban = events.BanBytes
	w.Reason = "synthetic"
	var targets []digest.Digest
	must(0, c.Lifecycle.EachTarget(f.ctx, w, func(target *catalog.Submission) error {
		targets = append(targets, idOf(target))
		return nil
	}))
	if want := []digest.Digest{idOf(first), idOf(unrelated)}; !slices.Equal(targets, want) {
		t.Errorf("the targets are %v, want %v", targets, want)
	}
	must(c.Lifecycle.Recall(f.ctx, w))
	if live := must(c.Catalog.Select(f.ctx, catalog.Query{Statuses: ledger.LiveStatuses})); len(live) != 0 {
		t.Errorf("%d submissions are still live", len(live))
	}
}

func TestATargetIsASubmissionOrAWholeDigest(t *testing.T) {
	f := newFixture(t, 1)
	c := f.as("reviewer-1")
	unknown := digest.Of([]byte("synthetic"))
	target := must(c.Lifecycle.Target(f.ctx, catalog.Ref(unknown.String()), catalog.ToChange))
	if target.ID != "" || target.SHA256 != unknown {
		t.Errorf("a digest that is new gives %+v", target)
	}
	f.failsAs(fault.Refused, "no submission", failure(c.Review(f.ctx, target, events.Review{Approve: true}, nil)))
	f.failsAs(fault.Refused, "no submission", failure(c.Lifecycle.Target(f.ctx, catalog.Ref(unknown.Short()), catalog.ToChange)))
	f.failsAs(fault.Refused, "is a genesis event", failure(c.Lifecycle.Target(f.ctx, catalog.Ref(f.ID.String()), catalog.ToChange)))
}
