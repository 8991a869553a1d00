package pages

import (
	"slices"
	"strings"
	"time"

	"example.com/fpm/client"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
)

// facetNames are the parts of the address, in the order of the facets.
var facetNames = [projections.Choices]string{"model", "system", "backend", "precision", "member"}

// choice is a drop-down list of a form.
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

// gridOf takes the cells with the most submissions first.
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
		column, hasColumn := slices.BinarySearch(g.Systems, cell.System)
		if hasRow && hasColumn {
			g.Rows[row][column] = cell
		} else {
			g.Partial = true
		}
	}
	return g
}

// statusChoices lists what the address can give as a status.
func statusChoices() []string {
	statuses := []string{"current"}
	for _, status := range ledger.Statuses {
		statuses = append(statuses, string(status))
	}
	return statuses
}

// search reads from the address what the catalog should show.
func (r *request) search() (search client.OverviewRequest, err error) {
	search.Before = ledger.Number(r.number("before"))
	status := strings.ToLower(r.get("status"))
	switch {
	case status == "current":
		search.Current = true
	case slices.Contains(ledger.Statuses, ledger.Status(status)):
		search.Statuses = []ledger.Status{ledger.Status(status)}
	case status != "":
		return search, badValue("status", "choose from "+strings.Join(statusChoices(), ", "))
	}
	for i, name := range facetNames {
		search.Facets[i] = r.query.Get(name)
	}
	if from := r.get("from"); from != "" {
		day, err := time.Parse(time.DateOnly, from)
		if err != nil {
			return search, badValue("from", "give a date such as 2027-01-31")
		}
		search.Since = &catalog.Moment{Time: new(day.UnixMilli() - 1)} // the end of the day before
	}
	search.At, err = r.moment("at")
	if err != nil {
		return search, err
	}
	search.Until, err = r.moment("to")
	return search, err
}

func showCatalog(r *request) (any, error) {
	search, err := r.search()
	if err != nil {
		return nil, err
	}
	overview, err := r.Catalog.Overview(r.ctx, search)
	if err != nil {
		return nil, err
	}
	p := catalogPage{Overview: overview, Grid: gridOf(overview.Cells)}
	for i, name := range facetNames {
		chosen := search.Facets[i]
		values := admission.Texts(document.List(overview.Choices[i]), chosen)
		p.Filters = append(p.Filters, choice{Name: name, Chosen: chosen, Values: values})
	}
	status := choice{Name: "status", Chosen: strings.ToLower(r.get("status")), Values: statusChoices()}
	p.Filters = append(p.Filters, status)
	return p, nil
}

func showQueue(r *request) (any, error) {
	waiting, err := r.Catalog.Overview(r.ctx, client.OverviewRequest{
		Search: projections.Search{Waiting: true},
		Before: ledger.Number(r.number("before")),
	})
	return catalogPage{Overview: waiting}, err
}
