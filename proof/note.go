package proof

import (
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/merkle"
)

// StatusNote is what the log states of a submission at one size and time. The log key signs it, but only a replay can
// prove that it leaves out no event.
type StatusNote struct {
	Size int64         `json:"size"`
	Root digest.Digest `json:"root"`
	Time int64         `json:"time"` // Unix milliseconds
	Standing
}

// Standing is the part of a status note that a replay can test.
type Standing struct {
	Submission digest.Digest `json:"submission"`
	Table      digest.Digest `json:"table"`
	Status     ledger.Status `json:"status"`
	Admission  events.Tier   `json:"admission"`
	Current    bool          `json:"current"`
	Reason     string        `json:"reason"`
	Successor  string        `json:"successor"`
	Doubts     int           `json:"doubts"`            // things that revoked keys had a hand in
	Disputes   int           `json:"disputes,omitzero"` // that are open
	// Redacted says that the table's bytes are erased. A log under version 1 of the rules may leave it out.
	Redacted bool `json:"redacted,omitzero"`
}

// Replay is the state of a log that has been replayed, such as the projections.
type Replay interface {
	// View describes a submission as it stood at a size of the log.
	View(s ledger.Submission, size int64) *catalog.Submission
	// Redaction returns the index of the event that redacted a file, or 0.
	Redaction(file digest.Digest) int64
}

// StandingOf describes a submission that was read at a size of the log.
func StandingOf(state Replay, s ledger.Submission, size int64) Standing {
	view := state.View(s, size)
	redaction := state.Redaction(s.Table)
	return Standing{
		Submission: s.ID,
		Table:      s.Table,
		Status:     view.Status,
		Admission:  view.Admission,
		Current:    view.Current,
		Reason:     view.Reason,
		Successor:  view.Successor,
		Doubts:     len(s.Standing.AllDoubts()),
		Disputes:   len(s.Standing.Disputes),
		Redacted:   redaction != 0 && redaction < size,
	}
}

// Unfit is nil if the table is reviewed and its bytes are still in the archive. Otherwise it says why not.
func (s Standing) Unfit() error {
	described := &catalog.Submission{
		ID:        s.Submission.String(),
		SHA256:    s.Table,
		Status:    s.Status,
		Reason:    s.Reason,
		Successor: s.Successor,
		Files:     []catalog.File{{SHA256: s.Table, Redacted: s.Redacted}},
	}
	if err := described.Unfit(); err != nil {
		return fault.From(err, fault.Refused).WithCode(ErrUnfit.Code)
	}
	return nil
}

// ClockSlack is how far two honest clocks may differ.
const ClockSlack = 5 * time.Minute

// Fresh refuses a status note that is older than maxAge, or dated ahead so that it would last longer.
func (w StatusNote) Fresh(now time.Time, maxAge time.Duration) error {
	age := now.Sub(time.UnixMilli(w.Time))
	if age > maxAge {
		return fault.Refused.
			Errorf("the log's word is %s old, and the maximum age is %s, so the table's standing is unknown",
				age.Round(time.Millisecond), maxAge).
			WithCode(ErrStale.Code).
			Hintf(`make a new proof with "fpm prove", or accept an older one with --max-age`)
	}
	if age < -ClockSlack {
		return fault.Refused.Errorf("the log's word is dated %s ahead of this machine's clock", -age.Round(time.Second)).
			Hintf("check both clocks")
	}
	return nil
}

// heading is the first line of a status note. No checkpoint starts so, and so neither can pass for the other.
func heading(archive digest.Digest) string { return "standing in " + merkle.Origin(archive) + "\n" }

// Text is what the log key signs.
func (w StatusNote) Text(archive digest.Digest) string {
	text, _ := json.Marshal(w) // a reason is valid text
	return fmt.Sprintf("%s%s\n", heading(archive), text)
}

// OpenStatusNote checks that the log key signed the proof's checkpoint and its status note, and nothing else of the proof.
func (p *Proof) OpenStatusNote(archive ledger.Archive) (StatusNote, error) {
	verifier, err := merkle.VerifierOf(archive.ID, archive.LogKeys)
	if err != nil {
		return StatusNote{}, err
	}
	checkpoint, err := verifier.Open([]byte(p.Checkpoint))
	if err != nil {
		return StatusNote{}, invalid("%v", err)
	}
	text, err := verifier.OpenNote([]byte(p.StatusNote), checkpoint.Size)
	if err != nil {
		return StatusNote{}, errStatusNote
	}
	body, headed := strings.CutPrefix(text, heading(archive.ID))
	if !headed {
		return StatusNote{}, errStatusNote
	}
	var note StatusNote
	if err := json.Unmarshal([]byte(body), &note); err != nil {
		return StatusNote{}, errStatusNote
	}
	if note.Size != checkpoint.Size || note.Root != checkpoint.Root {
		return StatusNote{}, errStatusNote
	}
	return note, nil
}

var errStatusNote = invalid("the log's word on the standing is damaged, or not signed for this checkpoint")
