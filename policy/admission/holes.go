package admission

import (
	"slices"

	"example.com/fpm/internal/formats/table"
)

// findHoles lists each coordinate that the two nearest batch sizes have, and that a batch size lacks between two of its own.
func findHoles(batches []table.Points) (holes []table.Coordinate) {
	if len(batches) < 2 {
		return nil
	}
	// A grid is laid out in totals or for each request: the way in which more of it lines up.
	lined := func(perRequest bool) (count int) {
		for i := 1; i < len(batches); i++ {
			for j := 0; j < len(batches[i]); j += 1 + len(batches[i])/256 {
				if _, found := batches[i-1].Find(moved(batches[i][j].Coordinate, batches[i-1][0].Batch, perRequest)); found {
					count++
				}
			}
		}
		return count
	}
	perRequest := lined(true) >= lined(false)
	for i, own := range batches {
		start := max(0, min(i-1, len(batches)-3))
		nearest := slices.Delete(slices.Clone(batches[start:min(start+3, len(batches))]), i-start, i-start+1)
		at, second := 0, nearest[len(nearest)-1]
		for _, p := range nearest[0] {
			wanted := moved(p.Coordinate, own[0].Batch, perRequest)
			for at < len(own) && own[at].Compare(wanted) < 0 {
				at++
			}
			if at == 0 || at == len(own) || own[at].Coordinate == wanted {
				continue
			}
			below, above := own[at-1], own[at]
			if below.PrefillTokens != above.PrefillTokens && (below.KVTokens != wanted.KVTokens || above.KVTokens != wanted.KVTokens) {
				continue
			}
			if _, found := second.Find(moved(p.Coordinate, second[0].Batch, perRequest)); found {
				holes = append(holes, wanted)
			}
		}
	}
	return holes
}

// moved gives a coordinate at another batch size.
func moved(c table.Coordinate, batch uint32, perRequest bool) table.Coordinate {
	if scale := func(total uint32) uint32 { return uint32(uint64(total) * uint64(batch) / uint64(c.Batch)) }; perRequest {
		c.PrefillTokens, c.KVTokens = scale(c.PrefillTokens), scale(c.KVTokens)
	}
	c.Batch = batch
	return c
}
