package events

import (
	"cmp"
	"slices"

	"example.com/fpm/internal/fault"
)

// Withdraw ends the submissions, and bans the table digests, that are its subjects.
type Withdraw struct {
	Ban      Ban    `json:"ban"`
	Imported bool   `json:"imported,omitzero"` // an admin passes on what another dataset says
	Reason   string `json:"reason"`
	// Rows are the bad rows of one table, if the rest are sound.
	Rows RowList `json:"rows,omitempty"`
	// Selection names the submissions in place of the subjects, which could not be so many.
	Selection Selection `json:"selection,omitempty"`
}

func (*Withdraw) kind() Kind { return KindWithdraw }

func (w *Withdraw) validate(subjects []Subject) error {
	named := mentions(subjects, AboutSubmission, AboutTable)
	if len(w.Selection) > 0 {
		named = slices.Equal(subjects, w.Selection.Subjects()) && w.Selection.Numbers() != nil
	}
	if len(w.Rows) > 0 && (len(subjects) != 1 || subjects[0].Name != AboutSubmission || w.Ban != BanMeasurements) {
		return fault.Refused.Errorf("bad rows can be named only for one submission, whose measurements are banned").Hintf("name one, and leave out --ban")
	}
	if !named || !slices.Contains(Bans, w.Ban) {
		return malformed("a withdrawal names distinct submissions or tables, and a ban from %v", Bans)
	}
	return cmp.Or(w.Rows.validate(), checkReason(w.Reason, true))
}
