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
	} else if slices.ContainsFunc(c.Rows, func(other Row) bool {
		return other.Source != row.Source && other.Model == row.Model && other.GPU == row.GPU
	}) {
		return strings.Join(parts, " on ") + " (" + row.Source + ")"
	}
	return strings.Join(parts, " on ")
}

// tie is the difference within which an honest rerun falls.
const tie = 1.02

// sentence gives each lead over the runner-up.
func (c *Comparison) sentence() string {
	var clauses []string
	var winner string
	for _, m := range Measures {
		value := func(row Row) float64 { return *m.Value(row) }
		ranked := slices.DeleteFunc(slices.Clone(c.Rows), func(row Row) bool { return m.Value(row) == nil })
		if len(ranked) < 2 {
			continue
		}
		slices.SortStableFunc(ranked, func(a, b Row) int { return cmp.Compare(value(b), value(a)) })
		if m.isCost {
			slices.Reverse(ranked)
		}
		best, next := ranked[0], ranked[1]
		lead, feat := max(value(best), value(next))/min(value(best), value(next)), ""
		switch {
		case m.isShare && value(best) > value(next):
			feat = fmt.Sprintf("%s (%.3g against %.3g)", m.best, value(best), value(next))
		case !m.isShare && lead > tie:
			feat = fmt.Sprintf("%s (by %.3g times)", m.best, lead)
		case m.Name == Measures[0].Name:
			clauses = append(clauses, fmt.Sprintf("%s and %s are equally fast, within 2%%", c.Name(best), c.Name(next)))
		}
		if feat != "" && winner == c.Name(best) {
			clauses[len(clauses)-1] += ", " + feat
		} else if feat != "" {
			winner, clauses = c.Name(best), append(clauses, c.Name(best)+" is "+feat)
		}
	}
	return "On " + c.Work + ", " + cmp.Or(strings.Join(clauses, "; "), "no figure tells them apart") + "."
}

func (c *Comparison) caveats() (caveats []string) {
	for _, field := range []string{"timing_boundary", "weight_quantization", "backend", "backend_version", "tp", "tool"} {
		if slices.ContainsFunc(c.Rows, func(row Row) bool { return row.side.Identity[field] != c.Rows[0].side.Identity[field] }) {
			caveats = append(caveats, "they differ in "+field)
		}
	}
	for _, row := range c.Rows {
		if v := row.side.View; v != nil && v.Status != ledger.Reviewed {
			caveats = append(caveats, fmt.Sprintf("%s is %s, not reviewed", row.Source, v.Status))
		} else if v != nil && v.Caveat() != "" {
			caveats = append(caveats, row.Source+" is "+v.Caveat())
		}
	}
	return slices.Compact(caveats)
}
