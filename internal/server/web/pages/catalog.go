package pages

import (
	"slices"
	"strings"
	"time"

	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
)

// facetNames are the parts of the address, in the order of the facets.
var facetNames = [projections.Choices]string{"model", "system", "backend", "precision", "member"}

type choice struct {
	Name, Chosen string
	Values       []string
}

type catalogPage struct {
	projections.Overview
	Filters []choice `json:"-"`
	Grid    grid     `json:"-"`
}

// Next is where the page of older submissions starts.
func (p catalogPage) Next() ledger.Number { return p.Views[len(p.Views)-1].Number }

// grid is the most used models against the most used systems.
type grid struct {
	Systems []string
	Rows    [][]projections.Cell
	Partial bool
}

func gridOf(cells []projections.Cell) (g grid) {
	const mostModels, mostSystems = 25, 12
	var models []string
	for _, cell := range cells {
		if len(models) < mostModels && !slices.Contains(models, cell.Model) {
			models = append(models, cell.Model)
		}
		if len(g.Systems) < mostSystems && !slices.Contains(g.Systems, cell.System) {
			g.Systems = append(g.Systems, cell.System)
		}
	}
	slices.Sort(models)
	slices.Sort(g.Systems)
	for _, model := range models {
		g.Rows = append(g.Rows, slices.Repeat([]projections.Cell{{Model: model}}, len(g.Systems)))
	}
	for _, cell := range cells {
		row, hasRow := slices.BinarySearch(models, cell.Model)
		if column, hasColumn := slices.BinarySearch(g.Systems, cell.System); hasRow && hasColumn {
			g.Rows[row][column] = cell
		} else {
			g.Partial = true
		}
	}
	return g
}

func showCatalog(r *request) (_ any, err error) {
	search := wire.OverviewRequest{Before: ledger.Number(r.number("before"))}
	statuses := []string{"current"}
	for _, status := range ledger.Statuses {
		statuses = append(statuses, string(status))
	}
	switch status := strings.ToLower(r.get("status")); {
	case status == "current":
		search.Current = true
	case slices.Contains(statuses, status):
		search.Statuses = []ledger.Status{ledger.Status(status)}
	case status != "":
		return nil, badValue("status", "choose from "+strings.Join(statuses, ", "))
	}
	for i, name := range facetNames {
		search.Facets[i] = r.query.Get(name)
	}
	if from := r.get("from"); from != "" {
		day, err := time.Parse(time.DateOnly, from)
		if err != nil {
			return nil, badValue("from", "give a date such as 2027-01-31")
		}
		search.Since = &catalog.Moment{Time: new(day.UnixMilli() - 1)}
	}
	var p catalogPage
	if search.At, err = r.moment("at"); err == nil {
		search.Until, err = r.moment("to")
	}
	if err == nil {
		p.Overview, err = r.Overview(r.ctx, search)
	}
	for i, name := range facetNames {
		p.Filters = append(p.Filters, choice{name, search.Facets[i], admission.Texts(document.List(p.Choices[i]), search.Facets[i])})
	}
	p.Filters, p.Grid = append(p.Filters, choice{"status", strings.ToLower(r.get("status")), statuses}), gridOf(p.Cells)
	return p, err
}

func queue(r *request) (any, error) {
	waiting, err := r.Overview(r.ctx, wire.OverviewRequest{Search: projections.Search{Waiting: true}, Before: ledger.Number(r.number("before"))})
	return catalogPage{Overview: waiting}, err
}
