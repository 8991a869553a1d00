package proof_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/proof"
	"example.com/fpm/store/merkle"
)

// history is the proofs of one synthetic table at each step of its life.
type history struct {
	*fpmtest.Archive
	table, submission              digest.Digest
	submitted, reviewed, withdrawn []byte
}

func newHistory(t *testing.T) *history {
	ctx := t.Context()
	h := &history{Archive: fpmtest.New(t.TempDir(), 1).Serve()}
	t.Cleanup(h.Stop)
	lab, reviewer := h.Connect("lab-a"), h.Connect("reviewer-1")
	files := synthetic.Table{Seed: 1}.Files()
	h.table = files[0].SHA256
	h.submission = synthetic.Must(fpmtest.Submit(ctx, lab, files)).Event
	ref := catalog.Ref(h.submission.String())
	prove := func() []byte {
		p, _, err := lab.Prove(ctx, ref)
		return synthetic.Must(p, err).Marshal()
	}
	target := func() *catalog.Submission {
		return synthetic.Must(reviewer.Lifecycle.Target(ctx, ref, catalog.ToChange))
	}

	h.submitted = prove()
	synthetic.Must(reviewer.Review(ctx, target(), events.Review{Approve: true}, nil))
	h.reviewed = prove()
	withdrawal := events.Withdraw{Ban: events.BanNone, Reason: "bad timer"}
	synthetic.Must(reviewer.Lifecycle.Withdraw(ctx, []*catalog.Submission{target()}, withdrawal))
	h.withdrawn = prove()
	synthetic.Must(0, errors.Join(lab.Close(ctx), reviewer.Close(ctx)))
	return h
}

// forge changes a proof as a dishonest log could, which signs any status note.
func (h *history) forge(file []byte, change func(*proof.Proof, *proof.StatusNote)) []byte {
	p := synthetic.Must(proof.Parse(file))
	note := synthetic.Must(p.Check(h.ID)).StatusNote
	signed := p.StatusNote
	change(p, &note)
	if p.StatusNote == signed {
		p.StatusNote = string(synthetic.Must(h.LogSigner().SignNote(note.Text(h.ID))))
	}
	return p.Marshal()
}

func TestAVerdictKeepsWhatIsProvedApartFromWhatIsStated(t *testing.T) {
	h := newHistory(t)
	for _, test := range []struct {
		file     []byte
		status   ledger.Status
		reviewed bool
		want     error
	}{
		{h.submitted, ledger.Submitted, false, proof.ErrUnfit},
		{h.reviewed, ledger.Reviewed, true, nil},
	} {
		verdict, err := proof.Verify(test.file, proof.Options{Archive: h.ID, Table: h.table})
		if !errors.Is(err, test.want) || verdict == nil {
			t.Fatalf("%s: got %v and %v, want a verdict and %v", test.status, verdict, err, test.want)
		}
		if verdict.Archive != h.ID || verdict.Submit.ID != h.submission || verdict.Reviewed != test.reviewed {
			t.Errorf("%s: it proves %+v", test.status, verdict.Proved)
		}
		if note := verdict.StatusNote; note.Status != test.status || note.Table != h.table || note.Size != verdict.Checkpoint.Size {
			t.Errorf("%s: the log states %+v", test.status, note)
		}
	}

	verdict, err := proof.Verify(h.withdrawn, proof.Options{Archive: h.ID})
	if verdict == nil || !errors.Is(err, proof.ErrUnfit) || !strings.Contains(err.Error(), "withdrawn: bad timer") {
		t.Errorf("withdrawn: got %v and %v", verdict, err)
	}
	redacted := h.forge(h.reviewed, func(_ *proof.Proof, note *proof.StatusNote) { note.Redacted = true })
	_, err = proof.Verify(redacted, proof.Options{Archive: h.ID})
	if !errors.Is(err, proof.ErrUnfit) || !strings.Contains(err.Error(), "redacted") {
		t.Errorf("redacted: got %v", err)
	}
}

