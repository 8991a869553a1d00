package copies

import (
	"slices"

	"example.com/fpm/internal/formats/trace"
	"example.com/fpm/internal/kv"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
)

func (c *search) pair(live, target ledger.Number) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, reported := c.found[live]; !reported && !slices.Contains(c.pairs[live], target) {
		c.pairs[live] = append(c.pairs[live], target)
	}
}

// findPairs pairs each live table with the targets that its sample resembles.
func (c *search) findPairs(live, damaged []ledger.Number) error {
	for _, n := range damaged {
		for _, target := range c.targets[:min(len(c.targets), fewTargets)] {
			if has(live, n) {
				c.pair(n, target)
			}
		}
	}
	toRead := c.targets
	if len(c.targets) > fewTargets {
		var err error
		toRead, err = c.pairBySamples(live)
		if err != nil {
			return err
		}
	}
	for _, n := range toRead {
		if err := c.pairInFull(n, live); err != nil {
			return err
		}
	}
	return nil
}

// pairInFull reads one target, and goes through the samples of the live tables.
func (c *search) pairInFull(n ledger.Number, live []ledger.Number) error {
	target, m, err := c.readTarget(c.index.workers.Context(), n)
	if err != nil {
		return err
	}
	if len(c.targets) <= fewTargets && m.Sketch == nil {
		c.samples[n] = slices.Clone(m.Trace.Sample(projections.BannedSampleRows))
	}
	if m.Trace == nil && m.Sketch == nil { // a run, or a bare digest
		return nil
	}
	if m.Trace == nil || len(live)*len(c.targets) > maxComparisons {
		var proposed []ledger.Number
		err := c.index.projections.View(func(_ *kv.Tx, state *projections.State) error {
			proposed = append(state.Candidates(m.Trace), state.WithSketchHashes(m.Sketch)...)
			return nil
		})
		if err != nil {
			return err
		}
		live = slices.DeleteFunc(proposed, func(other ledger.Number) bool { return !has(live, other) })
	}
	return c.eachInView(live, tablesPerRound, func(state *projections.State, other ledger.Number) {
		if m.Trace == nil { // the index has matched its sketch
			c.pair(other, n)
			return
		}
		if state.HasSample(other) && state.Resembles(m.Trace, target.Submission.Rows, state.Submission(other)) {
			c.pair(other, n)
		}
	})
}

// pairBySamples opens no file. It goes through the targets or the live tables, whichever are fewer, and returns the
// targets that have no sample.
func (c *search) pairBySamples(live []ledger.Number) (unsampled []ledger.Number, _ error) {
	err := c.eachInView(c.targets, tablesPerRound, func(state *projections.State, n ledger.Number) {
		if !state.HasSample(n) {
			c.mu.Lock()
			defer c.mu.Unlock()
			unsampled = append(unsampled, n)
		}
	})
	if err != nil {
		return nil, err
	}
	fewer, more, pair := live, c.targets, c.pair
	if len(c.targets) < len(live) {
		fewer, more = c.targets, live
		pair = func(target, other ledger.Number) { c.pair(other, target) }
	}
	// All pairs are compared only where one table's share of that is short enough for one view.
	const maxPairsPerView = 16 * tablesPerRound
	isSmall := len(more) <= maxPairsPerView && len(fewer)*len(more) <= maxComparisons
	return unsampled, c.eachInView(fewer, 1, func(state *projections.State, n ledger.Number) {
		for _, other := range resembling(state, n, more, isSmall) {
			pair(n, other)
		}
	})
}

// resembling lists those among some tables whose samples resemble that of one: of all, or of what the index proposes.
func resembling(state *projections.State, n ledger.Number, among []ledger.Number, all bool) (similar []ledger.Number) {
	sample, rows := state.Sample(n), state.Submission(n).Rows
	candidates := among
	if !all {
		candidates = state.Candidates(sample)
	}
	for _, other := range candidates {
		if has(among, other) && state.Resembles(sample, rows, state.Submission(other)) {
			similar = append(similar, other)
		}
	}
	return similar
}

// isCurrent reports whether nothing that has become live since the last run can be a copy. It opens no file.
func (c *search) isCurrent(state *projections.State) bool {
	if len(c.targets) == 0 {
		return true
	}
	read, _ := state.TablesRead()
	for _, n := range c.unexamined(state) {
		other := state.Submission(n)
		switch {
		case other.Source != 0 || (hasRows(other) && !state.HasSample(n) && n > read):
			return false
		case len(c.targets) > fewTargets && len(resembling(state, n, c.targets, false)) > 0:
			return false
		case len(c.targets) > fewTargets:
			continue
		}
		for _, target := range c.targets {
			sample, isRead := c.samples[target]
			if !isRead || trace.Resembles(sample, state.Sample(n), false) {
				return false
			}
		}
	}
	return true
}
