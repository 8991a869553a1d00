package client

import (
	"context"
	"slices"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/blob"
)

// Review gives a verdict on a submission. An approval fails if there is a warning that it does not accept.
func (c *Client) Review(
	ctx context.Context, target *catalog.Submission, review events.Review, record *blob.File,
) (Receipt, error) {
	if target.ID == "" {
		return Receipt{}, catalog.NoMatch(catalog.Ref(target.SHA256.String()))
	}
	if !review.Approve {
		return c.publishAbout(ctx, events.Predicate{Review: &review}, []*catalog.Submission{target})
	}
	approval, err := c.PrepareApproval(ctx, target, review, record)
	if err != nil {
		return Receipt{}, err
	}
	if err := review.Accepts(approval.Warnings); err != nil {
		return Receipt{}, err
	}
	return c.Approve(ctx, approval)
}

// Approval is ready to be signed, once the reviewer has seen its warnings.
type Approval struct {
	// Warnings are the submission's own, and those that today's checks and policies add.
	Warnings []events.Finding

	review  events.Review
	subject events.Subject
	record  blob.File
}

// PrepareApproval checks a submission's files on this machine. The tier defaults to the record's or the sidecar's, and
// the record is drafted if it is nil.
func (c *Client) PrepareApproval(
	ctx context.Context, target *catalog.Submission, review events.Review, record *blob.File,
) (*Approval, error) {
	if target.ID == "" {
		return nil, catalog.NoMatch(catalog.Ref(target.SHA256.String()))
	}
	report, err := inspect.Recheck(ctx, c.ForInspection(), target.Subject().Digest.SHA256, c.Checkpoint().Size)
	if err != nil {
		return nil, err
	}
	defer inspect.Release(report.Files)
	if review.Admission == "" {
		review.Admission = tierOf(report, record)
	}
	if record == nil {
		drafted, err := report.DraftRecord(review.Admission)
		if err != nil {
			return nil, err
		}
		record = &blob.File{Blob: blob.FromBytes(document.Format(drafted)), Name: "the drafted record"}
	}
	if err := inspect.CheckRecord(report, *record, review.Admission); err != nil {
		return nil, err
	}
	review.Approve, review.Accepted = true, nil
	return &Approval{
		Warnings: review.Unaccepted(slices.Concat(target.Findings, report.Findings)),
		review:   review, subject: target.Subject(),
		record: blob.File{Blob: record.Blob, Name: "record.json", Role: events.RoleRecord},
	}, nil
}

func tierOf(report *admission.Report, record *blob.File) events.Tier {
	var given document.Object
	if record != nil {
		given, _ = admission.ReadObject(record.Blob) // CheckRecord names a fault in it
	}
	return report.TierOf(given)
}

// Approve signs an approval, and with it accepts each of its warnings. The archive refuses it if another has come since.
func (c *Client) Approve(ctx context.Context, approval *Approval) (Receipt, error) {
	review := approval.review
	for _, warning := range approval.Warnings {
		review.Accepted = append(review.Accepted, warning.Acceptance())
	}
	slices.Sort(review.Accepted)
	event := &events.Event{
		Predicate: events.Predicate{Review: &review},
		Subjects:  []events.Subject{approval.subject, approval.record.Subject()},
	}
	return c.Publish(ctx, event, []blob.File{approval.record})
}
