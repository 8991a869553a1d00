package audit_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/fpm/client"
	"example.com/fpm/client/audit"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/proof"
	"example.com/fpm/store/blob"
	"example.com/fpm/store/tiles"
)

func (s *scene) audit(o audit.Options) (result *audit.Result, err error) {
	s.as("auditor", func(ctx context.Context, c *client.Client) { result, err = audit.Run(ctx, c, o) })
	return result, err
}

func (s *scene) auditMirror(dir string) (*audit.Result, error) {
	c, err := client.OpenTree(s.t.Context(), dir, s.Options("reader"))
	if err != nil {
		return nil, err
	}
	result, err := audit.Run(s.t.Context(), c, audit.Options{})
	return result, errors.Join(err, c.Close(s.t.Context()))
}

func (s *scene) mirror(dir string, deep bool) (m *audit.Mirrored, err error) {
	s.as("auditor", func(ctx context.Context, c *client.Client) { m, err = audit.Mirror(ctx, c, dir, deep, nil) })
	return m, err
}

func (s *scene) withdraw(view *catalog.Submission) {
	s.as("reviewer-1", func(ctx context.Context, c *client.Client) {
		synthetic.Must(c.Lifecycle.Withdraw(ctx, []*catalog.Submission{view}, events.Withdraw{Ban: events.BanNone, Reason: "bad timer"}))
	})
}

func TestADeepAuditCountsFilesAndRedactions(t *testing.T) {
	s := newScene(t)
	files := synthetic.Table{Seed: 1}.WithEvidence([]byte("synthetic evidence"))
	s.submit(files)
	result := synthetic.Must(s.audit(audit.Options{Deep: true}))
	if result.Files != 3 || result.Bytes != blob.TotalSize(files) || result.Events[events.KindSubmit] != 1 {
		t.Errorf("got %+v", result)
	}
	s.redact(files[2].SHA256)
	if result := synthetic.Must(s.audit(audit.Options{Deep: true})); result.Files != 2 || result.Redacted != 1 {
		t.Errorf("after a redaction: %+v", result)
	}
}

func TestAMirrorIsAuditedAndMended(t *testing.T) {
	s := newScene(t)
	files := synthetic.Table{Seed: 1}.WithEvidence([]byte("synthetic evidence"))
	s.submit(files)
	dir := filepath.Join(t.TempDir(), "mirror")
	first := synthetic.Must(s.mirror(dir, false))
	if first.From != 0 || first.Objects != 3 || first.Bytes != blob.TotalSize(files) {
		t.Errorf("the first copy is %+v", first)
	}
	s.redact(files[2].SHA256)
	second := synthetic.Must(s.mirror(dir, false))
	if second.From != first.Size || second.Objects != 0 || (tiles.Dir{Path: dir}).Object(files[2].SHA256) != nil {
		t.Errorf("the second copy is %+v, or keeps what was redacted", second)
	}
	for _, name := range []string{tiles.ObjectPath(files[0].SHA256), fmt.Sprint("tile/0/000.p/", second.Size), "events/000"} {
		content := synthetic.Must(os.ReadFile(filepath.Join(dir, name)))
		content[len(content)-2] ^= 1
		synthetic.Must(0, os.WriteFile(filepath.Join(dir, name), content, 0o644))
		if _, err := s.auditMirror(dir); !fault.Is(err, fault.Integrity) {
			t.Errorf("with %s changed, the audit gives %v", name, err)
		}
		synthetic.Must(s.mirror(dir, true))
		if result, err := s.auditMirror(dir); err != nil || result.Files != 2 || result.Redacted != 1 {
			t.Errorf("with %s mended, the audit gives %+v and %v", name, result, err)
		}
	}
}

func TestAMirrorOverwritesNothingElse(t *testing.T) {
	s, other := newScene(t), newScene(t)
	othersMirror := t.TempDir()
	synthetic.Must(other.mirror(othersMirror, false))
	forked := s.Entries()
	forked[len(forked)-1].Leaf.Time++
	for dir, want := range map[string]fault.Kind{
		synthetic.Write(t.TempDir(), synthetic.Table{}.Files()...): fault.Refused,
		othersMirror:        fault.Refused,
		s.ForgeTree(forked): fault.Integrity,
	} {
		before := tiles.Dir{Path: dir}.Checkpoint()
		_, err := s.mirror(dir, false)
		if !fault.Is(err, want) || !slices.Equal(tiles.Dir{Path: dir}.Checkpoint(), before) {
			t.Errorf("%s gives %v, want the kind %d and no change", dir, err, want)
		}
	}
}

