package audit

import (
	"fmt"
	"slices"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/fault"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/projections/replay"
	"example.com/fpm/proof"
)

// ProofVerdict is nil if a proof calls its table fit to use, and the home has verified nothing that overrules it.
func ProofVerdict(memory client.Memory, checked *proof.Checked) error {
	word := checked.Word
	if word.Status != ledger.Reviewed {
		return Unusable(&catalog.Submission{
			ID: word.Submission.String(), SHA256: word.Table, Status: word.Status, Reason: word.Reason, Successor: word.Successor,
		})
	}
	if word.Redacted {
		return Erased(word.Table)
	}
	replayed, err := memory.Replayed()
	if err != nil {
		return err
	}
	ending, err := memory.LastEnding(restsOn(checked))
	if err != nil {
		return err
	}
	var recalled int64
	found, err := memory.Recall(func(state *projections.State) error {
		recalled = state.Tree.Size()
		return overrule(state, checked)
	})
	if err != nil {
		return err
	}
	known := word.Size
	if found {
		known = max(known, recalled)
	}
	switch {
	case ending.Size > known:
		return outOfDate(word, ending.What)
	case replayed > known:
		return outOfDate(word, fmt.Sprintf("this client has replayed %d, and no longer has that replay", replayed))
	}
	return nil
}

func outOfDate(word proof.Word, since string) error {
	return fault.Refused.Errorf("the proof of table %s is out of date: it speaks of %d events, and since then %s",
		word.Table.Short(), word.Size, since).
		Hintf(`verify against the archive or a mirror, or make a new proof with "fpm prove"`)
}

// restsOn lists what a later event could end, and so end the proof's claim: the submission, its table and its signers.
func restsOn(checked *proof.Checked) []digest.Digest {
	digests := []digest.Digest{checked.Word.Submission, checked.Word.Table}
	for _, logged := range checked.Events {
		digests = append(digests, logged.Signer.Fingerprint())
	}
	return digests
}

// overrule refuses a proof that the home's own replay knows better than.
func overrule(state *projections.State, checked *proof.Checked) error {
	word, size := checked.Word, state.Tree.Size()
	if size >= word.Size && !state.Tree.Holds(checked.Checkpoint) {
		return fault.Integrity.Errorf("the proof is from a fork: the log that this client has replayed never had the root %s",
			word.Root.Short()).Hintf("keep the proof, and tell the archive's members")
	}
	n, found := state.NumberOf(word.Submission)
	if !found {
		return nil
	}
	view := state.View(state.Submission(n), size)
	// An ended submission stands again only by new approvals, which a later proof must show.
	approvedSince := slices.ContainsFunc(checked.Events, func(logged replay.Logged) bool {
		return logged.Review != nil && logged.Entry.Index >= size
	})
	stillEnded := !view.Status.IsLive() && !approvedSince
	if size < word.Size && !stillEnded && !view.IsRedacted(word.Table) {
		return nil
	}
	if err := Unfit(view); err != nil {
		return fmt.Errorf("whatever the proof says, this client has replayed %d events, and %w", size, err)
	}
	return nil
}

// RememberProof keeps a proof's bad news in the home. Good news is not kept, so checking a sound table writes nothing.
func RememberProof(memory client.Memory, checked *proof.Checked) error {
	word := checked.Word
	var news string
	switch {
	case word.Status != ledger.Reviewed:
		news = string(word.Status)
	case word.Redacted:
		news = "redacted"
	case word.Disputes > 0:
		news = "disputed"
	default:
		return nil
	}
	return memory.NoteProof(checked.Checkpoint, word.Submission, news)
}
