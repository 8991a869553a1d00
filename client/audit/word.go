package audit

import (
	"context"
	"fmt"
	"path/filepath"

	"example.com/fpm/client"
	"example.com/fpm/fault"
	"example.com/fpm/internal/durable"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/proof"
	"example.com/fpm/store/blob"
)

// testWord holds the log's word in a proof against the replay. A false one is signed by the log key, so it is kept.
func testWord(ctx context.Context, c *client.Client, v *client.Verified, file blob.File) error {
	saved, _ := file.Bytes(proof.MaxSize)
	p, err := proof.Parse(saved)
	var word proof.Word
	if err == nil {
		err = v.View(func(state *projections.State) (err error) {
			word, err = p.OpenWord(state.Archive())
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file.Name, err)
	}
	if word.Size > v.Head.Size && c.Tree != nil {
		return fault.Unavailable.Errorf("%s speaks of %d events, and this tree has %d", file.Name, word.Size, v.Head.Size).Hintf("bring the mirror up to date")
	}
	lie, err := contradict(ctx, v, word)
	if err != nil || lie == "" {
		return err
	}
	evidence := filepath.Join(c.StateDir(), "false-word-"+file.SHA256.Short()+".json")
	kept := "the proof is kept as evidence in " + evidence
	if err := durable.Replace(evidence, saved, 0o600); err != nil {
		kept = "the proof could not be copied, so keep it: " + err.Error()
	}
	return fault.Integrity.Errorf("the log's word in %s is false: %s", file.Name, lie).Hintf("tell the archive's members; %s", kept)
}

func contradict(ctx context.Context, v *client.Verified, word proof.Word) (lie string, _ error) {
	var changed int64 // by the first event after the word's size that concerns the submission
	err := v.View(func(state *projections.State) error {
		n, found := state.NumberOf(word.Submission)
		if root, had := state.Root(word.Size); !had || root != word.Root || !found {
			lie = fmt.Sprintf("this log never had %d events with the root %s and that submission", word.Size, word.Root.Short())
			return nil
		}
		then, made := state.SubmissionAt(n, word.Size)
		standing := proof.StandingOf(state, then, word.Size)
		// Under rules 1 a log did not have to mention a redaction.
		if archive := state.Archive(); !word.Redacted && (archive.Rules == 1 || archive.RulesSet >= word.Size) {
			standing.Redacted = false
		}
		if !made || standing != word.Standing {
			lie = fmt.Sprintf("it says %s, and the first %d events give %s", document.Show(word.Standing), word.Size, document.Show(standing))
		}
		for _, index := range state.History(state.Submission(n)) {
			if index >= word.Size && changed == 0 {
				changed = index
			}
		}
		return nil
	})
	if err != nil || lie != "" || changed == 0 {
		return lie, err
	}
	entries, err := v.Entries(ctx, changed, changed+1)
	if err == nil && entries[0].Leaf.Time < word.Time-proof.ClockSlack.Milliseconds() {
		lie = fmt.Sprintf("it is dated %s, and leaves out event %d of %s", catalog.FormatTime(word.Time), changed, catalog.FormatTime(entries[0].Leaf.Time))
	}
	return lie, err
}
