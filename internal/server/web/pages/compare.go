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
	registry, err := r.registry()
	if err != nil {
		return nil, err
	}
	sides, err := compare.FetchAll(r.ctx, r.ForInspection(), p.Sides, registry)
	if err != nil {
		return nil, err
	}
	p.GPUs = registry.All()
	if len(sides) == 0 {
		return p, nil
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
		p.Estimate, err = estimate.Of(r.ctx, r.ForInspection(), sides[0], registry, gpu, estimate.Change{})
		p.note(err)
	}
	p.overlay(r, sides)
	return p, nil
}

// note shows a problem on the page, so that the rest can still be shown.
func (p *comparePage) note(problem error) {
	if problem != nil {
		p.Problems = append(p.Problems, problem.Error())
	}
}

// readPrices adds the fields for prices to the form, and reads what they hold.
func (p *comparePage) readPrices(r *request, sides []*compare.Side) (compare.Prices, error) {
	const hourOf = "hour."
	for _, side := range sides {
		gpu := strings.ToLower(side.Text("system"))
		field := price{Name: hourOf + gpu, Label: "An hour of " + cmp.Or(gpu, "an unnamed GPU")}
		if !slices.Contains(p.Prices, field) {
			p.Prices = append(p.Prices, field)
		}
	}
	p.Prices = append(p.Prices,
		price{Name: "kwh", Label: "A kWh"},
		price{Name: "input", Label: "1M prompt tokens"},
		price{Name: "output", Label: "1M output tokens"},
	)
	amounts := map[string]float64{}
	gpuHours := map[string]float64{}
	for _, field := range p.Prices {
		amount, err := field.read(r)
		if err != nil {
			return compare.Prices{}, err
		}
		amounts[field.Name] = amount
		if gpu, isHour := strings.CutPrefix(field.Name, hourOf); isHour {
			gpuHours[gpu] = amount
		}
	}
	prices := compare.Prices{GPUHours: gpuHours}
	prices.KWh = amounts["kwh"]
	prices.Input = amounts["input"]
	prices.Output = amounts["output"]
	return prices, nil
}

// read gives 0 for an empty field.
func (field price) read(r *request) (float64, error) {
	text := r.get(field.Name)
	if text == "" {
		return 0, nil
	}
	amount, err := compare.ParseAmount(text)
	if err != nil {
		return 0, badValue(field.Label, err)
	}
	return amount, nil
}

// overlay draws every side at one batch size, and each against the first.
func (p *comparePage) overlay(r *request, sides []*compare.Side) {
	if len(sides[0].Points) == 0 {
		return
	}
	at := section{batch: p.chooseBatch(sides[0].Points, uint32(r.number("batch")))}
	p.Cached, at.level = cachedLevels(sides[0].Phase(true), nil, r.get("cached"))
	var ratios []*chart
	for _, prefill := range []bool{true, false} {
		at.prefill = prefill
		first := at.curve(sides[0])
		if len(first) == 0 {
			continue
		}
		latency, ratio := newChart(prefill), newChart(prefill)
		ratio.Title += ": time against " + sides[0].Label
		ratio.Unit = "×"
		for _, side := range sides {
			label := side.Label + " on " + side.Text("system")
			own := at.curve(side)
			latency.Series = append(latency.Series, marksOf(side.View).series(label, own))
			ratio.Series = append(ratio.Series, noMarks.series(label, relativeTo(first, own)))
		}
		if p.Estimate != nil {
			latency.Series = append(latency.Series, band(p.Estimate, first))
		}
		p.Charts = append(p.Charts, latency)
		ratios = append(ratios, ratio)
	}
	if len(sides) > 1 {
		p.Charts = append(p.Charts, ratios...)
	}
}

// chooseBatch offers the batch sizes of some points. It returns the wanted one if they have it, and else the smallest.
func (p *comparePage) chooseBatch(points table.Points, wanted uint32) uint32 {
	const mostOffered = 50
	var sizes []uint32
	for _, point := range points {
		sizes = append(sizes, point.Batch)
	}
	slices.Sort(sizes)
	sizes = slices.Compact(sizes)
	batch := sizes[0]
	if slices.Contains(sizes, wanted) {
		batch = wanted
	}
	p.Batches = choice{Name: "batch", Chosen: fmt.Sprint(batch)}
	for _, size := range thinned(sizes, mostOffered, func(size uint32) bool { return size == batch }) {
		p.Batches.Values = append(p.Batches.Values, fmt.Sprint(size))
	}
	return batch
}

// section picks one curve out of a table.
type section struct {
	prefill bool
	batch   uint32
	level   float64 // of cached tokens
}

func (s section) curve(side *compare.Side) (points table.Points) {
	for _, batch := range batches(side.Phase(s.prefill), s.level) {
		if batch[0].Batch == s.batch {
			points = append(points, batch...)
		}
	}
	return points
}

// relativeTo divides a curve by another, where both have a point.
func relativeTo(base, curve table.Points) (ratios table.Points) {
	const largest = 1e300 // JSON has no infinity
	for theirs, own := range table.Pairs(base, curve) {
		if theirs != nil && own != nil {
			ratio := min(own.Latency/theirs.Latency, largest)
			ratios = append(ratios, table.Point{Coordinate: own.Coordinate, Latency: ratio})
		}
	}
	return ratios
}

// band is an estimate, with its range, at the points that are drawn of a curve.
func band(e *estimate.Estimate, curve table.Points) series {
	drawn := map[table.Place]bool{}
	for _, p := range thinned(curve, mostPoints, noMarks.has) {
		drawn[p.Place()] = true
	}
	s := series{Label: "estimate for " + e.GPU.ID}
	for _, row := range e.Rows {
		if drawn[row.Place] {
			tokens := cmp.Or(row.PrefillTokens, row.KVTokens)
			s.Points = append(s.Points, point{X: tokens, Y: row.Latency, Low: row.Low, High: row.High})
		}
	}
	return s
}
