package client

import (
	"context"
	"errors"
	"iter"
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
)

// List is short for Catalog.List, so what it gives is the server's word. Verify does not need that word.
func (c *Client) List(ctx context.Context, query catalog.Query) iter.Seq2[*catalog.Submission, error] {
	return c.Catalog.List(ctx, query)
}

var errStopped = errors.New("the caller wants no more")

// List gives each selected submission, in log order and as of one moment. It asks for a page at a time, and an error
// is the last thing that it gives.
func (k Catalog) List(ctx context.Context, query catalog.Query) iter.Seq2[*catalog.Submission, error] {
	return func(yield func(*catalog.Submission, error) bool) {
		err := k.client.each(ctx, query, func(submission *catalog.Submission) error {
			if !yield(submission, nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

// each calls use for each submission that List would give.
func (c *Client) each(ctx context.Context, request catalog.Query, use func(*catalog.Submission) error) error {
	var whole catalog.Page
	last := request.After
	err := c.eachPage(ctx, request.Cursor, func(cursor catalog.Cursor) (*catalog.Cursor, error) {
		request.Cursor = cursor
		page, err := wire.List.Call(ctx, c.conn, request)
		if err != nil {
			return nil, err
		}
		noteMissing(&whole, page.Decided, page.Missing)
		for _, view := range page.Views {
			wanted := len(request.Statuses) == 0 || slices.Contains(request.Statuses, view.Status)
			if view.Number <= last || !wanted {
				return nil, lie("it lists %s out of order, or though it was not asked for", view.Subject().Digest.SHA256.Short())
			}
			last = view.Number
			if err := use(view); err != nil {
				return nil, err
			}
		}
		return page.Next, nil
	})
	if err != nil {
		return err
	}
	return misspelt(whole)
}

// eachPage follows the cursors of a listing, and refuses those that would never end.
func (c *Client) eachPage(
	ctx context.Context, cursor catalog.Cursor, fetch func(catalog.Cursor) (next *catalog.Cursor, _ error),
) error {
	for pages := int64(1); ; pages++ {
		next, err := fetch(cursor)
		if err != nil || next == nil {
			return err
		}
		keepsMoment := next.At.Size != nil && (cursor.At.Size == nil || *cursor.At.Size == *next.At.Size)
		if !keepsMoment || next.After <= cursor.After {
			return lie("the pages of its listing do not follow one another")
		}
		size := *next.At.Size
		if err := c.checkSize(ctx, size); err != nil {
			return err
		}
		// Each page moves on by a submission. Only a withdrawal of bare digests makes several, and they fill no page.
		if pages > size+events.MaxSubjects {
			return lie("its listing has more pages than a log of %d events can fill", size)
		}
		cursor = *next
	}
}

// checkSize refuses a size that the log has never had.
func (c *Client) checkSize(ctx context.Context, size int64) error {
	if size > c.Checkpoint().Size {
		if _, err := c.Refresh(ctx); err != nil {
			return err
		}
	}
	if newest := c.Checkpoint().Size; size < 0 || size > newest {
		return lie("it speaks of a log of %d events, and its checkpoint has %d", size, newest)
	}
	return nil
}

// Select returns all that List gives.
func (k Catalog) Select(ctx context.Context, request catalog.Query) (views []*catalog.Submission, err error) {
	err = k.client.each(ctx, request, func(view *catalog.Submission) error {
		views = append(views, view)
		return nil
	})
	return views, err
}

// Source is an entry of REVIEWED or WITHDRAWN, with the bytes of its review record.
type Source struct {
	projections.Source
	RecordBytes []byte
}

// Sources calls use for each entry of REVIEWED and WITHDRAWN.
func (k Catalog) Sources(ctx context.Context, at catalog.Moment, use func(Source) error) error {
	return k.client.eachPage(ctx, catalog.Cursor{At: at}, func(cursor catalog.Cursor) (*catalog.Cursor, error) {
		page, err := wire.Sources.Call(ctx, k.client.conn, cursor)
		if err != nil {
			return nil, err
		}
		for _, source := range page.Sources {
			if source.Reviewed && !source.Redacted && digest.Of(source.RecordBytes) != source.Record {
				return nil, wrongAnswer(catalog.Ref(source.Record.String()), digest.Of(source.RecordBytes))
			}
			if err := use(Source(source)); err != nil {
				return nil, err
			}
		}
		return page.Next, nil
	})
}

// OverviewRequest selects from the catalog. Since and Until bound the time of submission.
type OverviewRequest struct {
	projections.Search
	At, Until catalog.Moment
	Since     *catalog.Moment
	Before    ledger.Number
}

// Overview sums up a search of the catalog.
func (k Catalog) Overview(ctx context.Context, request OverviewRequest) (projections.Overview, error) {
	return value(wire.Overview.Call(ctx, k.client.conn, wire.OverviewRequest(request)))
}

// Endings lists the newest withdrawals and supersessions.
func (k Catalog) Endings(ctx context.Context) ([]projections.Ending, error) {
	return value(wire.Endings.Call(ctx, k.client.conn, wire.None{}))
}

// Members lists the members by name.
func (k Catalog) Members(ctx context.Context) ([]ledger.Member, error) {
	return value(wire.Members.Call(ctx, k.client.conn, wire.None{}))
}

// SizeAt returns the number of events that the log had at a moment.
func (k Catalog) SizeAt(ctx context.Context, at catalog.Moment) (int64, error) {
	seen := k.client.Checkpoint().Size
	size, err := value(wire.SizeAt.Call(ctx, k.client.conn, at))
	if err != nil {
		return 0, err
	}
	if at.Size != nil && size != *at.Size {
		return 0, lie("asked for the log at %d events, it gave the one at %d", *at.Size, size)
	}
	if at == (catalog.Moment{}) && size < seen {
		return 0, lie("it says that the log has %d events, and its checkpoint has %d", size, seen)
	}
	return size, k.client.checkSize(ctx, size)
}

func value[T any](reply *T, err error) (none T, _ error) {
	if err != nil {
		return none, err
	}
	return *reply, nil
}

// Governance is the archive's settings, and the admins' acts that wait for votes.
type Governance struct {
	Archive   ledger.Archive
	Motions   []ledger.Motion
	Suspended []int64 // the indexes of the events that wait to be confirmed
}

// Governance returns the archive's settings and the acts that wait for votes.
func (k Catalog) Governance(ctx context.Context) (*Governance, error) {
	reply, err := wire.Governance.Call(ctx, k.client.conn, wire.None{})
	return (*Governance)(reply), err
}

// MayImport refuses early what the ledger would refuse half way.
func (k Catalog) MayImport(ctx context.Context) error {
	if k.client.Member.Name == "" {
		return k.client.Unknown()
	}
	governance, err := k.Governance(ctx)
	if err != nil {
		return err
	}
	return ledger.MayImport(governance.Archive, k.client.Member)
}
