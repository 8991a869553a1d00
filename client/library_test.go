package client_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// inMemory has the files of a synthetic table.
func inMemory(table synthetic.Table) fs.FS {
	files := fstest.MapFS{}
	for _, file := range table.Files() {
		files[file.Name] = &fstest.MapFile{Data: must(file.Bytes(file.Size))}
	}
	return files
}

// failsAs fails the test unless an error is of a kind, and has a text.
func (f *fixture) failsAs(kind fault.Kind, text string, err error) {
	f.Helper()
	if !fault.Is(err, kind) || !strings.Contains(err.Error(), text) {
		f.Errorf("got %v, want an error of kind %d with %q", err, kind, text)
	}
}

func TestSubmitSendsNothingThatItRefuses(t *testing.T) {
	f := newFixture(t, 1)
	lab := f.as("lab-a")
	before := lab.Checkpoint().Size
	sound := inMemory(synthetic.Table{})

	broken := inMemory(synthetic.Table{Columns: document.Object{"latency_ms": synthetic.At(3, -1.0)}})
	_, err := lab.Submit(f.ctx, broken, client.SubmitOptions{ShownIn: "out"})
	refusal, refused := errors.AsType[*client.Refusal](err)
	if !refused || !refusal.Findings.Refuses() {
		t.Fatalf("a negative latency gave %v, want a refusal with findings", err)
	}
	f.failsAs(fault.Refused, filepath.Join("out", "fpm_forward_perf"), err)

	f.failsAs(fault.Refused, "no Parquet table", failure(lab.Submit(f.ctx, fstest.MapFS{}, client.SubmitOptions{})))
	for _, c := range []struct {
		options client.SubmitOptions
		kind    fault.Kind
		text    string
	}{
		{client.SubmitOptions{Strip: true}, fault.Usage, "is a table"},
		{client.SubmitOptions{Attestation: "unknown"}, fault.Refused, "matches 0 systems"},
		{client.SubmitOptions{Corrects: "not hex"}, fault.Usage, "is not a REF"},
		{client.SubmitOptions{BorrowedFrom: "0123456789"}, fault.Refused, "no submission"},
		{client.SubmitOptions{Corrects: "01234567", BorrowedFrom: "01234567"}, fault.Usage, "cannot both"},
	} {
		f.failsAs(c.kind, c.text, failure(lab.Submit(f.ctx, sound, c.options)))
	}
	f.failsAs(fault.Refused, "", failure(f.as("stranger").Submit(f.ctx, sound, client.SubmitOptions{})))

	if after := f.as("lab-a").Checkpoint().Size; after != before {
		t.Errorf("the log grew from %d to %d events", before, after)
	}
}

func TestSubmitCitesTheOneSystemThatFits(t *testing.T) {
	f := newFixture(t, 1)
	lab := f.as("lab-a")
	report := must(hardware.Parse(must(os.ReadFile("../examples/h100/nvidia-smi-idle.xml"))))
	attested, _, err := lab.Attest(f.ctx, report, "rig")
	if err != nil {
		t.Fatal(err)
	}
	table := os.DirFS("../examples/h100/dense-8b")
	var fitting []string
	receipt := must(lab.Submit(f.ctx, table, client.SubmitOptions{Fitting: func(systems []string) { fitting = systems }}))
	cited := must(lab.Proven.Event(f.ctx, receipt.Event)).Submit.Attestation
	if cited != attested.ID || !slices.Equal(fitting, []string{"rig"}) {
		t.Errorf("it cites %s and names %v, want %s and rig", cited, fitting, attested.ID)
	}
	_, err = lab.Submit(f.ctx, table, client.SubmitOptions{Attestation: client.NoAttestation})
	f.failsAs(fault.Refused, "cites other hardware", err)
}

func TestListStopsWhenItsCallerDoesAndEndsWithItsError(t *testing.T) {
	f := newFixture(t, 1)
	first := f.submit()
	f.submit()
	for submission, err := range f.as("admin").Catalog.List(f.ctx, catalog.Query{}) {
		if err != nil || submission.ID != first.ID {
			t.Errorf("the first is %v, %v; want %s", submission, err, first.ID)
		}
		break
	}
	var failures []error
	for _, err := range f.as("admin").Catalog.List(f.ctx, catalog.Query{Where: "status =="}) {
		failures = append(failures, err)
	}
	if len(failures) != 1 || failures[0] == nil {
		t.Errorf("a broken filter gave %v, want one error", failures)
	}
}

