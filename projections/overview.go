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

// Window is a part of the catalog: the submissions after one number up to another, and a page of those before a third.
type Window struct{ After, Last, Before ledger.Number }

// Limits of an overview.
const (
	PageLength = 50
	maxChoices = 500
	maxCells   = 2000
)

// Overview reads the shelf once.
func (s *State) Overview(search Search, w Window, size int64) Overview {
	o := Overview{Size: size}
	type tally struct {
		facets         *Facets
		total, current int
	}
	tallies := make([]tally, s.summary.Facets+1)
	var newest [PageLength]ledger.Number
	eligible := 0
	for hit := range s.Search(search, w.After, size) {
		if hit.Number > w.Last {
			break
		}
		t := &tallies[hit.Ordinal]
		if t.facets, t.total, o.Total = hit.Facets, t.total+1, o.Total+1; hit.Current {
			t.current++
		}
		if w.Before == 0 || hit.Number < w.Before {
			newest[eligible%PageLength], eligible = hit.Number, eligible+1
		}
	}
	for i := eligible - 1; i >= max(0, eligible-PageLength); i-- {
		submission, _ := s.SubmissionAt(newest[i%PageLength], size)
		o.Views = append(o.Views, s.View(submission, size).Brief())
	}
	o.Older = eligible > PageLength
	cells, values := map[[2]string]int{}, [Choices]map[string]bool{{}, {}, {}, {}, {}}
	for _, t := range tallies {
		if t.facets == nil {
			continue
		}
		for i := range values {
			values[i][t.facets[i]] = true
		}
		key := [2]string{t.facets[FacetModel], t.facets[FacetSystem]}
		if cells[key] == 0 {
			o.Cells = append(o.Cells, Cell{Model: key[0], System: key[1]})
			cells[key] = len(o.Cells)
		}
		cell := &o.Cells[cells[key]-1]
		cell.Total, cell.Current = cell.Total+t.total, cell.Current+t.current
	}
	slices.SortStableFunc(o.Cells, func(a, b Cell) int { return b.Total - a.Total })
	o.Cells = o.Cells[:min(len(o.Cells), maxCells)]
	for i := range values {
		delete(values[i], "")
		o.Choices[i] = slices.Sorted(maps.Keys(values[i]))[:min(len(values[i]), maxChoices)]
	}
	return o
}
