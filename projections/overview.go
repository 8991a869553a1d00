package projections

import (
	"maps"
	"slices"

	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// Overview sums up all that a search finds, and describes one page of it, newest first.
type Overview struct {
	Size    int64                 `json:"size"`
	Total   int                   `json:"total"`
	Views   []*catalog.Submission `json:"submissions"`
	Older   bool                  `json:"older"`
	Choices [Choices][]string     `json:"-" cbor:"Choices"` // the values that each facet has among them
	Cells   []Cell                `json:"coverage"`
}

// Cell counts the submissions of one model on one system.
type Cell struct {
	Model   string `json:"model"`
	System  string `json:"system"`
	Total   int    `json:"submissions"`
	Current int    `json:"current"`
}

// Window is the part of the catalog that an overview covers.
type Window struct {
	After, Last ledger.Number // it sums up the submissions after one number, up to another
	Before      ledger.Number // its page has those before this number; 0 gives the newest
}

// Limits of an overview.
const (
	PageLength = 50
	maxChoices = 500
	maxCells   = 2000
)

// tally counts the submissions that share their facets.
type tally struct {
	facets         *Facets
	total, current int
}

// Overview reads the search index once, and the records of one page.
func (s *State) Overview(search Search, w Window, size int64) Overview {
	o := Overview{Size: size}
	tallies := make([]tally, s.summary.Facets+1) // by ordinal
	var newest [PageLength]ledger.Number         // a ring
	eligible := 0
	for hit := range s.Search(search, w.After, size) {
		if hit.Number > w.Last {
			break
		}
		o.Total++
		t := &tallies[hit.Ordinal]
		t.facets = hit.Facets
		t.total++
		if hit.Current {
			t.current++
		}
		if w.Before == 0 || hit.Number < w.Before {
			newest[eligible%PageLength] = hit.Number
			eligible++
		}
	}
	for i := eligible - 1; i >= max(0, eligible-PageLength); i-- {
		submission, _ := s.SubmissionAt(newest[i%PageLength], size)
		o.Views = append(o.Views, s.View(submission, size).Brief())
	}
	o.Older = eligible > PageLength
	tallies = slices.DeleteFunc(tallies, func(t tally) bool { return t.total == 0 })
	o.Cells = cellsOf(tallies)
	for facet := range o.Choices {
		o.Choices[facet] = valuesOf(facet, tallies)
	}
	return o
}

// cellsOf adds the tallies up by model and system, the most submissions first.
func cellsOf(tallies []tally) (cells []Cell) {
	places := map[Cell]int{} // by the cell with no counts
	for _, t := range tallies {
		empty := Cell{Model: t.facets[FacetModel], System: t.facets[FacetSystem]}
		place, known := places[empty]
		if !known {
			place = len(cells)
			places[empty] = place
			cells = append(cells, empty)
		}
		cells[place].Total += t.total
		cells[place].Current += t.current
	}
	slices.SortStableFunc(cells, func(a, b Cell) int { return b.Total - a.Total })
	return cells[:min(len(cells), maxCells)]
}

// valuesOf lists in order the values that a facet has.
func valuesOf(facet int, tallies []tally) []string {
	seen := map[string]bool{}
	for _, t := range tallies {
		seen[t.facets[facet]] = true
	}
	delete(seen, "")
	values := slices.Sorted(maps.Keys(seen))
	return values[:min(len(values), maxChoices)]
}
