package client

import (
	"context"
	"fmt"
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/blob"
)

// Holders lists the submissions that have a file, among their own or as a review record.
func (k Catalog) Holders(ctx context.Context, file digest.Digest) ([]*catalog.Submission, error) {
	return k.Select(ctx, catalog.Query{
		Where: fmt.Sprintf(`files.exists(f, f.sha256 == "%s") || reviews.exists(r, r.?record.orValue("") == "%[1]s")`, file),
	})
}

// Redact has the bytes of files erased, and returns once they are. A table leaves its trace in the log.
func (a Admin) Redact(ctx context.Context, files []digest.Digest, reason string) (Receipt, error) {
	event := &events.Event{Predicate: events.Predicate{Redact: &events.Redact{Reason: reason}}}
	for _, file := range files {
		event.Subjects = append(event.Subjects, events.About(events.AboutFile, file))
	}
	return a.client.publishRedaction(ctx, event)
}

// publishRedaction makes the traces anew from the tables, so that every admin who signs the act has checked them.
func (c *Client) publishRedaction(ctx context.Context, event *events.Event) (Receipt, error) {
	var traces []blob.File
	for _, erased := range event.Erased() {
		file, err := c.traceFile(ctx, erased.Digest.SHA256)
		if err != nil {
			return Receipt{}, err
		}
		if file != nil {
			traces = append(traces, *file)
		}
	}
	event.Subjects = slices.Concat(event.Erased(), blob.Subjects(traces))
	receipt, err := c.Publish(ctx, event, traces)
	if err != nil || receipt.Lacks > 0 {
		return receipt, err
	}
	return receipt, c.erase(ctx)
}

// traceFile returns nil for a file that leaves no trace.
func (c *Client) traceFile(ctx context.Context, file digest.Digest) (*blob.File, error) {
	claims, err := c.Replayed.Claims(ctx, file)
	if err != nil {
		return nil, err
	}
	for _, claim := range claims {
		if claim.ID != "" && admission.KindOf(claim.Kind).HasRows() {
			return inspect.TraceFile(ctx, c.ForInspection(), claim.Subject().Digest.SHA256, file)
		}
	}
	return nil, nil
}
