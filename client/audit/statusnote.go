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

// checkStatusNote holds the status note in a proof against the replay. A false one is signed by the log key, so it is
// kept as evidence.
func checkStatusNote(ctx context.Context, c *client.Client, v *client.Verified, file blob.File) error {
	saved, _ := file.Bytes(proof.MaxSize)
	note, err := openStatusNote(v, saved)
	if err != nil {
		return fmt.Errorf("%s: %w", file.Name, err)
	}
	if note.Size > v.Head.Size && c.Tree != nil {
		return fault.Unavailable.Errorf("%s speaks of %d events, and this tree has %d", file.Name, note.Size, v.Head.Size).
			Hintf("bring the mirror up to date")
	}
	lie, err := contradict(ctx, v, note)
	if err != nil || lie == "" {
		return err
	}
	evidence := filepath.Join(c.StateDir(), "false-word-"+file.SHA256.Short()+".json")
	kept := "the proof is kept as evidence in " + evidence
	if err := durable.Replace(evidence, saved, 0o600); err != nil {
		kept = "the proof could not be copied, so keep it: " + err.Error()
	}
	return fault.Integrity.Errorf("the log's word in %s is false: %s", file.Name, lie).
		Hintf("tell the archive's members; %s", kept)
}

// openStatusNote takes the log keys from the replay, so it needs none of the proof's events.
func openStatusNote(v *client.Verified, saved []byte) (proof.StatusNote, error) {
	p, err := proof.Parse(saved)
	if err != nil {
		return proof.StatusNote{}, err
	}
	var note proof.StatusNote
	err = v.View(func(state *projections.State) (err error) {
		note, err = p.OpenStatusNote(state.Archive())
		return err
	})
	return note, err
}

// contradict says what is false in a status note. It is empty for a true one.
func contradict(ctx context.Context, v *client.Verified, note proof.StatusNote) (lie string, _ error) {
	var changedBy int64
	err := v.View(func(state *projections.State) error {
		lie = falseStanding(state, note)
		changedBy = nextChange(state, note)
		return nil
	})
	if err != nil || lie != "" || changedBy == 0 {
		return lie, err
	}
	// The note was true at its size. It is false if the log already had a later change at the time that it gives.
	entries, err := v.Entries(ctx, changedBy, changedBy+1)
	if err != nil {
		return "", err
	}
	changedAt := entries[0].Leaf.Time
	if changedAt >= note.Time-proof.ClockSlack.Milliseconds() {
		return "", nil
	}
	return fmt.Sprintf("it is dated %s, and leaves out event %d of %s",
		catalog.FormatTime(note.Time), changedBy, catalog.FormatTime(changedAt)), nil
}

// falseStanding says how a status note differs from the log at the note's size. It is empty if they agree.
func falseStanding(state *projections.State, note proof.StatusNote) string {
	n, found := state.NumberOf(note.Submission)
	root, had := state.Root(note.Size)
	if !found || !had || root != note.Root {
		return fmt.Sprintf("this log never had %d events with the root %s and that submission", note.Size, note.Root.Short())
	}
	then, made := state.SubmissionAt(n, note.Size)
	standing := proof.StandingOf(state, then, note.Size)
	// Under version 1 of the rules, a log did not have to mention a redaction.
	archive := state.Archive()
	underFirstRules := archive.Rules == 1 || archive.RulesSet >= note.Size
	if underFirstRules && !note.Redacted {
		standing.Redacted = false
	}
	if made && standing == note.Standing {
		return ""
	}
	return fmt.Sprintf("it says %s, and the first %d events give %s",
		document.Show(note.Standing), note.Size, document.Show(standing))
}

// nextChange returns the index of the first event after a status note's size that concerns its submission, or 0.
func nextChange(state *projections.State, note proof.StatusNote) int64 {
	n, found := state.NumberOf(note.Submission)
	if !found {
		return 0
	}
	for _, index := range state.History(state.Submission(n)) {
		if index >= note.Size {
			return index
		}
	}
	return 0
}
