package compare

import (
	"slices"
	"strings"

	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/runs"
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

// Known returns the measures that some row has.
func (c *Comparison) Known() []Measure {
	return slices.DeleteFunc(slices.Clone(Measures), func(m Measure) bool {
		return !slices.ContainsFunc(c.Rows, func(row Row) bool { return m.Value(row) != nil })
	})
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
			compared[row.side] = true
			c.Rows[j].Speed = runs.Ratio(row.TokensPerSecond, c.Rows[0].TokensPerSecond)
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
			Hintf(`tables need shared coordinates, and runs the same load, lengths and kind of rate; ` +
				`"fpm run read" shows a run's`)
	}
	return result, nil
}

// groups sorts candidates into sets of two or more that all share some work, and gives each set with that work to use.
// own is the work of one candidate, and share narrows some work to what a candidate did too.
func groups[C, Work any](candidates []C, own func(C) []Work, share func([]Work, C) []Work, use func([]C, []Work)) {
	for len(candidates) > 1 {
		members, work := []C{candidates[0]}, own(candidates[0])
		var rest []C
		for _, candidate := range candidates[1:] {
			shared := share(work, candidate)
			if len(shared) == 0 {
				rest = append(rest, candidate)
				continue
			}
			members = append(members, candidate)
			work = shared
		}
		if len(members) > 1 {
			use(members, work)
		}
		candidates = rest
	}
}

func (s *Side) row(model string, figures Figures) Row {
	return Row{Source: s.Label, Model: model, GPU: s.Text("system"), Figures: figures, side: s}
}
