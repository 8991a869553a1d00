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
