package projections

import (
	"iter"
	"slices"

	"example.com/fpm/internal/kv"
	"example.com/fpm/policy/ledger"
)

// Search selects submissions by what the search index has. Its zero values select all.
type Search struct {
	Facets   Facets
	Statuses []ledger.Status
	Current  bool
	Waiting  bool // for a verdict or a vote
}

// Hit is a submission as it stood.
type Hit struct {
	Number  ledger.Number
	Facets  *Facets
	Ordinal int // of the facets
	Status  ledger.Status
	Current bool
}

// Search yields in order the submissions after a number that matched at a size of the log.
func (s *State) Search(search Search, after ledger.Number, size int64) iter.Seq[Hit] {
	return func(yield func(Hit) bool) {
		statuses := search.statuses()
		// Each distinct set of facets is read and compared once.
		mismatch := &Facets{}
		byOrdinal := make([]*Facets, s.summary.Facets+1)
		byOrdinal[0] = mismatch // no search finds a bare digest
		for n, own := range s.slots(after, s.MadeBy(size)) {
			ordinal := own.facets()
			f := byOrdinal[ordinal]
			if f == nil {
				f = new(facets.Need(s.tx, kv.Number(int64(ordinal))))
				if !search.fits(f) {
					f = mismatch
				}
				byOrdinal[ordinal] = f
			}
			if f == mismatch {
				continue
			}
			if own.changed() >= size {
				own = s.slotAt(n, size)
			}
			if !slices.Contains(statuses, own.status()) || !search.allows(own) {
				continue
			}
			if !yield(Hit{Number: n, Facets: f, Ordinal: ordinal, Status: own.status(), Current: own.has(isCurrent)}) {
				return
			}
		}
	}
}

// slotAt gives the status and the flags that a submission had at an earlier size of the log.
func (s *State) slotAt(n ledger.Number, size int64) slot {
	then, _ := s.SubmissionAt(n, size)
	own := make(slot, slotSize)
	own.setStanding(then.Standing)
	return own
}

// statuses lists each selected status once, since a request can name any number of them.
func (search *Search) statuses() []ledger.Status {
	if len(search.Statuses) == 0 {
		return ledger.Statuses
	}
	return slices.DeleteFunc(slices.Clone(ledger.Statuses), func(status ledger.Status) bool {
		return !slices.Contains(search.Statuses, status)
	})
}

func (search *Search) fits(f *Facets) bool {
	for i, wanted := range search.Facets {
		if wanted != "" && f[i] != wanted {
			return false
		}
	}
	return true
}

func (search *Search) allows(own slot) bool {
	return (!search.Current || own.has(isCurrent)) && (!search.Waiting || own.has(isWaiting))
}
