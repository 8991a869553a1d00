package service

import (
	"cmp"
	"time"

	"example.com/fpm/internal/api"
	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/door"
	"example.com/fpm/internal/kv"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
)

// pageTime is how long one page of a listing may keep the writer waiting.
const pageTime = 20 * time.Millisecond

// page ends a part of a listing when it has enough bytes, or its time is up.
type page struct {
	start          time.Time
	size           int64
	filled, visits int
}

// next returns nil while there is room after a submission.
func (p *page) next(after ledger.Number) *api.Cursor {
	if p.visits++; p.filled > api.PageSize || (p.visits%64 == 0 && time.Since(p.start) > pageTime) {
		return &api.Cursor{At: api.Moment{Size: &p.size}, After: after}
	}
	return nil
}

func (s *Service) list(r api.ListRequest) (_ *api.ListReply, err error) {
	var filter *projections.Filter
	if r.Where != "" {
		if filter, err = projections.NewFilter(r.Where); err != nil {
			return nil, err
		}
	}
	search := filter.Narrow(r.Statuses)
	search.Waiting = r.Awaiting != ""
	return query(s, func(tx *kv.Tx, state *projections.State, reply *api.ListReply) error {
		size, err := sizeAt(tx, state, r.At)
		if err != nil {
			return err
		}
		reviewer, _ := state.Member(r.Awaiting)
		p := page{start: time.Now(), size: size}
		for hit := range state.Search(search, max(r.After, 0), size) {
			matches, missing, err := filter.Confirms(state, hit.Number, size)
			if err != nil {
				return err
			}
			reply.Decided, reply.Missing = reply.Decided || missing == "", cmp.Or(reply.Missing, missing)
			if matches && (!search.Waiting || ledger.Awaits(state, state.Submission(hit.Number), reviewer)) {
				p.filled += add(reply, state, hit, size, r.Full)
			}
			if reply.Next = p.next(hit.Number); reply.Next != nil {
				break
			}
		}
		return nil
	})
}

// add puts a match into a reply, and returns roughly the bytes that this takes.
func add(reply *api.ListReply, state *projections.State, hit projections.Hit, size int64, full *int) int {
	if full != nil {
		if reply.Numbers = append(reply.Numbers, hit.Number); hit.Current {
			reply.Current++
		}
		if len(reply.Views) >= *full {
			return 5
		}
	}
	submission, _ := state.SubmissionAt(hit.Number, size)
	reply.Views = append(reply.Views, state.View(submission, size))
	return reply.Views[len(reply.Views)-1].Weight()
}

func (s *Service) sources(cursor api.Cursor) (*api.SourcesReply, error) {
	var numbers []ledger.Number
	reply, err := query(s, func(tx *kv.Tx, state *projections.State, reply *api.SourcesReply) (err error) {
		numbers = nil
		size, err := sizeAt(tx, state, cursor.At)
		cursor.At = api.Moment{Size: &size}
		p := page{start: time.Now(), size: size}
		for n, last := max(cursor.After, 0), state.MadeBy(size); err == nil && n < last && reply.Next == nil; reply.Next = p.next(n) {
			n++
			submission, _ := state.SubmissionAt(n, size)
			if source, listed := state.SourceOf(submission, size); listed {
				reply.Sources, numbers = append(reply.Sources, api.Source{Source: source}), append(numbers, n)
				p.filled += 512 + len(source.Reason)
			}
		}
		return err
	})
	for i, filled := 0, 0; err == nil && i < len(reply.Sources); i++ {
		if source := &reply.Sources[i]; source.Reviewed && !source.Redacted {
			var record *blob.Blob
			if record, err = s.Object(s.ctx, source.Record); err == nil {
				source.RecordBytes, err = record.Bytes(door.MaxRecord)
			}
			if filled += len(source.RecordBytes); filled > api.PageSize {
				reply.Sources, reply.Next = reply.Sources[:i+1], &api.Cursor{At: cursor.At, After: numbers[i]}
			}
		}
	}
	return reply, err
}

func (s *Service) overview(r api.OverviewRequest) (*projections.Overview, error) {
	return query(s, func(tx *kv.Tx, state *projections.State, o *projections.Overview) error {
		size, err := sizeAt(tx, state, r.At)
		until, untilErr := sizeAt(tx, state, r.Until)
		window := projections.Window{Last: state.MadeBy(until), Before: r.Before}
		if err = cmp.Or(err, untilErr); err == nil && r.Since != nil {
			var since int64
			since, err = sizeAt(tx, state, *r.Since)
			window.After = state.MadeBy(since)
		}
		if err == nil {
			*o = state.Overview(r.Search, window, size)
		}
		return err
	})
}

func (s *Service) endings(api.None) (*[]projections.Ending, error) {
	return query(s, func(_ *kv.Tx, state *projections.State, list *[]projections.Ending) error {
		*list = state.Endings()
		return nil
	})
}
