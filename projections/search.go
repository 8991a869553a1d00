package projections

import (
	"iter"
	"slices"

	"example.com/fpm/internal/kv"
	"example.com/fpm/policy/ledger"
)

// Search selects submissions by what the shelf has. Its zero values select all.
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
		misfit, judged := &Facets{}, make([]*Facets, s.summary.Facets+1)
		judged[0] = misfit
		// A request can name any number of statuses, so they are gone through once.
		statuses := slices.DeleteFunc(slices.Clone(ledger.Statuses), func(status ledger.Status) bool {
			return len(search.Statuses) > 0 && !slices.Contains(search.Statuses, status)
		})
		for n, own := range s.slots(after, s.MadeBy(size)) {
			ordinal := own.facets()
			f := judged[ordinal]
			if f == nil {
				f = new(facets.Need(s.tx, kv.Number(int64(ordinal))))
				for i, wanted := range search.Facets {
					if wanted != "" && f[i] != wanted {
						f = misfit
					}
				}
				judged[ordinal] = f
			}
			if f == misfit {
				continue
			} else if own.changed() >= size {
				then, _ := s.SubmissionAt(n, size)
				own = make(slot, slotSize).set(then.Standing)
			}
			selected := slices.Contains(statuses, own.status()) &&
				(!search.Current || own.has(isCurrent)) && (!search.Waiting || own.has(isWaiting))
			if selected && !yield(Hit{n, f, ordinal, own.status(), own.has(isCurrent)}) {
				return
			}
		}
	}
}
