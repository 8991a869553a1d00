package audit

import (
	"fmt"
	"slices"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/fault"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/proof"
	"example.com/fpm/store/merkle"
)

// ProofVerdict is nil if a proof calls its table fit to use, and the home has verified nothing that overrules it.
// It adds to [proof.Verify], and does not look at the proof's age.
func ProofVerdict(memory client.Memory, verdict *proof.Verdict) error {
	note := verdict.StatusNote
	if err := note.Unfit(); err != nil {
		return err
	}
	replayed, err := memory.Replayed()
	if err != nil {
		return err
	}
	ending, err := memory.LastEnding(restsOn(verdict))
	if err != nil {
		return err
	}
	var recalled int64
	found, err := memory.Recall(func(state *projections.State) error {
		recalled = state.Tree.Size()
		return overrule(state, verdict)
	})
	if err != nil {
		return err
	}
	known := note.Size
	if found {
		known = max(known, recalled)
	}
	switch {
	case ending.Size > known:
		return outOfDate(note, ending.What)
	case replayed > known:
		return outOfDate(note, fmt.Sprintf("this client has replayed %d, and no longer has that replay", replayed))
	}
	return nil
}

func outOfDate(note proof.StatusNote, since string) error {
	return fault.Refused.Errorf("the proof of table %s is out of date: it speaks of %d events, and since then %s",
		note.Table.Short(), note.Size, since).
		Hintf(`verify against the archive or a mirror, or make a new proof with "fpm prove"`)
}

// restsOn lists what a later event could end, and so end the proof's claim: the submission, its table and its signers.
func restsOn(verdict *proof.Verdict) []digest.Digest {
	digests := []digest.Digest{verdict.StatusNote.Submission, verdict.StatusNote.Table}
	for _, logged := range verdict.Events {
		digests = append(digests, logged.Signer.Fingerprint())
	}
	return digests
}

// overrule refuses a proof that the home's own replay knows better than.
func overrule(state *projections.State, verdict *proof.Verdict) error {
	note := verdict.StatusNote
	size := state.Tree.Size()
	if size >= note.Size && !state.Tree.Holds(verdict.Checkpoint) {
		return fault.Integrity.Errorf("the proof is from a fork: the log that this client has replayed never had the root %s",
			note.Root.Short()).Hintf("keep the proof, and tell the archive's members")
	}
	n, found := state.NumberOf(note.Submission)
	if !found {
		return nil
	}
	view := state.View(state.Submission(n), size)
	// An ended submission stands again only by new approvals, which a later proof must show.
	approvedSince := slices.ContainsFunc(verdict.Events, func(logged merkle.Logged) bool {
		return logged.Review != nil && logged.Entry.Index >= size
	})
	stillEnded := !view.Status.IsLive() && !approvedSince
	if size < note.Size && !stillEnded && !view.IsRedacted(note.Table) {
		return nil
	}
	if err := view.Unfit(); err != nil {
		return fmt.Errorf("whatever the proof says, this client has replayed %d events, and %w", size, err)
	}
	return nil
}

// RememberProof keeps a proof's bad news in the home. Good news is not kept, so checking a sound table writes nothing.
func RememberProof(memory client.Memory, verdict *proof.Verdict) error {
	note := verdict.StatusNote
	var news string
	switch {
	case note.Status != ledger.Reviewed:
		news = string(note.Status)
	case note.Redacted:
		news = "redacted"
	case note.Disputes > 0:
		news = "disputed"
	default:
		return nil
	}
	return memory.NoteProof(verdict.Checkpoint, note.Submission, news)
}
