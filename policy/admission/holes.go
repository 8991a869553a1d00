package admission

import (
	"sort"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/table"
)

// Collectors thin a large grid on purpose. One with more holes than both of these allow gets a single note.
const (
	mostHoles   = 12
	rowsPerHole = 20
)

// checkHoles takes the points of each phase and batch size, decode first.
func (c *curves) checkHoles(batches []table.Points) {
	firstPrefill := sort.Search(len(batches), func(i int) bool { return batches[i][0].Prefill })
	holes := append(findHoles(batches[:firstPrefill]), findHoles(batches[firstPrefill:])...)
	if len(holes) > mostHoles && len(holes) > len(c.Points)/rowsPerHole {
		sparse := c.inMain("sparse-grid", "",
			"the grid is sparse: it lacks %d coordinates that the nearest batch sizes have, such as %s", len(holes), holes[0])
		sparse.Severity = events.Note
		c.add(sparse, "")
		return
	}
	for _, hole := range holes {
		c.warn("hole", nil, "the grid has no row for %s, which the nearest batch sizes have", hole)
	}
}

// findHoles lists each coordinate that a batch size lacks between two of its own, and that the two nearest batch sizes
// have.
func findHoles(batches []table.Points) (holes []table.Coordinate) {
	if len(batches) < 2 {
		return nil
	}
	// A grid is laid out in totals or for each request. Take the way in which more of it lines up.
	perRequest := linedUp(batches, true) >= linedUp(batches, false)
	for i, own := range batches {
		first, second := nearest(batches, i)
		at := 0
		for _, p := range first {
			wanted := moved(p.Coordinate, own[0].Batch, perRequest)
			for at < len(own) && own[at].Compare(wanted) < 0 {
				at++
			}
			if at == 0 || at == len(own) || own[at].Coordinate == wanted || !liesBetween(own[at-1], own[at], wanted) {
				continue
			}
			if _, found := second.Find(moved(p.Coordinate, second[0].Batch, perRequest)); found {
				holes = append(holes, wanted)
			}
		}
	}
	return holes
}

// linedUp counts, among a sample of each batch size's coordinates, those that the size before has too.
func linedUp(batches []table.Points, perRequest bool) (count int) {
	const sample = 256
	for i := 1; i < len(batches); i++ {
		own, before := batches[i], batches[i-1]
		for j := 0; j < len(own); j += 1 + len(own)/sample {
			if _, found := before.Find(moved(own[j].Coordinate, before[0].Batch, perRequest)); found {
				count++
			}
		}
	}
	return count
}

// nearest returns the two batch sizes next to batches[i]. If there is only one other, it returns that twice.
func nearest(batches []table.Points, i int) (first, second table.Points) {
	last := len(batches) - 1
	switch i {
	case 0:
		return batches[1], batches[min(2, last)]
	case last:
		return batches[max(last-2, 0)], batches[last-1]
	}
	return batches[i-1], batches[i+1]
}

// liesBetween reports whether a coordinate that sorts between two points is on one line of the grid with them.
func liesBetween(below, above table.Point, c table.Coordinate) bool {
	return below.PrefillTokens == above.PrefillTokens || (below.KVTokens == c.KVTokens && above.KVTokens == c.KVTokens)
}

// moved gives a coordinate at another batch size.
func moved(c table.Coordinate, batch uint32, perRequest bool) table.Coordinate {
	if perRequest {
		c.PrefillTokens = uint32(uint64(c.PrefillTokens) * uint64(batch) / uint64(c.Batch))
		c.KVTokens = uint32(uint64(c.KVTokens) * uint64(batch) / uint64(c.Batch))
	}
	c.Batch = batch
	return c
}
