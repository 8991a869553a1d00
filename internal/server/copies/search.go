package copies

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/trace"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/parallel"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
)

const (
	// Up to fewTargets are read in full, and more are first compared by their samples.
	fewTargets = 64
	// Up to maxComparisons, each target is compared with each live table. Beyond that the index proposes the pairs.
	maxComparisons = 1_000_000
	// A search runs up to maxRuns times, until no more than fewEvents have been logged during the last.
	maxRuns, fewEvents = 5, 16
	// maxListedCopies keeps a list of copies within one reply.
	maxListedCopies = 2000
	// outside is the number of a target that is not in the archive.
	outside ledger.Number = 0
)

// search finds the live submissions that a ban would hit. Each run goes on from where the last one ended.
type search struct {
	index   *Index
	ban     events.Ban
	badRows events.RowList
	targets []ledger.Number // ascending
	// outsider is the table to be banned, if the archive does not have it.
	outsider *wire.Sharer
	// unwanted gives a reason to stop.
	unwanted func() error

	size     int64                  // of the log at the last run
	examined map[ledger.Number]bool // by an earlier run, or named by the withdrawal

	mu      sync.Mutex                        // guards the fields below during a run; no lock is taken under it
	samples map[ledger.Number]trace.Trace     // of the targets, if they are few
	pairs   map[ledger.Number][]ledger.Number // the targets that each live table has to be compared with
	found   map[ledger.Number]wire.Copy
	isPlain bool // one of those found is plain from the log, so the ledger refuses too
}

func (x *Index) newSearch(targets []ledger.Number, ban events.Ban, badRows events.RowList) *search {
	return &search{
		index:    x,
		ban:      ban,
		badRows:  badRows,
		targets:  slices.Sorted(slices.Values(targets)),
		unwanted: x.workers.Stopped,
		examined: map[ledger.Number]bool{},
		samples:  map[ledger.Number]trace.Trace{},
		found:    map[ledger.Number]wire.Copy{},
	}
}

// searchOutside is newSearch for a table that comes with its ban.
func (x *Index) searchOutside(t trace.Trace) *search {
	c := x.newSearch([]ledger.Number{outside}, events.BanMeasurements, nil)
	c.outsider = &wire.Sharer{Submission: ledger.Submission{Rows: int64(len(t))}, Whole: t}
	return c
}

func has(ascending []ledger.Number, n ledger.Number) bool {
	_, found := slices.BinarySearch(ascending, n)
	return found
}

// unexamined lists the live submissions that no run has seen.
func (c *search) unexamined(state *projections.State) []ledger.Number {
	isKnown := func(n ledger.Number) bool { return c.examined[n] || has(c.targets, n) }
	return slices.DeleteFunc(state.LiveSince(c.size), isKnown)
}

// runToEnd runs again after a long run, so that little is left for the sequencer to look at.
func (c *search) runToEnd() error {
	for range maxRuns {
		if err := c.run(); err != nil || len(c.found) > 0 {
			return err
		}
		var since int64
		err := c.index.projections.View(func(_ *kv.Tx, state *projections.State) error {
			since = state.Tree.Size() - c.size
			return nil
		})
		if err != nil || since <= fewEvents {
			return err
		}
	}
	return nil
}

// run examines what has become live since the last run.
func (c *search) run() error {
	if len(c.targets) == 0 {
		return nil
	}
	var live, damaged []ledger.Number
	err := c.index.projections.View(func(_ *kv.Tx, state *projections.State) error {
		live = c.unexamined(state)
		c.size = state.Tree.Size()
		return nil
	})
	if err != nil || len(live) == 0 {
		return err
	}
	c.pairs = map[ledger.Number][]ledger.Number{}
	descendants, err := c.followLog(live)
	if err != nil || c.ban != events.BanMeasurements {
		return err
	}
	if err := c.index.readTables(); err != nil {
		return err
	}
	err = c.index.projections.View(func(_ *kv.Tx, state *projections.State) error {
		_, damaged = state.TablesRead()
		return nil
	})
	if err != nil {
		return err
	}
	if err := c.findPairs(live, damaged); err != nil {
		return err
	}
	suspects := slices.Collect(maps.Keys(c.pairs))
	err = parallel.Each(c.index.workers.Context(), len(suspects), nil, func(ctx context.Context, i int) error {
		return c.confirm(ctx, suspects[i], descendants[suspects[i]])
	})
	for _, n := range live {
		c.examined[n] = true
	}
	return err
}

// eachInView visits submissions a few at a time, on every core.
func (c *search) eachInView(
	numbers []ledger.Number, perView int, visit func(*projections.State, ledger.Number),
) error {
	pages := slices.Collect(slices.Chunk(numbers, perView))
	return parallel.Each(c.index.workers.Context(), len(pages), nil, func(_ context.Context, i int) error {
		if err := c.unwanted(); err != nil {
			return err
		}
		return c.index.projections.View(func(_ *kv.Tx, state *projections.State) error {
			for _, n := range pages[i] {
				visit(state, n)
			}
			return nil
		})
	})
}

