package catalog

import (
	"slices"

	"example.com/fpm/policy/ledger"
)

// Several members can submit the same table. Each such submission is a claim on it, and this file alone decides which
// claim the table's digest means.

// Intent is what the caller will do with the claim that a digest means.
type Intent int

// The intents.
const (
	// ToRead prefers the reviewed claim, since that is the table's standing.
	ToRead Intent = iota
	// ToChange never chooses between live claims.
	ToChange
	// ToReinstate never chooses between ended claims.
	ToReinstate

	// toUse is ToRead for a caller that cannot ask the user: it always comes to one claim. See BestClaim.
	toUse Intent = -1
)

// Claim is what matters of a submission in the choice between those of one table.
type Claim struct {
	Status       ledger.Status
	Current      bool
	BansTable    bool
	HasSuccessor bool
	Redacted     bool // one of its files has been erased
}

func (c Claim) isReviewed() bool   { return c.Status == ledger.Reviewed }
func (c Claim) isLive() bool       { return c.Status.IsLive() }
func (c Claim) isEnded() bool      { return !c.Status.IsLive() }
func (c Claim) isCurrent() bool    { return c.Current }
func (c Claim) bansTable() bool    { return c.BansTable }
func (c Claim) hasSuccessor() bool { return c.HasSuccessor }
func (c Claim) isWhole() bool      { return !c.Redacted }

// preferences lists what each intent looks for in a claim, the most important first.
var preferences = map[Intent][]func(Claim) bool{
	ToRead:      {Claim.isReviewed, Claim.isLive, Claim.bansTable, Claim.isCurrent},
	toUse:       {Claim.isReviewed, Claim.isLive, Claim.bansTable, Claim.hasSuccessor, Claim.isWhole, Claim.isCurrent},
	ToChange:    {Claim.isLive, Claim.bansTable},
	ToReinstate: {Claim.bansTable, Claim.isEnded},
}

// Choose returns those of a table's claims that its digest means. It is ambiguous if there are several. The claims are
// oldest first, and are left as they are.
func Choose[T any](claims []T, intent Intent, describe func(T) Claim) []T {
	if len(claims) <= 1 {
		return claims
	}
	for _, isPreferred := range preferences[intent] {
		preferred := slices.DeleteFunc(slices.Clone(claims), func(claim T) bool { return !isPreferred(describe(claim)) })
		if len(preferred) > 0 {
			claims = preferred
		}
	}
	// Those that are left are alike in all that the intent looks for.
	alike, oldest, newest := describe(claims[0]), claims[:1], claims[len(claims)-1:]
	switch {
	case intent == ToReinstate && alike.isEnded():
		return claims
	case intent == ToReinstate, alike.isEnded():
		return newest
	case intent == toUse, intent == ToRead && alike.isReviewed() && !alike.isCurrent():
		return oldest
	default:
		return claims
	}
}

// BestClaim returns the one claim that gives a table's standing, or nil if there is none. Where ToRead finds several
// alike, it prefers one with a successor, then one whose files are whole. The claims are oldest first.
func BestClaim(claims []*Submission) *Submission {
	chosen := Choose(claims, toUse, (*Submission).claim)
	if len(chosen) == 0 {
		return nil
	}
	return chosen[0]
}

func (v *Submission) claim() Claim {
	return Claim{
		Status:       v.Status,
		Current:      v.Current,
		BansTable:    ledger.Standing{Ban: v.Ban}.BansTable(),
		HasSuccessor: v.Successor != "",
		Redacted:     slices.ContainsFunc(v.Files, func(f File) bool { return f.Redacted }),
	}
}
