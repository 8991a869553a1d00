package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/runs"
	"example.com/fpm/policy/ledger"
)

// Comparison is some sides on the work that all of them did.
type Comparison struct {
	Work     string   `json:"work"`
	Shared   int      `json:"shared"` // coordinates or workloads
	Rows     []Row    `json:"rows"`
	Sentence string   `json:"sentence"`
	Caveats  []string `json:"caveats"`
}

// Row is one side's means over that work: geometric for rates, times and costs. Costs are for a million tokens.
type Row struct {
	Source string   `json:"source"`
	Model  string   `json:"model"`
	GPU    string   `json:"gpu"`
	Speed  *float64 `json:"relative_speed"` // to the first row
	Figures
	side *Side
}

// Figures are the things that are compared. Nil is unknown.
type Figures struct {
	TokensPerSecond  *float64 `json:"tokens_per_second"`
	TimeToFirstToken *float64 `json:"time_to_first_token_ms"`
	JoulesPerToken   *float64 `json:"joules_per_token"`
	EnergyCost       *float64 `json:"energy_cost_per_million_tokens"`
	GPUCost          *float64 `json:"gpu_cost_per_million_tokens"`
	TokenCost        *float64 `json:"token_cost_per_million_tokens"`
	Score            *float64 `json:"score"`
	JudgeScore       *float64 `json:"judge_score"`
	PassRate         *float64 `json:"pass_rate"`
}

// Measure is one of the figures, with the words for being best at it.
type Measure struct {
	Name, Heading   string
	of              func(*Figures) **float64
	best            string
	isCost, isShare bool
}

// Value is a row's figure.
func (m Measure) Value(row Row) *float64 { return *m.of(&row.Figures) }

// Measures lists the figures in the order of a table.
var Measures = []Measure{
	{"tokens_per_second", "tokens/s", func(f *Figures) **float64 { return &f.TokensPerSecond }, "fastest", false, false},
	{"time_to_first_token_ms", "first token, ms", func(f *Figures) **float64 { return &f.TimeToFirstToken }, "quickest to the first token", true, false},
	{"joules_per_token", "J/token", func(f *Figures) **float64 { return &f.JoulesPerToken }, "most efficient", true, false},
	{"energy_cost_per_million_tokens", "energy cost/M", func(f *Figures) **float64 { return &f.EnergyCost }, "cheapest in energy", true, false},
	{"gpu_cost_per_million_tokens", "GPU cost/M", func(f *Figures) **float64 { return &f.GPUCost }, "cheapest in GPU hours", true, false},
	{"token_cost_per_million_tokens", "token cost/M", func(f *Figures) **float64 { return &f.TokenCost }, "cheapest at token prices", true, false},
	{"score", "score", func(f *Figures) **float64 { return &f.Score }, "most accurate", false, true},
	{"judge_score", "judge", func(f *Figures) **float64 { return &f.JudgeScore }, "judged best", false, true},
	{"pass_rate", "pass rate", func(f *Figures) **float64 { return &f.PassRate }, "most reliable", false, true},
}

// Known returns the measures that some row has.
func (c *Comparison) Known() []Measure {
	return slices.DeleteFunc(slices.Clone(Measures), func(m Measure) bool {
		return !slices.ContainsFunc(c.Rows, func(row Row) bool { return m.Value(row) != nil })
	})
}

// means averages figures. One that any piece of work lacks stays unknown, so that no side skips its hard cases.
type means struct {
	sums    [9]float64
	lacking [9]bool
	count   float64
}

func (a *means) add(f Figures) {
	a.count++
	for i, m := range Measures {
		switch value := *m.of(&f); {
		case value == nil || (*value <= 0 && !m.isShare):
			a.lacking[i] = true
		case m.isShare:
			a.sums[i] += *value
		default:
			a.sums[i] += math.Log(*value)
		}
	}
}

func (a *means) figures() (f Figures) {
	for i, m := range Measures {
		if mean := a.sums[i] / a.count; !a.lacking[i] && m.isShare {
			*m.of(&f) = &mean
		} else if !a.lacking[i] {
			*m.of(&f) = new(math.Exp(mean))
		}
	}
	return f
}

// Result is the comparisons that some sides allow.
type Result struct {
	Comparisons []Comparison `json:"comparisons"`
	Unmatched   []string     `json:"unmatched"` // those that share work with no other
}

// Compare sets sides beside each other, on matching work only.
func Compare(sides []*Side, prices Prices) (Result, error) {
	result := Result{Comparisons: slices.Concat(compareTables(sides, prices), compareRuns(sides, prices))}
	compared := map[*Side]bool{}
	for i := range result.Comparisons {
		c := &result.Comparisons[i]
		for j, row := range c.Rows {
			compared[row.side], c.Rows[j].Speed = true, runs.Ratio(row.TokensPerSecond, c.Rows[0].TokensPerSecond)
		}
		c.Sentence, c.Caveats = c.sentence(), c.caveats()
	}
	for _, side := range sides {
		if !compared[side] {
			result.Unmatched = append(result.Unmatched, side.Label)
		}
	}
	if len(result.Comparisons) == 0 {
		return result, fault.Refused.Errorf("no two of these did the same work: %s", strings.Join(result.Unmatched, ", ")).
			Hintf(`tables need shared coordinates, and runs the same load, lengths and kind of rate; "fpm run read" shows a run's`)
	}
	return result, nil
}

// groups sorts sides into sets that all share some work. share narrows that work to what a side did too.
func groups[Side, Work any](sides []Side, own func(Side) []Work, share func([]Work, Side) []Work, use func([]Side, []Work)) {
	for len(sides) > 1 {
		members, work, rest := []Side{sides[0]}, own(sides[0]), []Side(nil)
		for _, side := range sides[1:] {
			if shared := share(work, side); len(shared) > 0 {
				members, work = append(members, side), shared
			} else {
				rest = append(rest, side)
			}
		}
		if sides = rest; len(members) > 1 {
			use(members, work)
		}
	}
}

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
