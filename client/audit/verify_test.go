package audit_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/fpm/client"
	"example.com/fpm/client/audit"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/proof"
	"example.com/fpm/store/blob"
)

// scene is a served archive of synthetic tables.
type scene struct {
	*fpmtest.Archive
	t *testing.T
}

func newScene(t *testing.T) *scene {
	s := &scene{fpmtest.New(t.TempDir(), 1).Serve(), t}
	t.Cleanup(s.Stop)
	return s
}

func (s *scene) as(member string, do func(context.Context, *client.Client)) {
	c := s.Connect(member)
	do(s.t.Context(), c)
	synthetic.Must(0, c.Close(s.t.Context()))
}

func (s *scene) submit(files []blob.File) (view *catalog.Submission) {
	s.as("lab-a", func(ctx context.Context, c *client.Client) {
		receipt := synthetic.Must(fpmtest.Submit(ctx, c, files))
		view = synthetic.Must(c.Lifecycle.Target(ctx, catalog.Ref(receipt.Event.String()), catalog.ToChange))
	})
	return view
}

func (s *scene) approved(files []blob.File) *catalog.Submission {
	view := s.submit(files)
	s.as("reviewer-1", func(ctx context.Context, c *client.Client) {
		synthetic.Must(c.Approve(ctx, synthetic.Must(c.PrepareApproval(ctx, view, events.Review{}, nil))))
	})
	return view
}

func (s *scene) redact(file digest.Digest) {
	s.as("admin", func(ctx context.Context, c *client.Client) {
		synthetic.Must(c.Admin.Redact(ctx, []digest.Digest{file}, "it holds a token"))
	})
}

func (s *scene) verify(path string) (chain *audit.Chain) {
	local := synthetic.Must(audit.OpenLocal(path))
	s.as("auditor", func(ctx context.Context, c *client.Client) {
		chain = synthetic.Must(audit.Verify(ctx, c, catalog.Ref(local.SHA256.String()), local))
	})
	return chain
}

func (s *scene) prove(view *catalog.Submission) (checked *proof.Verdict) {
	s.as("prover", func(ctx context.Context, c *client.Client) {
		_, proved, err := c.Prove(ctx, catalog.Ref(view.ID))
		checked = synthetic.Must(proved, err)
	})
	return checked
}

func (s *scene) memoryOf(member string) client.Memory {
	return client.MemoryOf(s.Options(member).Home, s.ID)
}

func TestVerifyComparesEveryLocalFile(t *testing.T) {
	s := newScene(t)
	files := synthetic.Table{Seed: 1}.WithEvidence([]byte("synthetic evidence"))
	s.approved(files)
	if err := s.verify(synthetic.Write(t.TempDir(), files...)).Verdict(); err != nil {
		t.Fatalf("the sound folder gives %v", err)
	}
	for _, file := range files[1:] {
		dir := synthetic.Write(t.TempDir(), files...)
		path, table := filepath.Join(dir, file.Name), filepath.Join(dir, files[0].Name)
		synthetic.Must(0, os.WriteFile(path, []byte("{}"), 0o644))
		for _, named := range []string{dir, table} {
			if chain := s.verify(named); chain.Verified || !strings.Contains(fmt.Sprint(chain.Verdict()), path) {
				t.Errorf("with %s changed, %s gives %v", file.Name, named, chain.Verdict())
			}
		}
		synthetic.Must(0, os.Remove(path))
		if err := s.verify(dir).Verdict(); !strings.Contains(fmt.Sprint(err), "is missing") {
			t.Errorf("without %s, the folder gives %v", file.Name, err)
		}
		if err := s.verify(table).Verdict(); err != nil {
			t.Errorf("without %s, the table alone gives %v", file.Name, err)
		}
	}
}

func TestVerifyPicksTheClaimThatHasTheLocalFiles(t *testing.T) {
	s := newScene(t)
	first := synthetic.Table{Seed: 1}.Files()
	second := synthetic.Table{Seed: 1, Sidecar: document.Object{"note": "corrected"}}.Files()
	third := synthetic.Table{Seed: 1, Sidecar: document.Object{"note": "not reviewed"}}.Files()
	for _, test := range []struct {
		files    []blob.File
		claim    *catalog.Submission
		verified bool
	}{{first, s.approved(first), true}, {second, s.approved(second), true}, {third, s.submit(third), false}} {
		chain := s.verify(synthetic.Write(t.TempDir(), test.files...))
		if chain.ID != test.claim.ID || chain.Verified != test.verified {
			t.Errorf("the files of %.8s are taken for %.8s, with the verdict %v", test.claim.ID, chain.ID, chain.Verdict())
		}
	}
}

