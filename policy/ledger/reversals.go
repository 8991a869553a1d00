package ledger

import (
	"slices"

	"example.com/fpm/events"
)

// Reversal is an ending or a dispute that an event lifted or weakened. It comes back if that event's signer turns out
// to have had no right.
type Reversal struct {
	By      Signature
	As      events.Role // the role that it took
	Ending  Ending
	Dispute Dispute // set in place of Ending
}

// Ending is how a submission was withdrawn or superseded.
type Ending struct {
	By        Signature
	Status    Status
	Reason    string
	Ban       events.Ban
	BadRows   events.RowList
	Successor Number
}

func (s Standing) ending() Ending {
	return Ending{
		By:        Signature{Index: s.EndSigned, Member: s.EndedBy, Key: s.EndedKey},
		Status:    s.Status,
		Reason:    s.Reason,
		Ban:       s.Ban,
		BadRows:   s.BadRows,
		Successor: s.Successor,
	}
}

// setEnder records whose signature a withdrawal or supersession rests on.
func (s *Standing) setEnder(by Signature) {
	s.EndSigned = by.Index
	s.EndedBy = by.Member
	s.EndedKey = by.Key
}

// WasWeakenedByALab reports whether a withdrawal was last changed by a lab that weakened another member's ban.
// Only version 1 of the rules allowed that.
func (s Standing) WasWeakenedByALab() bool {
	return slices.ContainsFunc(s.Reversals, func(r Reversal) bool {
		return r.As == events.Lab && r.By.Member != r.Ending.By.Member && r.By.Member == s.EndedBy
	})
}