func TestFetchWarnsOfOrRefusesWhatIsNotReviewed(t *testing.T) {
	f := newFixture(t, 1)
	table := f.submit()
	var warnings []string
	fetch := func(view *catalog.Submission, force bool) (*client.Fetched, error) {
		warnings = nil
		options := client.FetchOptions{Force: force, Warn: func(warning string) { warnings = append(warnings, warning) }}
		return f.as("lab-b").Fetch(f.ctx, refOf(view), t.TempDir(), options)
	}

	fetched := must(fetch(table, false))
	if got := digest.Of(must(os.ReadFile(fetched.Paths[0]))); got != table.SHA256 {
		t.Errorf("the table has the digest %s, want %s", got, table.SHA256)
	}
	if len(warnings) != 1 || !strings.Contains(warnings[0], "not reviewed yet") {
		t.Errorf("the warnings are %q", warnings)
	}

	must(f.withdraw(events.BanNone, table))
	f.failsAs(fault.Refused, "is withdrawn", failure(fetch(table, false)))

	sidecar, _ := table.File(events.RoleSidecar)
	must(f.as("admin").Admin.Redact(f.ctx, []digest.Digest{sidecar.SHA256}, "synthetic"))
	fetched = must(fetch(table, true))
	if len(fetched.Paths) != 1 || !strings.Contains(strings.Join(warnings, "\n"), "is left out") {
		t.Errorf("without its sidecar it gave %v, with the warnings %q", fetched.Paths, warnings)
	}

	must(f.as("admin").Admin.Redact(f.ctx, []digest.Digest{table.SHA256}, "synthetic"))
	f.failsAs(fault.Refused, "have been redacted", failure(fetch(table, true)))

	bare := f.unknownTable()
	must(f.withdraw(events.BanBytes, bare))
	f.failsAs(fault.Refused, "never had the bytes", failure(fetch(bare, true)))
}

func TestVerifyDoesNotTakeTheServersWord(t *testing.T) {
	f := newFixture(t, 1)
	table := f.reviewed()
	reviewed := f.found(table)
	must(f.withdraw(events.BanNone, table))
	fpmtest.Answer(f.liar, wire.Find, func(catalog.Lookup) (*catalog.Found, error) { return reviewed, nil })

	c := f.as("lab-b")
	if reported := must(c.Fetch(f.ctx, refOf(table), t.TempDir(), client.FetchOptions{})).Reported; reported.Status != ledger.Reviewed {
		t.Fatalf("the server's word is %s, so the test shows nothing", reported.Status)
	}
	verified, err := c.Verify(f.ctx, refOf(table))
	f.failsAs(fault.Refused, "is withdrawn", err)
	if verified == nil || verified.Status != ledger.Withdrawn {
		t.Errorf("got %+v, want it withdrawn", verified)
	}
	f.failsAs(fault.Refused, "no submission", failure(c.Verify(f.ctx, "0123456789")))
}

func TestVerifyHashesTheFiles(t *testing.T) {
	f := newFixture(t, 1)
	table := f.reviewed()
	fpmtest.Alter(f.liar, wire.Read, func(piece *[]byte) { (*piece)[0] ^= 1 })
	f.caught("a changed file", failure(f.as("lab-b").Verify(f.ctx, refOf(table))))
}

func TestWatchGoesOnAfterAnOutageAndLetsItsCallerUseTheClient(t *testing.T) {
	f := newFixture(t, 1)
	c := f.as("lab-b")
	from := c.Checkpoint().Size
	table := f.submit()
	var down atomic.Bool
	fpmtest.Answer(f.liar, wire.Hello, func(request wire.HelloRequest) (*wire.HelloReply, error) {
		if down.Load() {
			return nil, fault.Unavailable.Errorf("a synthetic outage")
		}
		return fpmtest.Ask(f.liar, wire.Hello, request)
	})

	ctx, stop := context.WithCancel(f.ctx)
	defer stop()
	var seen []string
	for change, err := range c.Watch(ctx, client.WatchOptions{From: from}) {
		switch {
		case err != nil:
			f.failsAs(fault.Unavailable, "outage", err)
			seen = append(seen, "outage")
			down.Store(false)
			must(f.approve("reviewer-1", table))
		case change.Submit != nil:
			seen = append(seen, "submit")
			down.Store(true)
		default:
			seen = append(seen, string(must(c.Verify(ctx, refOf(table))).Status))
			stop()
		}
	}
	if want := []string{"submit", "outage", "reviewed"}; !slices.Equal(seen, want) {
		t.Errorf("it saw %v, want %v", seen, want)
	}
}

func TestWatchEndsWithAnErrorThatWillNotPass(t *testing.T) {
	f := newFixture(t, 1)
	for _, options := range []client.WatchOptions{{Where: "status =="}, {From: 1000}} {
		var failures []error
		for _, err := range f.as("lab-b").Watch(f.ctx, options) {
			failures = append(failures, err)
		}
		if len(failures) != 1 || failures[0] == nil {
			t.Errorf("%+v gave %v, want one error", options, failures)
		}
	}
	for change, err := range f.as("lab-b").Watch(f.ctx, client.WatchOptions{From: client.FromEnd, Once: true}) {
		t.Errorf("from the end it gave %v, %v", change, err)
	}
}

func TestAClientWithNoHomeLeavesNothingBehind(t *testing.T) {
	f := newFixture(t, 1)
	c := must(client.Dial(f.ctx, f.URL, client.Options{}))
	state := c.StateDir()
	if _, err := os.Stat(state); err != nil {
		t.Errorf("while it is open: %v", err)
	}
	must(0, c.Close(f.ctx))
	if _, err := os.Stat(filepath.Dir(filepath.Dir(state))); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after Close, its home gives %v", err)
	}
}

