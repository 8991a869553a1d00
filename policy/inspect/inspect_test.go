package inspect_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/projections"
	"example.com/fpm/store/blob"
)

const strictPolicy = `name: strict
governs: {models: ['*']}
rules: {table: [{name: two-cards, require: identity.tp == 2, message: it needs two cards}]}
`

// A lab's dry run and the server give the same verdict, and an audit differs only on copies.
func TestEveryCallerGetsOneVerdict(t *testing.T) {
	a := newArchive()
	parent := a.hold(synthetic.Table{Seed: 1}.Files(), "")
	a.hold(synthetic.Table{Seed: 2}.Files(), events.BanMeasurements)
	withEvidence := a.hold(synthetic.Table{Seed: 3}.WithEvidence([]byte("synthetic")), "")
	derivedFrom := func(id digest.Digest) object { return object{admission.DerivedField: id.String()} }
	derived := events.Source{Relation: events.Derived, Submission: parent}
	relabelled := synthetic.Table{Seed: 1, Rows: 48, Columns: object{"system": "h200_sxm"}}
	for name, c := range map[string]struct {
		table  synthetic.Table
		source events.Source
		want   string
		isCopy bool
	}{
		"new measurements": {table: synthetic.Table{Seed: 9}},
		"a bad row":        {table: synthetic.Table{Columns: object{"latency_ms": synthetic.At(3, -1.0)}}, want: "row 4: latency_ms"},
		"a home path":      {table: synthetic.Table{Sidecar: object{"dir": "/home/someone/run"}}, want: "a home path"},
		"banned rows":      {table: synthetic.Table{Seed: 2, Rows: 48}, want: "48 of the 48 rows", isCopy: true},
		"other labels":     {table: relabelled, want: "under other labels", isCopy: true},
		"declared":         {table: relabelled, source: events.Source{Relation: events.Corrects, Submission: parent}},
		"the same labels":  {table: synthetic.Table{Seed: 1, Rows: 48}},
		"derived":          {table: synthetic.Table{Seed: 1, Rows: 48, Sidecar: derivedFrom(parent)}, source: derived},
		"derived in secret": {
			table: synthetic.Table{Seed: 1, Rows: 48, Sidecar: derivedFrom(parent)},
			want:  "is not the parent that the event declares",
		},
		"derived with other rows": {
			table:  synthetic.Table{Seed: 9, Rows: 48, Sidecar: derivedFrom(parent)},
			source: derived,
			want:   "is not a part of the rows",
		},
		"derived without the evidence": {
			table:  synthetic.Table{Seed: 3, Rows: 48, Sidecar: derivedFrom(withEvidence)},
			source: events.Source{Relation: events.Derived, Submission: withEvidence},
			want:   "its parent's evidence",
		},
	} {
		t.Run(name, func(t *testing.T) {
			files := c.table.Files()
			draft := &inspect.Draft{Report: admission.Check(files), Source: c.source}
			_, err := inspect.Run(t.Context(), a, inspect.Request{Draft: draft})
			wantRefusal(t, errors.Join(err, draft.Report.Findings.Err()), c.want)

			request := submitting(files)
			request.Event.Submit.Source = c.source
			result, err := inspect.Run(t.Context(), a, request)
			wantRefusal(t, err, c.want)
			if c.want == "" && len(result.Trace) != len(draft.Report.Points) {
				t.Errorf("the trace has %d rows, and the table %d", len(result.Trace), len(draft.Report.Points))
			}

			request.Logged = true
			request.Event.Submit.AdmissionVersion = admission.Version
			_, err = inspect.Run(t.Context(), a, request)
			if c.isCopy {
				wantRefusal(t, err, "")
			} else {
				wantRefusal(t, err, c.want)
			}
		})
	}
}

func TestADraftIsNotReadAgain(t *testing.T) {
	report := admission.Check(synthetic.Table{}.Files())
	report.Files[0].Blob = blob.FromBytes([]byte("no table"))
	result, err := inspect.Run(t.Context(), newArchive(), inspect.Request{Draft: &inspect.Draft{Report: report}})
	if err != nil || result.Report != report || len(report.Findings) > 0 {
		t.Errorf("error %v, findings %v", err, report.Findings)
	}
}

