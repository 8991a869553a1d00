package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/fpm/policy/ledger"
)

// Name tells a row from the others by what differs between them.
func (c *Comparison) Name(row Row) string {
	var parts []string
	if slices.ContainsFunc(c.Rows, func(other Row) bool { return other.Model != row.Model }) {
		parts = append(parts, cmp.Or(row.Model, "an unnamed model"))
	}
	if row.GPU != "" && slices.ContainsFunc(c.Rows, func(other Row) bool { return other.GPU != row.GPU }) {
		parts = append(parts, row.GPU)
	}
	if parts == nil {
		return row.Source
	}
	name := strings.Join(parts, " on ")
	hasNamesake := slices.ContainsFunc(c.Rows, func(other Row) bool {
		return other.Source != row.Source && other.Model == row.Model && other.GPU == row.GPU
	})
	if hasNamesake {
		return name + " (" + row.Source + ")"
	}
	return name
}

// tie is the difference within which an honest rerun falls.
const tie = 1.02

// sentence gives each lead over the runner-up.
func (c *Comparison) sentence() string {
	var clauses []string
	var winner string // of the last clause
	for _, m := range Measures {
		ranked := m.rank(c.Rows)
		if len(ranked) < 2 {
			continue
		}
		best, next := ranked[0], ranked[1]
		lead := m.lead(*m.Value(best), *m.Value(next))
		switch {
		case lead != "" && winner == c.Name(best):
			clauses[len(clauses)-1] += ", " + lead
		case lead != "":
			winner = c.Name(best)
			clauses = append(clauses, winner+" is "+lead)
		case m.Name == speedMeasure:
			clauses = append(clauses, fmt.Sprintf("%s and %s are equally fast, within 2%%", c.Name(best), c.Name(next)))
		}
	}
	return "On " + c.Work + ", " + cmp.Or(strings.Join(clauses, "; "), "no figure tells them apart") + "."
}

// rank returns the rows that have the figure, with the best first.
func (m Measure) rank(rows []Row) []Row {
	ranked := slices.DeleteFunc(slices.Clone(rows), func(row Row) bool { return m.Value(row) == nil })
	slices.SortStableFunc(ranked, func(a, b Row) int { return cmp.Compare(*m.Value(b), *m.Value(a)) })
	if m.isCost {
		slices.Reverse(ranked)
	}
	return ranked
}

// lead says how far the best value is ahead of the next. It is empty for a tie.
func (m Measure) lead(best, next float64) string {
	factor := max(best, next) / min(best, next)
	switch {
	case m.isShare && best > next:
		return fmt.Sprintf("%s (%.3g against %.3g)", m.best, best, next)
	case !m.isShare && factor > tie:
		return fmt.Sprintf("%s (by %.3g times)", m.best, factor)
	}
	return ""
}

// caveatFields make a comparison less fair where they differ.
var caveatFields = []string{"timing_boundary", "weight_quantization", "backend", "backend_version", "tp", "tool"}

func (c *Comparison) caveats() (caveats []string) {
	for _, field := range caveatFields {
		first := c.Rows[0].side.Identity[field]
		if slices.ContainsFunc(c.Rows, func(row Row) bool { return row.side.Identity[field] != first }) {
			caveats = append(caveats, "they differ in "+field)
		}
	}
	for _, row := range c.Rows {
		switch view := row.side.View; {
		case view == nil:
		case view.Status != ledger.Reviewed:
			caveats = append(caveats, fmt.Sprintf("%s is %s, not reviewed", row.Source, view.Status))
		case view.Caveat() != "":
			caveats = append(caveats, row.Source+" is "+view.Caveat())
		}
	}
	return slices.Compact(caveats)
}
