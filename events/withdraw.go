package events

import (
	"fmt"
	"slices"

	"example.com/fpm/fault"
)

// KindWithdraw is the kind of an event whose body is a Withdraw.
const KindWithdraw Kind = "withdraw"

// Withdraw ends the submissions, and bans the table digests, that are its subjects.
type Withdraw struct {
	Ban      Ban    `json:"ban"`
	Imported bool   `json:"imported,omitzero"` // an admin passes on what another dataset says
	Reason   string `json:"reason"`
	// Rows are the bad rows of the first subject, whose other rows are sound. Any further subjects are copies that have
	// a bad row. Only their bytes are banned, so that the sound rows may return.
	Rows RowList `json:"rows,omitempty"`
	// Selection names the submissions in place of the subjects, which could not be so many.
	Selection Selection `json:"selection,omitempty"`
	// Spared names the live copies that the signer knows of and leaves standing.
	Spared Selection `json:"spared,omitempty"`
}

func (w *Withdraw) validate(subjects []Subject) error {
	named := mentions(subjects, AboutSubmission, AboutTable)
	if len(w.Selection) > 0 {
		named = slices.Equal(subjects, w.Selection.Subjects()) && w.Selection.Numbers() != nil
	}
	if len(w.Rows) > 0 && (subjects[0].Name != AboutSubmission || w.Ban != BanMeasurements) {
		return fault.Refused.Errorf("bad rows can be named only for one submission, whose measurements are banned").
			WithCode(CodeMisplacedRows)
	}
	if !named || !slices.Contains(Bans, w.Ban) {
		return malformed("a withdrawal names distinct submissions or tables, and a ban from %v", Bans)
	}
	if len(w.Spared) > 0 && w.Spared.Numbers() == nil {
		return malformed("a withdrawal spares a selection of submissions")
	}
	if err := w.Rows.validate(); err != nil {
		return err
	}
	return checkReason(w.Reason, true)
}

// Ban says what may not return after a withdrawal.
type Ban string

// The bans.
const (
	BanNone         Ban = "none"         // only this claim ends
	BanBytes        Ban = "bytes"        // this digest
	BanMeasurements Ban = "measurements" // these numbers, in any file
)

// Bans lists every ban, weakest first.
var Bans = []Ban{BanNone, BanBytes, BanMeasurements}

// Covers reports whether b forbids at least what other does.
func (b Ban) Covers(other Ban) bool { return slices.Index(Bans, b) >= slices.Index(Bans, other) }

func (w *Withdraw) reason() string { return w.Reason }

func (w *Withdraw) summary(e *Event) string {
	switch {
	case len(w.Selection) > 0:
		return fmt.Sprintf("withdrew %d submissions (ban: %s)", len(w.Selection.Numbers()), w.Ban)
	case w.Imported:
		return fmt.Sprintf("imported the withdrawal of %s (ban: %s)", listSubjects(e.Subjects), w.Ban)
	}
	return fmt.Sprintf("withdrew %s (ban: %s)", listSubjects(e.Subjects), w.Ban)
}
