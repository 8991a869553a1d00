package pages

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/internal/analysis/estimate"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/projections/catalog"
)

type comparePage struct {
	compare.Result
	Sides    []*catalog.Submission `json:"submissions"`
	Estimate *estimate.Estimate    `json:"estimate"`
	Charts   []*chart              `json:"charts"`
	Problems []string              `json:"problems"`
	GPUs     []events.Spec         `json:"-"`
	Batches  choice                `json:"-"`
	Cached   []cached              `json:"-"`
	Prices   []price               `json:"-"`
}

// price is a field of the form.
type price struct{ Name, Label string }

// Bar is a row's speed as a share of the best, in percent.
func (comparePage) Bar(c compare.Comparison, row compare.Row) float64 {
	best := math.SmallestNonzeroFloat64
	for _, other := range c.Rows {
		best = max(best, hardware.Value(other.Speed))
	}
	return math.Round(100 * hardware.Value(row.Speed) / best)
}

func showCompare(r *request) (any, error) {
	const most = 8
	p := &comparePage{}
	refs := strings.Fields(strings.ReplaceAll(strings.Join(r.query["ref"], " "), ",", " "))
	if len(refs) > most {
		return nil, badValue("ref", fmt.Sprintf("at most %d can be compared", most))
	}
	for _, ref := range refs {
		found, err := r.find(ref, catalog.Moment{}, false)
		if err != nil {
			return nil, err
		}
		p.Sides = append(p.Sides, found.View)
	}
	registry, err := r.Registry(r.ctx)
	if err != nil {
		return nil, err
	}
	sides, err := compare.FetchAll(r.ctx, r.Client, p.Sides, registry)
	if p.GPUs = registry.All(); err != nil || len(sides) == 0 {
		return p, err
	}
	prices, err := p.readPrices(r, sides)
	if err != nil {
		return nil, err
	}
	if len(sides) > 1 {
		p.Result, err = compare.Compare(sides, prices)
		p.note(err)
	}
	if gpu := r.get("on"); gpu != "" {
		p.Estimate, err = estimate.Of(r.ctx, r.Client, sides[0], registry, gpu, estimate.Change{})
		p.note(err)
	}
	p.overlay(r, sides)
	return p, nil
}

func (p *comparePage) note(problem error) {
	if problem != nil {
		p.Problems = append(p.Problems, problem.Error())
	}
}

func (p *comparePage) readPrices(r *request, sides []*compare.Side) (prices compare.Prices, err error) {
	read := func(name, label string) (amount float64) {
		if p.Prices = append(p.Prices, price{name, label}); r.get(name) != "" && err == nil {
			if amount, err = compare.ParseAmount(r.get(name)); err != nil {
				err = badValue(label, err)
			}
		}
		return amount
	}
	prices.GPUHours = map[string]float64{}
	for _, side := range sides {
		gpu := strings.ToLower(side.Text("system"))
		if _, asked := prices.GPUHours[gpu]; !asked {
			prices.GPUHours[gpu] = read("hour."+gpu, "An hour of "+cmp.Or(gpu, "an unnamed GPU"))
		}
	}
	prices.KWh, prices.Input, prices.Output = read("kwh", "A kWh"), read("input", "1M prompt tokens"), read("output", "1M output tokens")
	return prices, err
}

// overlay draws every side at one batch size, and each against the first.
func (p *comparePage) overlay(r *request, sides []*compare.Side) {
	var level float64
	var sizes []uint32
	for _, point := range sides[0].Points {
		sizes = append(sizes, point.Batch)
	}
	if sizes = slices.Compact(slices.Sorted(slices.Values(sizes))); sizes == nil {
		return
	}
	batch := sizes[0]
	if wanted := uint32(r.number("batch")); slices.Contains(sizes, wanted) {
		batch = wanted
	}
	p.Batches = choice{Name: "batch", Chosen: fmt.Sprint(batch)}
	for _, size := range thinned(sizes, 50, func(size uint32) bool { return size == batch }) {
		p.Batches.Values = append(p.Batches.Values, fmt.Sprint(size))
	}
	p.Cached, level = cachedLevels(sides[0].Phase(true), nil, r.get("cached"))
	var ratios []*chart
	for _, prefill := range []bool{true, false} {
		curve := func(side *compare.Side) table.Points {
			return slices.Concat(slices.DeleteFunc(batches(side.Phase(prefill), level), func(p table.Points) bool { return p[0].Batch != batch })...)
		}
		latency, ratio, first := newChart(prefill), newChart(prefill), curve(sides[0])
		ratio.Title, ratio.Unit = ratio.Title+": time against "+sides[0].Label, "×"
		for _, side := range sides {
			label, own := side.Label+" on "+side.Text("system"), curve(side)
			var relative table.Points
			for base, point := range table.Pairs(first, own) {
				if base != nil && point != nil {
					relative = append(relative, table.Point{Coordinate: point.Coordinate, Latency: min(point.Latency/base.Latency, 1e300)})
				}
			}
			latency.Series, ratio.Series = append(latency.Series, marksOf(side.View).series(label, own)), append(ratio.Series, marks(nil).series(label, relative))
		}
		if p.Estimate != nil {
			latency.Series = append(latency.Series, band(p.Estimate, first))
		}
		if len(first) > 0 {
			if p.Charts = append(p.Charts, latency); len(sides) > 1 {
				ratios = append(ratios, ratio)
			}
		}
	}
	p.Charts = append(p.Charts, ratios...)
}

func band(e *estimate.Estimate, curve table.Points) series {
	s, rows := series{Label: "estimate for " + e.GPU.ID}, map[table.Place]bool{}
	for _, p := range thinned(curve, mostPoints, marks(nil).has) {
		rows[p.Place()] = true
	}
	for _, row := range e.Rows {
		if rows[row.Place] {
			s.Points = append(s.Points, point{X: cmp.Or(row.PrefillTokens, row.KVTokens), Y: row.Latency, Low: row.Low, High: row.High})
		}
	}
	return s
}
