package client

import (
	"cmp"
	"context"
	"fmt"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/api"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/store"
)

// The answers in this file are the word of the server's projections. Package audit works them out independently.

// Lookup asks the catalog for a submission. The view is nil if the REF matches none.
func (c *Client) Lookup(ctx context.Context, request api.FindRequest) (*api.Found, error) {
	return api.Find.Call(ctx, c.conn, request)
}

// Find is Lookup for a submission that must exist.
func (c *Client) Find(ctx context.Context, request api.FindRequest) (*api.Found, error) {
	found, err := c.Lookup(ctx, request)
	if err == nil && found.View == nil {
		err = projections.NoMatch(request.Ref)
	}
	return found, err
}

// Show returns the submission that an event made or was about, as it is now.
func (c *Client) Show(ctx context.Context, id digest.Digest) (*projections.View, error) {
	found, err := c.Find(ctx, api.FindRequest{Ref: projections.Ref(id.String())})
	if err != nil {
		return nil, err
	}
	return found.View, nil
}

// List calls use for each selected submission, in log order and as of one moment.
func (c *Client) List(ctx context.Context, request api.ListRequest, use func(*projections.View) error) error {
	return c.eachPage(ctx, request, func(page *api.ListReply) error {
		for _, view := range page.Views {
			if err := use(view); err != nil {
				return err
			}
		}
		return nil
	})
}

// Gather counts all that a request selects, and describes the first few of them.
func (c *Client) Gather(ctx context.Context, request api.ListRequest, described int) (all api.ListReply, _ error) {
	request.Full = &described
	err := c.eachPage(ctx, request, func(page *api.ListReply) error {
		all.Views, all.Numbers, all.Current = append(all.Views, page.Views...), append(all.Numbers, page.Numbers...), all.Current+page.Current
		described -= len(page.Views)
		return nil
	})
	return all, err
}

func (c *Client) eachPage(ctx context.Context, request api.ListRequest, use func(*api.ListReply) error) error {
	decided, missing := false, ""
	for next := &request.Cursor; next != nil; {
		request.Cursor = *next
		page, err := api.List.Call(ctx, c.conn, request)
		if err == nil {
			err = use(page)
		}
		if err != nil {
			return err
		}
		next, decided, missing = page.Next, decided || page.Decided, cmp.Or(missing, page.Missing)
	}
	if missing != "" && !decided {
		// An empty result would hide the misspelling.
		return projections.FilterError(fmt.Errorf("no submission has the field %q", missing))
	}
	return nil
}

// Select returns all that List gives.
func (c *Client) Select(ctx context.Context, request api.ListRequest) (views []*projections.View, err error) {
	err = c.List(ctx, request, func(view *projections.View) error {
		views = append(views, view)
		return nil
	})
	return views, err
}

// Sources calls use for each entry of REVIEWED and WITHDRAWN.
func (c *Client) Sources(ctx context.Context, at api.Moment, use func(api.Source) error) error {
	for next := (&api.Cursor{At: at}); next != nil; {
		page, err := api.Sources.Call(ctx, c.conn, *next)
		if err != nil {
			return err
		}
		for _, source := range page.Sources {
			if source.Reviewed && !source.Redacted && digest.Of(source.RecordBytes) != source.Record {
				return wrongAnswer(projections.Ref(source.Record.String()), digest.Of(source.RecordBytes))
			}
			if err := use(source); err != nil {
				return err
			}
		}
		next = page.Next
	}
	return nil
}

// Overview sums up a search of the catalog.
func (c *Client) Overview(ctx context.Context, request api.OverviewRequest) (projections.Overview, error) {
	return value(api.Overview.Call(ctx, c.conn, request))
}

// Endings lists the newest withdrawals and supersessions.
func (c *Client) Endings(ctx context.Context) ([]projections.Ending, error) {
	return value(api.Endings.Call(ctx, c.conn, api.None{}))
}

// Members lists the members by name.
func (c *Client) Members(ctx context.Context) ([]ledger.Member, error) {
	return value(api.Members.Call(ctx, c.conn, api.None{}))
}

// SizeAt returns the number of events that the log had at a moment.
func (c *Client) SizeAt(ctx context.Context, at api.Moment) (int64, error) {
	return value(api.SizeAt.Call(ctx, c.conn, at))
}

// Claims describes every submission of a table, oldest first.
func (c *Client) Claims(ctx context.Context, table digest.Digest) ([]*projections.View, error) {
	return value(api.Claims.Call(ctx, c.conn, table))
}

func value[T any](reply *T, err error) (none T, _ error) {
	if err != nil {
		return none, err
	}
	return *reply, nil
}

// FindMember returns a member in the form that SetMember takes. It ignores letter case.
func (c *Client) FindMember(ctx context.Context, name string) (events.Member, bool, error) {
	members, err := c.Members(ctx)
	for _, m := range members {
		if ledger.SameName(m.Name, name) {
			return m.Restated(), true, nil
		}
	}
	return events.Member{}, false, err
}

// Rebuild has the archive throw away its projections and fold the log again.
func (c *Client) Rebuild(ctx context.Context) (store.Checkpoint, error) {
	if _, err := api.Rebuild.Call(ctx, c.conn, api.None{}); err != nil {
		return store.Checkpoint{}, err
	}
	return c.Refresh(ctx)
}
