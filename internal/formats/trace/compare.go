package trace

import (
	"math"
	"slices"

	"example.com/fpm/internal/formats/table"
)

const (
	// noise is how closely the best honest reruns agree: 0.07%. Agreement counts as evidence by how much closer it is.
	noise = 7e-4 * unitsPerRatio
	// floatError is what scaling as float32 and taking the logarithm can move a residue by.
	floatError = 2
	// usualDecimals is the rounding that is assumed where scaling may have hidden one.
	usualDecimals = 3

	// A row that differs by up to nearMiss times its tolerance counts against a copy, by nearMissBits. A rerun has
	// about as many near misses as hits, and a copy has next to none.
	nearMiss     = 3
	nearMissBits = 4

	// The evidence that a match needs. A scale that was chosen to fit needs more.
	unscaledBits = 10
	scaledBits   = 18
	// hintBits is enough in a part of a table to go and compare all of it.
	hintBits = 4

	// At least one row in this many must differ by about the same factor for a closer look.
	clusterShare = 4
	// At least one row in this many must fit a rounding or a scale. Among many rows, a few fit by chance.
	disguisedShare = 8

	// fittedRows is the most rows that a scale is worked out from.
	fittedRows = 512
)

// Match is the rows that one table took from another. It is empty unless there is evidence of that.
type Match struct {
	Own, Theirs     []int32 // the numbers of the rows in each table, counted from 0
	Rounded, Scaled bool
}

// method is one way to make a copy.
type method struct {
	rounded, scaled bool
	// tolerance is how far it can move a row.
	tolerance func(own, theirs Row) int32
}

func asTheyAre(Row, Row) int32 { return 0 }

func byFloats(Row, Row) int32 { return floatError }

func byRounding(own, theirs Row) int32 { return max(own.grain(), theirs.grain()) + floatError }

func byHiddenRounding(scaled, original Row) int32 {
	return max(original.slack(usualDecimals), original.grain()) + scaled.grain() + floatError
}

// methods has the strictest first.
var methods = []method{
	{tolerance: asTheyAre},
	{scaled: true, tolerance: byFloats},
	{rounded: true, tolerance: byRounding},
	{rounded: true, scaled: true, tolerance: byRounding},
	{rounded: true, scaled: true, tolerance: byHiddenRounding},
	{rounded: true, scaled: true, tolerance: func(own, theirs Row) int32 { return byHiddenRounding(theirs, own) }},
}

// Compare finds the rows that own took from theirs, as they are, rounded, scaled by one constant, or both.
// If own declares that it comes from theirs, equal rows need no other evidence.
func Compare(own, theirs Trace, declared bool) Match {
	var best Match
	var exact []int32 // these are no evidence that the other rows were rounded
	for _, m := range methods {
		found := m.fit(own, theirs, exact)
		needsNoEvidence := declared && !m.rounded && !m.scaled
		if (found.convinces() || needsNoEvidence) && len(found.Own) > len(best.Own) {
			best = found.Match
		}
		if !best.Rounded {
			exact = best.Own
		}
		if len(best.Own) == found.common {
			break
		}
	}
	return best
}

// Resembles reports whether Compare may find a match, and is much quicker where it would not.
// Unless whole is set, the traces are samples, and a hint is enough.
func Resembles(own, theirs Trace, whole bool) bool {
	if !hasCluster(own, theirs) {
		return false
	}
	return slices.ContainsFunc(methods, func(m method) bool {
		found := m.fit(own, theirs, nil)
		return found.convinces() || (!whole && found.bits >= hintBits && 2*len(found.Own) > found.common)
	})
}

// hasCluster reports whether two rows are equal, or a quarter of the rows differ by about the same factor.
func hasCluster(own, theirs Trace) bool {
	var counts [buckets]int
	var total, equal int
	for a, b := range common(own, theirs) {
		counts[bucketOf(a.Residue-b.Residue)]++
		total++
		if a.Residue == b.Residue {
			equal++
		}
	}
	if total == 0 {
		return false
	}
	if equal >= 2 {
		return true
	}
	for i := range counts {
		if clusterShare*(counts[i]+counts[(i+1)%buckets]+counts[(i+2)%buckets]) >= total {
			return true
		}
	}
	return false
}

// fitted is how well one method explains a table.
type fitted struct {
	Match
	common int     // the coordinates that both tables have
	bits   float64 // the evidence
}

// fit takes no evidence from the rows that a stricter method has explained, which it is given in the trace's order.
func (m method) fit(own, theirs Trace, explained []int32) fitted {
	f := fitted{Match: Match{Rounded: m.rounded, Scaled: m.scaled}}
	var offset int32
	if m.scaled {
		offset = m.bestOffset(own, theirs)
	}
	var strongest float64
	for a, b := range common(own, theirs) {
		f.common++
		isExplained := len(explained) > 0 && explained[0] == a.Number
		if isExplained {
			explained = explained[1:]
		}
		miss := wrap(a.Residue - b.Residue - offset)
		miss = max(miss, -miss)
		tolerance := m.tolerance(a, b)
		// Two rounded numbers are equal by chance as often as they lie within that rounding.
		width := max(tolerance, a.grain(), b.grain(), 1)
		switch {
		case miss <= tolerance && (m.scaled || isNear(a.Octave, b.Octave)):
			f.Own = append(f.Own, a.Number)
			f.Theirs = append(f.Theirs, b.Number)
			if !isExplained {
				bits := max(math.Log2(noise/float64(width)), 0)
				f.bits += bits
				strongest = max(strongest, bits)
			}
		case miss <= nearMiss*width && float64(width) < noise:
			f.bits -= nearMissBits
		}
	}
	if m.scaled {
		f.bits -= strongest // some scale fits any one row
	}
	return f
}

// isNear allows for rounding up to a power of two.
func isNear(a, b int8) bool { return int(max(a, b))-int(min(a, b)) <= 1 }

func (f fitted) convinces() bool {
	if (f.Rounded || f.Scaled) && disguisedShare*len(f.Own) < f.common {
		return false
	}
	if f.Scaled {
		return f.bits >= scaledBits
	}
	return f.bits >= unscaledBits
}

// bestOffset returns the scale, as a difference of residues, that the most rows fit.
func (m method) bestOffset(own, theirs Trace) int32 {
	// Each row allows a range of offsets. An edge is twice an offset, plus 1 where a range ends.
	var edges []int32
	rows := 0
	for a, b := range common(own, theirs) {
		tolerance := m.tolerance(a, b)
		if float64(tolerance) >= noise {
			continue
		}
		start := (a.Residue - b.Residue - tolerance) & (period - 1)
		end := start + 2*tolerance
		edges = append(edges, 2*start, 2*end+1)
		if end >= period {
			edges = append(edges, 2*(start-period), 2*(end-period)+1)
		}
		rows++
		if rows == fittedRows {
			break
		}
	}
	slices.Sort(edges)
	var open, most int
	var best int32
	for i, edge := range edges {
		if edge&1 == 1 {
			open--
			continue
		}
		open++
		if open > most {
			most = open
			best = (edge>>1 + edges[i+1]>>1) / 2
		}
	}
	return best
}

// CoarseRows counts the rows that are rounded so far that an honest rerun would often give the same number.
func CoarseRows(points table.Points) (count int) {
	for _, point := range points {
		row := Row{Octave: octaveOf(point.Latency), Decimals: decimalsOf(point.Latency)}
		if float64(row.grain()) > noise/2 {
			count++
		}
	}
	return count
}
