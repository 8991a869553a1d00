package proof

import (
	"fmt"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/signing"
	"example.com/fpm/store/merkle"
)

// Proved is what a proof demonstrates to someone who knows only the archive's id.
type Proved struct {
	Archive digest.Digest
	// Checkpoint is signed by the archive's log key.
	Checkpoint merkle.Checkpoint
	// Events are in the checkpoint's log, in this order. Each has a good signature, and was its signer's to sign.
	Events []merkle.Logged
	// Submit is the one of them that submitted the table.
	Submit *events.Event
	// Reviewed says that the events make a quorum of approvals. It does not say that the table still stands.
	Reviewed bool
}

// Verdict is what a valid proof says. It may be bad news: the error of [Verify] tells whether the table is fit to use.
type Verdict struct {
	Proved
	// StatusNote is signed by the log key, and is not proved.
	StatusNote StatusNote
}

func invalid(format string, args ...any) error {
	return fault.Integrity.Errorf("the proof is not valid: %s", fmt.Sprintf(format, args...)).
		Hintf(`do not rely on it; make another with "fpm prove"`)
}

// Check replays the proof's events under the ledger rules, from the archive's id alone. A nil error means only that
// the proof is valid: it may be old, or of a table that was withdrawn. Most callers want [Verify].
func (p *Proof) Check(archive digest.Digest) (*Verdict, error) {
	proved, state, err := p.replay(archive)
	if err != nil {
		return nil, err
	}
	word, err := p.OpenStatusNote(state.archive)
	if err != nil {
		return nil, err
	}
	submit := proved.Submit
	if submit == nil || word.Submission != submit.ID || word.Table != submit.MainFile().Digest.SHA256 {
		return nil, invalid("the log's word is about another submission")
	}
	standing := state.submission.Standing
	proved.Reviewed = standing.Status == ledger.Reviewed
	if word.Status == ledger.Reviewed && (!proved.Reviewed || standing.Tier != word.Admission) {
		return nil, invalid("the log calls the table reviewed for %s, and the events show no such quorum", word.Admission)
	}
	return &Verdict{Proved: proved, StatusNote: word}, nil
}

// replay holds the events to the checkpoint and to the rules. The checkpoint's own signature is left to OpenStatusNote,
// since these events say what the log key is.
func (p *Proof) replay(archive digest.Digest) (Proved, *excerpt, error) {
	checkpoint, err := merkle.Claimed([]byte(p.Checkpoint))
	if err != nil || len(p.Events) == 0 || p.Events[0].Index != 0 {
		return Proved{}, nil, invalid("it needs a checkpoint, and the genesis event first")
	}
	proved := Proved{Archive: archive, Checkpoint: checkpoint}
	state := newExcerpt()
	for i, e := range p.Events {
		logged, err := e.open(state.trustedRoot)
		if err != nil {
			return Proved{}, nil, invalid("event %d: %v", e.Index, err)
		}
		if i == 0 && (logged.ID != archive || logged.Genesis == nil) {
			return Proved{}, nil, fault.Integrity.Errorf("the proof is from archive %s, not %s", logged.ID, archive).
				Hintf("check --archive-id")
		}
		inOrder := i == 0 || e.Index > p.Events[i-1].Index
		if !inOrder || !checkpoint.Includes(e.Index, logged.Entry.Leaf, e.Inclusion) {
			return Proved{}, nil, invalid("event %d is out of order, or not in the log of the checkpoint", e.Index)
		}
		if err := state.apply(logged); err != nil {
			return Proved{}, nil, invalid("event %d breaks the ledger rules: %v", e.Index, err)
		}
		if logged.Submit != nil && proved.Submit == nil {
			proved.Submit = logged.Event
		}
		proved.Events = append(proved.Events, logged)
	}
	return proved, state, nil
}

// open checks the event's signature, and makes the entry that the log must have for it.
func (e Event) open(roots signing.Roots) (merkle.Logged, error) {
	bundle := []byte(e.Bundle)
	event, err := roots.Open(bundle)
	if err != nil {
		return merkle.Logged{}, err
	}
	leaf := merkle.Leaf{Event: event.ID, Bundle: digest.Of(bundle), Time: e.Time}
	return merkle.Logged{Event: event, Entry: merkle.Entry{Index: e.Index, Leaf: leaf, Bundle: bundle}}, nil
}