func TestAnAuditExposesAFalseStatusNote(t *testing.T) {
	s := newScene(t)
	view := s.approved(synthetic.Table{Seed: 1}.Files())
	before := s.prove(view)
	s.withdraw(view)
	after := s.prove(view)
	for _, test := range []struct {
		of     *proof.Verdict
		change func(*proof.StatusNote)
		want   string
	}{
		{before, func(*proof.StatusNote) {}, "<nil>"},
		{after, func(*proof.StatusNote) {}, "<nil>"},
		{after, func(note *proof.StatusNote) { note.Status = ledger.Reviewed }, "events give"},
		{after, func(note *proof.StatusNote) { note.Submission[0] ^= 1 }, "never had"},
		{before, func(note *proof.StatusNote) { note.Time += time.Hour.Milliseconds() }, "leaves out event"},
		{after, func(note *proof.StatusNote) { note.Size++ }, "not signed for this checkpoint"},
	} {
		note := test.of.StatusNote
		test.change(&note)
		p := proof.Proof{Checkpoint: string(test.of.Checkpoint.Note)}
		p.StatusNote = string(synthetic.Must(s.LogSigner().SignNote(note.Text(s.ID))))
		_, err := s.audit(audit.Options{Proofs: []blob.File{{Blob: blob.FromBytes(p.Marshal()), Name: "a.proof"}}})
		if !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("got %v, want %s", err, test.want)
		}
	}
	kept := synthetic.Must(filepath.Glob(filepath.Join(s.Options("auditor").Home, "archives", "*", "false-word-*")))
	if len(kept) != 3 {
		t.Errorf("the evidence is %v, want three files", kept)
	}
}

func TestAHomeRemembersAProofsBadNews(t *testing.T) {
	s := newScene(t)
	view := s.approved(synthetic.Table{Seed: 1}.Files())
	before := s.prove(view)
	s.withdraw(view)
	memory := s.memoryOf("offline")
	synthetic.Must(0, audit.RememberProof(memory, before))
	if err := audit.ProofVerdict(memory, before); err != nil {
		t.Errorf("before the news: %v", err)
	}
	synthetic.Must(0, audit.RememberProof(memory, s.prove(view)))
	if err := audit.ProofVerdict(memory, before); !strings.Contains(fmt.Sprint(err), "out of date") {
		t.Errorf("after the news: %v", err)
	}
}

func TestAChainGoesBackToGenesis(t *testing.T) {
	s := newScene(t)
	old := s.approved(synthetic.Table{Seed: 1}.Files())
	successor := s.approved(synthetic.Table{Seed: 2}.Files())
	kindsOf := func(described []audit.Description) string {
		var kinds []events.Kind
		for _, event := range described {
			kinds = append(kinds, event.Kind)
		}
		return fmt.Sprint(kinds)
	}
	s.as("reviewer-1", func(ctx context.Context, c *client.Client) {
		synthetic.Must(c.Lifecycle.Supersede(ctx, old, successor, events.Supersede{Reason: "measured again"}))
		chain := synthetic.Must(audit.Verify(ctx, c, catalog.Ref(successor.ID), nil))
		got := kindsOf(chain.History) + kindsOf(chain.Ancestry) + kindsOf(chain.Enrolments)
		if want := "[submit review supersede][submit review][genesis member member]"; got != want || !chain.Verified {
			t.Errorf("got %s and %v, want %s", got, chain.Verdict(), want)
		}

		var seen []string
		next, err := audit.Since(ctx, c, chain.Size-1, nil, func(event audit.Seen) error {
			for _, submission := range event.Submissions {
				seen = append(seen, submission.ID)
			}
			return nil
		})
		if err != nil || next != chain.Size || !slices.Contains(seen, old.ID) {
			t.Errorf("the last event changed %v; the watch goes on from %d with %v", seen, next, err)
		}
	})
}
