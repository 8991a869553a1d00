package audit

import (
	"context"

	"example.com/fpm/client"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
)

// Seen is an event, with the submissions that it made or changed as they stood just after it.
type Seen struct {
	Description
	Submissions []*catalog.Submission `json:"submissions"`
}

// Since verifies the log, and shows each event from an index on that passes the filter, which may be nil.
// It returns the index to go on from. A negative one means the log's end.
// From a public tree that is behind it shows what there is, and then returns client.ErrBehind.
func Since(ctx context.Context, c *client.Client, from int64, filter *projections.Filter, show func(Seen) error,
) (next int64, _ error) {
	return c.Since(ctx, from, filter, func(change client.Change) error {
		seen := Seen{Description: Describe(change.Logged)}
		for _, submission := range change.Submissions {
			seen.Submissions = append(seen.Submissions, submission.Submission)
		}
		return show(seen)
	})
}