func TestOnlyARedactedTableFailsVerify(t *testing.T) {
	s := newScene(t)
	files := synthetic.Table{Seed: 1}.WithEvidence([]byte("synthetic evidence"))
	view := s.approved(files)
	before := s.prove(view)
	dir := synthetic.Write(t.TempDir(), files[:2]...)

	s.redact(files[2].SHA256)
	if chain := s.verify(dir); !chain.Verified || fmt.Sprint(chain.Redacted) != "["+files[2].Name+"]" {
		t.Errorf("with its evidence redacted: %v, and the warnings %v", chain.Verdict(), chain.Redacted)
	}

	s.redact(files[0].SHA256)
	for what, err := range map[string]error{
		"verify":                       s.verify(dir).Verdict(),
		"a new proof":                  audit.ProofVerdict(s.memoryOf("stranger"), s.prove(view)),
		"an old proof, after a replay": audit.ProofVerdict(s.memoryOf("auditor"), before),
		"an old proof, for the admin":  audit.ProofVerdict(s.memoryOf("admin"), before),
	} {
		if !fault.Is(err, fault.Refused) || !strings.Contains(err.Error(), "redact") {
			t.Errorf("%s gives %v", what, err)
		}
	}
}

func TestAProofCannotOutdateAnEndingWithoutNewApprovals(t *testing.T) {
	s := newScene(t)
	files := synthetic.Table{Seed: 1}.Files()
	view := s.approved(files)
	lie := s.prove(view)
	s.as("reviewer-1", func(ctx context.Context, c *client.Client) {
		synthetic.Must(c.Lifecycle.Withdraw(ctx, []*catalog.Submission{view}, events.Withdraw{Ban: events.BanNone, Reason: "bad timer"}))
	})
	s.verify(synthetic.Write(t.TempDir(), files...))

	lie.StatusNote.Size += 10
	if err := audit.ProofVerdict(s.memoryOf("auditor"), lie); !strings.Contains(fmt.Sprint(err), "bad timer") {
		t.Errorf("a later word with the old approval gives %v", err)
	}

	s.as("admin", func(ctx context.Context, c *client.Client) {
		synthetic.Must(c.Admin.Reinstate(ctx, []*catalog.Submission{view}, "the timer was sound"))
	})
	s.approved(files)
	for _, member := range []string{"auditor", "reviewer-1"} {
		if err := audit.ProofVerdict(s.memoryOf(member), s.prove(view)); err != nil {
			t.Errorf("once it is approved again, the %s gets %v", member, err)
		}
	}
}

func TestTwoTreesAreHeldToOneHistory(t *testing.T) {
	s := newScene(t)
	s.approved(synthetic.Table{Seed: 1}.Files())
	honest := s.Entries()
	// The same events, of which the last was logged a moment later.
	forked := s.Entries()
	forked[len(forked)-1].Leaf.Time++
	s.submit(synthetic.Table{Seed: 2}.Files())
	replay := func(home, tree string) error {
		c, err := client.OpenTree(t.Context(), tree, s.Options(home))
		if err != nil {
			return err
		}
		return errors.Join(c.Newest(t.Context(), func(*client.Verified) error { return nil }), c.Close(t.Context()))
	}
	for home, trees := range map[string][2]string{
		"level":  {s.ForgeTree(honest), s.ForgeTree(forked)},
		"ahead":  {s.ForgeTree(forked), s.Dir},
		"behind": {s.Dir, s.ForgeTree(forked)},
	} {
		synthetic.Must(0, replay(home, trees[0]))
		if err := replay(home, trees[1]); !fault.Is(err, fault.Integrity) {
			t.Errorf("a fork that is %s gives %v", home, err)
		}
	}
}

func TestAHomeWithNoJournalStillOverrulesAProof(t *testing.T) {
	s := newScene(t)
	files := synthetic.Table{Seed: 1}.Files()
	view := s.approved(files)
	old, oldTree := s.prove(view), s.ForgeTree(s.Entries())
	s.as("reviewer-1", func(ctx context.Context, c *client.Client) {
		synthetic.Must(c.Lifecycle.Withdraw(ctx, []*catalog.Submission{view}, events.Withdraw{Ban: events.BanNone, Reason: "bad timer"}))
	})
	s.verify(synthetic.Write(t.TempDir(), files...))
	synthetic.Must(0, os.Remove(filepath.Join(s.Options("auditor").Home, "archives", s.ID.String(), "journal.json")))

	if err := audit.ProofVerdict(s.memoryOf("auditor"), old); !fault.Is(err, fault.Refused) {
		t.Errorf("the old proof gives %v", err)
	}
	// The new journal's first replay is shorter than the one that it knows nothing of.
	c := synthetic.Must(client.OpenTree(t.Context(), oldTree, s.Options("auditor")))
	if _, err := audit.Verify(t.Context(), c, catalog.Ref(view.ID), nil); !errors.Is(err, client.ErrBehind) {
		t.Errorf("the old tree gives %v", err)
	}
	if err := audit.ProofVerdict(s.memoryOf("auditor"), old); !fault.Is(err, fault.Refused) {
		t.Errorf("after the old tree, the old proof gives %v", err)
	}
}