func TestAConnectionIsLetGoDuringAPromptAndAfterAFailure(t *testing.T) {
	f := newFixture(t, 1)
	held := 0
	connector := func(context.Context) (client.Connection, error) {
		link := f.Link()
		held++
		release := func() error {
			held--
			link.Close()
			return nil
		}
		return client.Connection{NATS: link.Conn, ID: link.ID, Release: release}, nil
	}

	_, err := client.Connect(f.ctx, "folder", connector, client.Options{Archive: digest.Of([]byte("another"))})
	f.caught("another archive", err)

	c := must(client.Connect(f.ctx, "folder", connector, client.Options{}))
	must(0, c.Unlocked(f.ctx, func() error {
		if held != 0 {
			t.Errorf("%d connections are held during the prompt", held)
		}
		f.submit()
		return nil
	}))
	if listed := must(c.Catalog.Select(f.ctx, catalog.Query{})); len(listed) != 1 {
		t.Errorf("after the prompt it lists %d submissions, want 1", len(listed))
	}
	must(0, c.Close(f.ctx))
	if held != 0 {
		t.Errorf("%d connections are held after Close", held)
	}
}

func TestAFullWithdrawalOfATableWithACopy(t *testing.T) {
	f := newFixture(t, 1)
	table := f.submit()
	other := f.submit()
	copied := must(fpmtest.Submit(f.ctx, f.as("lab-b"), synthetic.Table{Seed: 1}.Files()))
	c := f.as("reviewer-1")

	where := catalog.Query{Where: `id == "` + table.ID + `"`}
	w := &client.Withdrawal{Targets: must(c.Replayed.Gather(f.ctx, where, events.MaxSubjects))}
	w.Reason = "synthetic"
	w.Ban = must(c.Lifecycle.DefaultBan(w.Targets.Views))
	f.failsAs(fault.Refused, "cannot be spared", w.Spare(table))

	left := must(c.Lifecycle.CopiesLeft(f.ctx, w))
	if len(left.Copies) != 1 || left.Copies[0].ID != copied.Event {
		t.Fatalf("the copies are %v, want %s", left.Copies, copied.Event)
	}
	f.failsAs(fault.Refused, left.Copies[0].String(), left.Err())
	must(0, c.Lifecycle.Include(f.ctx, w, left.Copies[0]))
	must(c.Lifecycle.Recall(f.ctx, w))

	live := must(c.Catalog.Select(f.ctx, catalog.Query{Statuses: ledger.LiveStatuses}))
	if len(live) != 1 || live[0].ID != other.ID {
		t.Errorf("%d submissions are live, want only %s", len(live), other.ID)
	}
}

func TestARevocationIsWorkedOutBeforeItIsSigned(t *testing.T) {
	f := newFixture(t, 1)
	table := f.reviewed()
	admin := f.as("admin")
	owner, key, err := admin.Replayed.FindKey(f.ctx, "REVIEWER-1")
	if err != nil || owner != "reviewer-1" {
		t.Fatalf("the key is of %q, %v", owner, err)
	}
	before := admin.Checkpoint().Size
	touched := must(admin.Replayed.Touches(f.ctx, client.KeyEvent(key.Fingerprint(), events.KeyChange{Member: owner, From: 1, Reason: "synthetic"})))
	if len(touched.Submissions) != 1 || touched.Submissions[0].ID != idOf(table) || touched.Submissions[0].Status != ledger.Submitted {
		t.Errorf("it would touch %+v, want the table to lose its review", touched.Submissions)
	}
	if after := f.as("admin").Checkpoint().Size; after != before {
		t.Errorf("the log grew from %d to %d events", before, after)
	}
	_, _, err = admin.Replayed.FindKey(f.ctx, "nobody")
	f.failsAs(fault.Refused, "no key or member", err)
}

func TestRemotesAreFoundByNameOrAddress(t *testing.T) {
	home := filepath.Join(t.TempDir(), "home")
	main := client.Remote{Name: "main", URL: "nats://a.invalid:1,nats://b.invalid:1", ID: digest.Of([]byte("main"))}
	second := client.Remote{Name: "second", URL: "nats://c.invalid:1", ID: digest.Of([]byte("second"))}
	must(0, client.Remotes{main, second}.Save(home))
	remotes := must(client.ReadRemotes(home))
	for given, want := range map[string]client.Remote{
		"":                   main,
		"second":             second,
		"nats://b.invalid:1": {Name: "main", URL: "nats://b.invalid:1", ID: main.ID},
		"elsewhere":          {URL: "elsewhere"},
	} {
		if got := remotes.Find(given); got != want {
			t.Errorf("%q finds %+v, want %+v", given, got, want)
		}
	}
	must(0, os.WriteFile(filepath.Join(home, "remotes.json"), []byte("{"), 0o600))
	if _, err := client.ReadRemotes(home); !fault.Is(err, fault.Refused) {
		t.Errorf("a damaged file gave %v", err)
	}
}
