package client

import (
	"context"

	"example.com/fpm/events"
	"example.com/fpm/internal/api"
	"example.com/fpm/internal/fault"
	"example.com/fpm/projections"
)

// DefaultBan is the strongest ban that this client's member may set on all of the targets.
func (c *Client) DefaultBan(targets []*projections.View) (events.Ban, error) {
	unreviewed := 0
	for _, target := range targets {
		if target.Admission == "" {
			unreviewed++
		}
	}
	switch {
	case c.Member.Has(events.Reviewer) || unreviewed == 0:
		return events.BanMeasurements, nil
	case unreviewed == len(targets):
		return events.BanNone, nil
	}
	return "", fault.Refused.Errorf("some of these submissions are reviewed and some are not, and a lab can ban only the reviewed ones").
		Hintf("withdraw the two groups apart, or choose --ban none for all")
}

// Withdraw ends the targets in one event.
func (c *Client) Withdraw(ctx context.Context, targets []*projections.View, withdraw events.Withdraw) (Receipt, error) {
	return c.publishAbout(ctx, events.Predicate{Withdraw: &withdraw}, targets)
}

// Recall withdraws all that a search has gathered in one event, by their ids if it has described them all.
func (c *Client) Recall(ctx context.Context, all api.ListReply, withdraw events.Withdraw) (Receipt, error) {
	if len(all.Numbers) <= len(all.Views) {
		return c.Withdraw(ctx, all.Views, withdraw)
	}
	if withdraw.Selection = events.Select(all.Numbers); len(withdraw.Selection) > events.MaxSize*7/10 {
		return Receipt{}, fault.Refused.Errorf("that is %d submissions, more than one event can name", len(all.Numbers)).Hintf("take them in parts, with number <= N in --where")
	}

	return c.Publish(ctx, &events.Event{Predicate: events.Predicate{Withdraw: &withdraw}, Subjects: withdraw.Selection.Subjects()}, nil)
}