func (c *search) report(copied, of ledger.Submission, why string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, reported := c.found[copied.Number]; !reported {
		c.found[copied.Number] = wire.Copy{
			ID: copied.ID, Number: copied.Number, Table: copied.Table, Submitter: copied.Submitter,
			Status: copied.Standing.Status, Of: of.ID, Why: why,
		}
	}
}

// followLog reports the copies that the log itself shows. A descendant of a table with bad rows may lack them all,
// so it is only paired with that table, and returned.
func (c *search) followLog(live []ledger.Number) (descendants map[ledger.Number]bool, _ error) {
	descendants = map[ledger.Number]bool{}
	if c.outsider != nil {
		return descendants, nil
	}
	err := c.eachInView(c.targets, tablesPerRound, func(state *projections.State, n ledger.Number) {
		target := state.Submission(n)
		reportLive := func(numbers []ledger.Number, why string) {
			for _, other := range numbers {
				if has(live, other) {
					c.report(state.Submission(other), target, why)
				}
			}
		}
		reportLive(state.WithTable(target.Table), "it is another claim on the same table")
		if c.ban != events.BanMeasurements || target.IsBare() {
			return
		}
		reportLive(state.WithMeasurements(target.Fingerprint), "it has the same measurements")
		for _, child := range c.descendantsOf(state, n) {
			switch {
			case !has(live, child):
			case len(c.badRows) == 0:
				c.report(state.Submission(child), target, describeDescent(state, child, n))
			default: // there is one target, so this is the only goroutine
				descendants[child] = true
				c.pair(child, n)
			}
		}
	})
	c.isPlain = len(c.found) > 0
	return descendants, err
}

// descendantsOf lists what declares a submission as its source, in any number of steps. It stops at other targets.
func (c *search) descendantsOf(state *projections.State, n ledger.Number) []ledger.Number {
	all := state.Dependants(n)
	for i := 0; i < len(all); i++ {
		if !has(c.targets, all[i]) {
			all = append(all, state.Dependants(all[i])...)
		}
	}
	return all
}

func describeDescent(state *projections.State, n, target ledger.Number) string {
	child := state.Submission(n)
	if child.Source == target {
		return fmt.Sprintf("it declares that table as its source (%s)", child.Relation)
	}
	parent := state.Submission(child.Source)
	return fmt.Sprintf("it comes from that table by way of %s (%s)", &parent, child.Relation)
}

func (c *search) reply() *wire.CopiesReply {
	reply := &wire.CopiesReply{More: max(len(c.found)-maxListedCopies, 0)}
	for _, n := range slices.Sorted(maps.Keys(c.found))[:len(c.found)-reply.More] {
		reply.Copies = append(reply.Copies, c.found[n])
	}
	return reply
}

// refusal names every copy that has been found, or is nil.
func (c *search) refusal() error {
	err := c.reply().Err()
	if err != nil && c.outsider != nil {
		return fault.From(err, fault.Refused).Hintf("%s", wire.WithdrawFirst)
	}
	return err
}

// DryRun lists the live copies that a ban would hit. It stops as soon as unwanted gives a reason.
func (x *Index) DryRun(request wire.CopiesRequest, unwanted func() error) (*wire.CopiesReply, error) {
	search, err := x.searchFor(request)
	if err != nil {
		return nil, err
	}
	search.unwanted = unwanted
	if err := search.run(); err != nil {
		return nil, err
	}
	return search.reply(), nil
}

func (x *Index) searchFor(request wire.CopiesRequest) (*search, error) {
	if request.Outside != nil {
		sample, err := parseSample(*request.Outside)
		if err != nil {
			return nil, err
		}
		search := x.searchOutside(sample)
		search.outsider.Submission.Rows = request.Outside.Rows
		return search, nil
	}
	archive, err := x.projections.Archive()
	if err != nil {
		return nil, err
	}
	targets := selected(request.Targets, archive.Submissions)
	if len(request.BadRows) > 0 && len(targets) != 1 {
		return nil, fault.Refused.Errorf("bad rows are those of one submission").Hintf("name one")
	}
	return x.newSearch(targets, request.Ban, request.BadRows), nil
}

// selected leaves out the numbers that the archive has not reached, which the ledger refuses.
func selected(selection events.Selection, last ledger.Number) (numbers []ledger.Number) {
	for _, n := range selection.Numbers() {
		if ledger.Number(n) <= last {
			numbers = append(numbers, ledger.Number(n))
		}
	}
	return numbers
}
