package client

import (
	"context"
	"fmt"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/api"
	"example.com/fpm/projections"
)

// Holders lists the submissions that have a file, among their own or as a review record.
func (c *Client) Holders(ctx context.Context, file digest.Digest) ([]*projections.View, error) {
	return c.Select(ctx, api.ListRequest{
		Where: fmt.Sprintf(`files.exists(f, f.sha256 == "%s") || reviews.exists(r, r.?record.orValue("") == "%[1]s")`, file),
	})
}

// Redact has the bytes of files erased, and returns once they are.
func (c *Client) Redact(ctx context.Context, files []digest.Digest, reason string) (Receipt, error) {
	event := &events.Event{Predicate: events.Predicate{Redact: &events.Redact{Reason: reason}}}
	for _, file := range files {
		event.Subjects = append(event.Subjects, events.About(events.AboutFile, file))
	}
	receipt, err := c.Publish(ctx, event, nil)
	if err == nil {
		err = c.erase(ctx)
	}
	return receipt, err
}