func TestADraftAsksTheLedgerOnlyOnceItsFilesPass(t *testing.T) {
	preview := func(context.Context, *events.Event) error { return fault.Refused.Errorf("the ledger says no") }
	a := newArchive()
	for want, table := range map[string]synthetic.Table{"the ledger says no": {}, "": {Rows: -1}} {
		draft := &inspect.Draft{Report: admission.Check(table.Files()), Preview: preview}
		_, err := inspect.Run(t.Context(), a, inspect.Request{Draft: draft})
		wantRefusal(t, err, want)
	}
	if a.searches != 0 {
		t.Errorf("%d searches for copies of a table that is refused already", a.searches)
	}
}

func TestADraftNeedsNoArchive(t *testing.T) {
	for name, report := range map[string]*admission.Report{
		"derived":    admission.Check(synthetic.Table{Sidecar: object{admission.DerivedField: "00"}}.Files()),
		"unreadable": {Findings: admission.Findings{admission.Problem("file", "t.parquet", "the file is missing")}},
	} {
		if _, err := inspect.Run(t.Context(), nil, inspect.Request{Draft: &inspect.Draft{Report: report}}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAnEventIsHeldToItsFiles(t *testing.T) {
	a := newArchive()
	a.policies = []projections.Policy{{Source: []byte(strictPolicy)}}
	table := a.hold(synthetic.Table{Seed: 1}.Files(), "")
	h200 := events.Machine{GPUs: []events.Card{{Name: new("NVIDIA H200")}}}
	attestation := a.log(&events.Event{Predicate: events.Predicate{Attest: &events.Attest{Machine: h200}}})
	for want, edit := range map[string]func(*events.Event){
		"facts are not those of its files": func(e *events.Event) { e.Submit.Facts.Rows.Decode++ },
		"does not state the warnings":      func(e *events.Event) { e.Submit.Findings = []events.Finding{{Rule: "spike"}} },
		"it needs two cards":               func(e *events.Event) { e.Seen.Size = 1 },
		"is not an attestation":            func(e *events.Event) { e.Submit.Attestation = table },
		"it is labelled h100_sxm":          func(e *events.Event) { e.Submit.Attestation = attestation },
		"server has version":               func(e *events.Event) { e.Submit.AdmissionVersion = admission.Version - 1 },
		"server has only version":          func(e *events.Event) { e.Submit.AdmissionVersion = admission.Version + 1 },
	} {
		request := submitting(synthetic.Table{}.Files())
		edit(request.Event)
		_, err := inspect.Run(t.Context(), a, request)
		wantRefusal(t, err, want)
	}
}

func TestAnInterruptedCheckIsNoVerdict(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := inspect.Run(ctx, newArchive(), submitting(synthetic.Table{}.Files())); !fault.Is(err, fault.Unavailable) {
		t.Errorf("got %v, want an error that says to try again", err)
	}
}

func TestBeforeCopiesComesBeforeTheSearch(t *testing.T) {
	a := newArchive()
	request := submitting(synthetic.Table{}.Files())
	request.BeforeCopies = func() error { return io.ErrClosedPipe }
	if _, err := inspect.Run(t.Context(), a, request); !errors.Is(err, io.ErrClosedPipe) || a.searches != 0 {
		t.Errorf("got %v, after %d searches", err, a.searches)
	}
}

func TestARunIsNotSearchedForCopies(t *testing.T) {
	a := newArchive()
	run := jsonFile("synthetic.json", events.RoleRun, `{"duration": 10, "completed": 5}`)
	result, err := inspect.Run(t.Context(), a, submitting([]blob.File{run}))
	if err != nil || result.Trace != nil || a.searches != 0 {
		t.Errorf("error %v, trace %v, %d searches", err, result.Trace, a.searches)
	}
}

func TestImports(t *testing.T) {
	a := newArchive()
	a.hold(synthetic.Table{Seed: 2}.Files(), events.BanMeasurements)
	reviewed := events.Import{Admission: events.Serving}
	record := func(text string) []blob.File { return []blob.File{jsonFile("record.json", events.RoleRecord, text)} }
	for name, c := range map[string]struct {
		table    synthetic.Table
		imported events.Import
		extra    []blob.File
		want     string
	}{
		"a home path stays a warning": {table: synthetic.Table{Sidecar: object{"dir": "/home/someone/run"}}},
		"a true record":               {imported: reviewed, extra: record(`{"tp": 1}`)},
		"a false record":              {imported: reviewed, extra: record(`{"tp": 8}`), want: "tp: it is 8"},
		"a secret":                    {imported: reviewed, extra: record(`{"password": "synthetic-1"}`), want: "a credential"},
		"a live copy of banned rows":  {table: synthetic.Table{Seed: 2, Rows: 48}, want: "withdrawn measurements"},
		"a past copy of them":         {table: synthetic.Table{Seed: 2, Rows: 48}, imported: events.Import{Ban: events.BanBytes}},
	} {
		t.Run(name, func(t *testing.T) {
			request := submitting(c.table.Files())
			c.imported.Files = int64(len(c.extra))
			request.Event.Submit.Import = &c.imported
			request.Files = slices.Concat(request.Files, c.extra)
			request.Event.Subjects = blob.Subjects(request.Files)
			result, err := inspect.Run(t.Context(), a, request)
			wantRefusal(t, err, c.want)
			if err == nil && len(result.Trace) == 0 {
				t.Error("it has no trace to index")
			}
		})
	}
}

func TestApprovals(t *testing.T) {
	a := newArchive()
	a.policies = []projections.Policy{{Source: []byte(strictPolicy)}}
	sound := a.hold(synthetic.Table{Seed: 1}.Files(), "")
	spiked := a.hold(synthetic.Table{Seed: 2, Columns: object{"latency_ms": synthetic.At(25, 500.0)}}.Files(), "")
	copied := a.hold(synthetic.Table{Seed: 3, Rows: 48}.Files(), "")
	a.hold(synthetic.Table{Seed: 3}.Files(), events.BanMeasurements)
	for name, c := range map[string]struct {
		of     digest.Digest
		record string
		seen   int64
		want   string
	}{
		"a true record":    {of: sound, record: `{"tp": 1}`},
		"a false record":   {of: sound, record: `{"tp": 8}`, want: "tp: it is 8"},
		"no JSON":          {of: sound, record: `{`, want: "record.json: "},
		"a huge record":    {of: sound, record: string(make([]byte, inspect.MaxRecord+1)), want: "the limit for a review record"},
		"a later policy":   {of: sound, record: `{}`, seen: 1, want: "does not pass admission"},
		"a later ban":      {of: copied, record: `{}`, want: "withdrawn measurements"},
		"an unseen spike":  {of: spiked, record: `{}`, want: "does not accept"},
		"not a submission": {of: a.log(&events.Event{}), record: `{}`, want: "is not a submission"},
	} {
		t.Run(name, func(t *testing.T) {
			record := jsonFile("record.json", events.RoleRecord, c.record)
			event := &events.Event{Subjects: []events.Subject{events.About(events.AboutSubmission, c.of), record.Subject()}}
			event.Review = &events.Review{Approve: true, Admission: events.Serving}
			event.Seen.Size = c.seen
			_, err := inspect.Run(t.Context(), a, inspect.Request{Event: event, Files: []blob.File{record}})
			wantRefusal(t, err, c.want)
		})
	}
}

func TestASupersessionStatesTheTrueCoverage(t *testing.T) {
	a := newArchive()
	files := synthetic.Table{Seed: 1}.Files()
	old := events.About(events.AboutSubmission, a.hold(files, ""))
	successor := events.About(events.AboutSuccessor, a.hold(synthetic.Table{Seed: 2, Rows: 48}.Files(), ""))
	run := func(old events.Subject, stated events.Coverage, logged bool) (inspect.Result, error) {
		event := &events.Event{Subjects: []events.Subject{old, successor}}
		event.Supersede = &events.Supersede{Coverage: stated}
		if !inspect.Concerns(event) {
			t.Error("a supersession is not inspected")
		}
		return inspect.Run(t.Context(), a, inspect.Request{Event: event, Logged: logged})
	}
	_, err := run(old, events.Coverage{Kept: 48, Lost: 12}, false)
	wantRefusal(t, err, "")
	_, err = run(old, events.Coverage{Kept: 60}, false)
	wantRefusal(t, err, "the event states the coverage")
	_, err = run(events.About(events.AboutTable, digest.Of(nil)), events.Coverage{}, false)
	wantRefusal(t, err, "")

	// The tables state no version of admission, so an older one may have read them otherwise.
	if result, err := run(old, events.Coverage{Kept: 60}, true); err != nil || result.Objection == nil {
		t.Errorf("got %v and %v, want an objection", result.Objection, err)
	}
	a.redacted[files[0].SHA256] = true
	_, err = run(old, events.Coverage{Kept: 60}, false)
	wantRefusal(t, err, "")
}

func TestAPolicyMustLoadUnderItsName(t *testing.T) {
	for want, policy := range map[string]events.Policy{
		"":                         {Name: "strict", Source: []byte(strictPolicy)},
		"its file names it strict": {Name: "lax", Source: []byte(strictPolicy)},
		"governs":                  {Name: "lax", Source: []byte("name: lax")},
	} {
		event := &events.Event{Predicate: events.Predicate{Policy: &policy}}
		_, err := inspect.Run(t.Context(), newArchive(), inspect.Request{Event: event})
		wantRefusal(t, err, want)
	}
}

func TestALoggedEventIsHeldToItsOwnAdmission(t *testing.T) {
	run := func(table synthetic.Table, version, extraRows int64) (inspect.Result, error) {
		request := submitting(table.Files())
		request.Logged = true
		request.Event.Submit.AdmissionVersion = version
		request.Event.Submit.Facts.Rows.Decode += extraRows
		return inspect.Run(t.Context(), newArchive(), request)
	}
	result, err := run(synthetic.Table{Sidecar: object{"password": "synthetic-1"}}, 1, 0)
	if err != nil || result.Objection == nil || result.Objection.Version != 1 {
		t.Errorf("a check that came later: got %v and %v, want an objection to version 1", result.Objection, err)
	}
	_, err = run(synthetic.Table{}, admission.FactsSince, 1)
	wantRefusal(t, err, "facts are not those of its files")
	if _, err := run(synthetic.Table{}, admission.Version+1, 0); !errors.Is(err, inspect.ErrNewerAdmission) {
		t.Errorf("a later version: got %v", err)
	}
}

func TestACopyIsKnownAfterItsOriginalIsRedacted(t *testing.T) {
	a := newArchive()
	files := synthetic.Table{Seed: 2}.Files()
	id, table := a.hold(files, events.BanMeasurements), files[0].SHA256
	traceFile, err := inspect.TraceFile(t.Context(), a, id, table)
	if err != nil || traceFile == nil {
		t.Fatalf("got %v and %v, want a trace", traceFile, err)
	}
	checkCopy := func() error {
		return inspect.CheckCopies(t.Context(), a, admission.Check(synthetic.Table{Seed: 2, Rows: 56}.Files()), true)
	}

	a.redacted[table] = true
	if err := checkCopy(); !fault.Is(err, fault.Unavailable) {
		t.Errorf("redacted during the search: got %v, want an error that says to try again", err)
	}
	if again, err := inspect.TraceFile(t.Context(), a, id, table); again != nil || err != nil {
		t.Errorf("a second trace: got %v and %v", again, err)
	}

	a.sharers[0].IsRedacted = true
	wantRefusal(t, checkCopy(), "withdrawn measurements") // by the sketch in its event

	a.sharers[0].TraceFile = traceFile.Subject()
	a.files[traceFile.SHA256] = traceFile.Blob
	wantRefusal(t, checkCopy(), "56 of the 56 rows")

	a.files[traceFile.SHA256] = blob.FromBytes([]byte("no trace"))
	if err := checkCopy(); !fault.Is(err, fault.Integrity) {
		t.Errorf("a damaged trace: got %v", err)
	}
}

func TestAssemble(t *testing.T) {
	pieces := []string{"syn", "thetic", ""}
	piece := func(i int) ([]byte, error) { return []byte(pieces[i]), nil }
	whole, err := inspect.Assemble(9, t.TempDir(), piece)
	if err != nil || whole.SHA256 != digest.Of([]byte("synthetic")) {
		t.Errorf("got %v and %v", whole, err)
	}
	if _, err := inspect.Assemble(10, t.TempDir(), piece); !fault.Is(err, fault.Integrity) {
		t.Errorf("an object that is cut short: got %v", err)
	}
}
