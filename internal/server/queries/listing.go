package queries

import (
	"cmp"
	"time"

	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
)

// pageTime is how long a page of a listing takes to fill, at most, so that a client sees its first results early.
const pageTime = 50 * time.Millisecond

// page ends a part of a listing when it has enough bytes, or its time is up.
type page struct {
	start          time.Time
	size           int64
	filled, visits int
}

// next returns nil while there is room after a submission.
func (p *page) next(after ledger.Number) *catalog.Cursor {
	const visitsPerLook = 64 // at the clock
	p.visits++
	if p.filled > wire.PageSize || (p.visits%visitsPerLook == 0 && time.Since(p.start) > pageTime) {
		return &catalog.Cursor{At: catalog.Moment{Size: &p.size}, After: after}
	}
	return nil
}

// List returns a page of the submissions that match a query.
func (q *Queries) List(b *Budget, r catalog.Query) (*catalog.Page, error) {
	filter, err := compileFilter(b, r.Where)
	if err != nil {
		return nil, err
	}
	search := filter.Narrow(r.Statuses)
	search.Waiting = r.Awaiting != ""
	return queryWithin(q, b, func(tx *kv.Tx, state *projections.State, reply *catalog.Page) error {
		size, err := sizeAt(tx, state, r.At)
		if err != nil {
			return err
		}
		filter.Resume(r.Spent)
		reviewer, _ := state.Member(r.Awaiting)
		p := page{start: time.Now(), size: size}
		for hit := range state.Search(search, r.After, size) {
			matches, missing, err := filter.Confirms(state, hit.Number, size)
			if err != nil {
				return err
			}
			reply.Decided = reply.Decided || missing == ""
			reply.Missing = cmp.Or(reply.Missing, missing)
			if matches && (!search.Waiting || ledger.Awaits(state, state.Submission(hit.Number), reviewer)) {
				submission, _ := state.SubmissionAt(hit.Number, size)
				view := state.View(submission, size)
				reply.Views = append(reply.Views, view)
				p.filled += view.Weight()
			}
			reply.Next = p.next(hit.Number)
			if reply.Next != nil {
				reply.Next.Spent = filter.Spent()
				break
			}
		}
		return nil
	})
}

// compileFilter gives nil, which matches everything, for an empty source.
func compileFilter(b *Budget, source string) (*projections.Filter, error) {
	if source == "" {
		return nil, nil
	}
	// Compiling cannot pause, so a long expression waits for its core first.
	const quickToCompile = 1 << 10
	defer b.releaseCore()
	if len(source) > quickToCompile {
		if err := b.takeTurn(); err != nil {
			return nil, err
		}
	}
	filter, err := projections.NewFilter(source)
	filter.While(b.proceed)
	return filter, err
}

// sourceWeight is about how many bytes a source takes in a reply, without its reason.
const sourceWeight = 512

// sourcesPage is a page of sources, with the number of each.
type sourcesPage struct {
	wire.SourcesReply
	numbers []ledger.Number
	size    int64
}

// Sources returns a page of the submissions as a dataset lists them, with their review records.
func (q *Queries) Sources(b *Budget, cursor catalog.Cursor) (*wire.SourcesReply, error) {
	found, err := queryWithin(q, b, func(tx *kv.Tx, state *projections.State, found *sourcesPage) (err error) {
		found.size, err = sizeAt(tx, state, cursor.At)
		if err != nil {
			return err
		}
		p := page{start: time.Now(), size: found.size}
		n, last := max(cursor.After, 0), state.MadeBy(found.size)
		for n < last && found.Next == nil {
			n++
			submission, _ := state.SubmissionAt(n, found.size)
			if source, listed := state.SourceOf(submission, found.size); listed {
				found.Sources = append(found.Sources, wire.Source{Source: source})
				found.numbers = append(found.numbers, n)
				p.filled += sourceWeight + len(source.Reason)
			}
			found.Next = p.next(n)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &found.SourcesReply, q.addRecords(b, found)
}

// addRecords reads the review records, and ends the page early if they fill it.
func (q *Queries) addRecords(b *Budget, found *sourcesPage) error {
	filled := 0
	for i := range found.Sources {
		source := &found.Sources[i]
		if !source.Reviewed || source.Redacted {
			continue
		}
		if err := b.unwanted(); err != nil {
			return err
		}
		record, err := q.log.Object(q.ctx, source.Record)
		if err != nil {
			return err
		}
		source.RecordBytes, err = record.Bytes(inspect.MaxRecord)
		if err != nil {
			return err
		}
		filled += len(source.RecordBytes)
		if filled > wire.PageSize {
			found.Sources = found.Sources[:i+1]
			found.Next = &catalog.Cursor{At: catalog.Moment{Size: &found.size}, After: found.numbers[i]}
			break
		}
	}
	return nil
}

// Overview sums up the submissions that match a search.
func (q *Queries) Overview(b *Budget, r wire.OverviewRequest) (*projections.Overview, error) {
	return queryWithin(q, b, func(tx *kv.Tx, state *projections.State, o *projections.Overview) error {
		size, err := sizeAt(tx, state, r.At)
		if err != nil {
			return err
		}
		until, err := sizeAt(tx, state, r.Until)
		if err != nil {
			return err
		}
		window := projections.Window{Last: state.MadeBy(until), Before: r.Before}
		if r.Since != nil {
			since, err := sizeAt(tx, state, *r.Since)
			if err != nil {
				return err
			}
			window.After = state.MadeBy(since)
		}
		*o = state.Overview(r.Search, window, size)
		return nil
	})
}

// Endings lists what has been withdrawn or superseded.
func (q *Queries) Endings(b *Budget, _ wire.None) (*[]projections.Ending, error) {
	return queryWithin(q, b, func(_ *kv.Tx, state *projections.State, list *[]projections.Ending) error {
		*list = state.Endings()
		return nil
	})
}