func TestEachOptionIsHeldToTheProof(t *testing.T) {
	h := newHistory(t)
	made := time.UnixMilli(synthetic.Must(proof.Verify(h.reviewed, proof.Options{Archive: h.ID})).StatusNote.Time)
	other := digest.Of([]byte("other"))
	for name, test := range map[string]struct {
		options proof.Options
		want    error
	}{
		"its table":              {proof.Options{Table: h.table}, nil},
		"another table":          {proof.Options{Table: other}, proof.ErrOtherTable},
		"its id as a table":      {proof.Options{Table: h.submission}, proof.ErrOtherTable},
		"a prefix of its id":     {proof.Options{Ref: catalog.Ref(h.submission.Short())}, nil},
		"a prefix of its table":  {proof.Options{Ref: catalog.Ref(h.table.Short())}, nil},
		"another REF":            {proof.Options{Table: h.table, Ref: catalog.Ref(other.String())}, proof.ErrOtherTable},
		"just young enough":      {proof.Options{Now: made.Add(proof.DefaultMaxAge)}, nil},
		"just too old":           {proof.Options{Now: made.Add(proof.DefaultMaxAge + 1)}, proof.ErrStale},
		"older than MaxAge":      {proof.Options{Now: made.Add(time.Hour), MaxAge: time.Minute}, proof.ErrStale},
		"with no age allowed":    {proof.Options{Now: made.Add(1), MaxAge: -1}, proof.ErrStale},
		"a clock slightly ahead": {proof.Options{Now: made.Add(-proof.ClockSlack)}, nil},
	} {
		test.options.Archive = h.ID
		if verdict, err := proof.Verify(h.reviewed, test.options); verdict == nil || !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want a verdict and %v", name, err, test.want)
		}
	}
	_, err := proof.Verify(h.reviewed, proof.Options{Archive: h.ID, Now: made.Add(-time.Hour)})
	if !fault.Is(err, fault.Refused) || !strings.Contains(err.Error(), "ahead") {
		t.Errorf("dated ahead: got %v", err)
	}
	for want, options := range map[fault.Kind]proof.Options{
		fault.Usage:       {},
		fault.Integrity:   {Archive: other},
		fault.Unavailable: {Archive: h.ID, Witnesses: merkle.WitnessPolicy{Quorum: 1}},
	} {
		if verdict, err := proof.Verify(h.reviewed, options); verdict != nil || !fault.Is(err, want) {
			t.Errorf("%+v: got %v, want no verdict and the kind %d", options, err, want)
		}
	}
}

func TestNoForgeryGivesAVerdict(t *testing.T) {
	h := newHistory(t)
	sound := synthetic.Must(proof.Parse(h.reviewed))
	last := len(sound.Events) - 1
	forgeries := map[string]func(*proof.Proof, *proof.StatusNote){
		"no events":       func(p *proof.Proof, _ *proof.StatusNote) { p.Events = nil },
		"genesis alone":   func(p *proof.Proof, _ *proof.StatusNote) { p.Events = p.Events[:1] },
		"an event twice":  func(p *proof.Proof, _ *proof.StatusNote) { p.Events = append(p.Events, p.Events[last]) },
		"no checkpoint":   func(p *proof.Proof, _ *proof.StatusNote) { p.Checkpoint = "" },
		"an unsigned one": func(p *proof.Proof, _ *proof.StatusNote) { p.Checkpoint, _, _ = strings.Cut(p.Checkpoint, "—") },
		"a changed note": func(p *proof.Proof, _ *proof.StatusNote) {
			p.StatusNote = strings.Replace(p.StatusNote, "true", "false", 1)
		},
		"a checkpoint as note": func(p *proof.Proof, _ *proof.StatusNote) { p.StatusNote = p.Checkpoint },
		"another size":         func(_ *proof.Proof, note *proof.StatusNote) { note.Size++ },
		"another root":         func(_ *proof.Proof, note *proof.StatusNote) { note.Root[0] ^= 1 },
		"another submission":   func(_ *proof.Proof, note *proof.StatusNote) { note.Submission[0] ^= 1 },
		"another table":        func(_ *proof.Proof, note *proof.StatusNote) { note.Table[0] ^= 1 },
		"another tier":         func(_ *proof.Proof, note *proof.StatusNote) { note.Admission += "x" },
	}
	for i := range sound.Events {
		for name, change := range map[string]func(*proof.Event){
			"time":      func(e *proof.Event) { e.Time++ },
			"index":     func(e *proof.Event) { e.Index++ },
			"bundle":    func(e *proof.Event) { e.Bundle = e.Bundle[1:] },
			"inclusion": func(e *proof.Event) { e.Inclusion[0] = tlog.Hash{} },
		} {
			forgeries[fmt.Sprintf("the %s of event %d", name, i)] = func(p *proof.Proof, _ *proof.StatusNote) { change(&p.Events[i]) }
		}
		forgeries[fmt.Sprint("without event ", i)] = func(p *proof.Proof, _ *proof.StatusNote) {
			p.Events = slices.Delete(p.Events, i, i+1)
		}
	}
	for name, change := range forgeries {
		verdict, err := proof.Verify(h.forge(h.reviewed, change), proof.Options{Archive: h.ID})
		if verdict != nil || !fault.Is(err, fault.Integrity) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOtherFilesAreRefusedByName(t *testing.T) {
	for want, file := range map[string][]byte{
		"it is not a proof":           []byte("text"),
		`its format is "fpm proof 2"`: []byte(`{"format": "fpm proof 2"}`),
		"it is not a proof: it has":   make([]byte, proof.MaxSize+1),
	} {
		_, err := proof.Verify(file, proof.Options{Archive: digest.Of(nil), Name: "a.proof"})
		if !fault.Is(err, fault.Refused) || !strings.HasPrefix(err.Error(), "a.proof: "+want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
