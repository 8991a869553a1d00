package client

import (
	"cmp"
	"context"
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/api"
	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/document"
	"example.com/fpm/internal/door"
	"example.com/fpm/internal/fault"
	"example.com/fpm/policy/admission"
	"example.com/fpm/projections"
)

// Target resolves a REF that an event is about to name. A full digest that the archive has never seen gives a
// view with no status.
func (c *Client) Target(ctx context.Context, ref projections.Ref, intent projections.Intent) (*projections.View, error) {
	found, err := c.Lookup(ctx, api.FindRequest{Ref: ref, Intent: intent})
	if err != nil {
		return nil, err
	}
	if found.View != nil {
		return found.View, nil
	}
	table, err := digest.Parse(string(ref))
	if err != nil {
		return nil, projections.NoMatch(ref)
	}
	if other, isEvent, err := c.FindEvent(ctx, ref); err != nil {
		return nil, err
	} else if isEvent {
		return nil, fault.Refused.Errorf("%s is a %s event, not a submission", ref, other.Kind()).Hintf(`"fpm list" shows the submissions`)
	}
	return &projections.View{SHA256: table}, nil
}

// SetMember enrols a member, or restates one.
func (c *Client) SetMember(ctx context.Context, member events.Member) (Receipt, error) {
	slices.Sort(member.Roles)
	member.Roles = slices.Compact(member.Roles)
	return c.Publish(ctx, &events.Event{Predicate: events.Predicate{Member: &member}, Subjects: member.Subjects()}, nil)
}

// Review gives a verdict on a submission. Before an approval, this client checks the files itself.
// The tier then defaults to the record's or the sidecar's, and the record is drafted if it is nil.
func (c *Client) Review(ctx context.Context, target *projections.View, review events.Review, record *blob.File) (Receipt, error) {
	if target.ID == "" {
		return Receipt{}, projections.NoMatch(projections.Ref(target.SHA256.String()))
	}
	event := &events.Event{Predicate: events.Predicate{Review: &review}, Subjects: []events.Subject{target.Subject()}}
	if !review.Approve {
		return c.Publish(ctx, event, nil)
	}
	report, err := door.Recheck(ctx, c, event.Subjects[0].Digest.SHA256, c.Checkpoint().Size)
	if err != nil {
		return Receipt{}, err
	}
	defer door.Release(report.Files)
	var given document.Object
	if record != nil {
		given, _ = admission.ReadObject(record.Blob) // the check below names a fault in it
	}
	if review.Admission = cmp.Or(review.Admission, report.TierOf(given)); record == nil {
		drafted, err := report.DraftRecord(review.Admission)
		if err != nil {
			return Receipt{}, err
		}
		record = &blob.File{Blob: blob.FromBytes(document.Format(drafted)), Name: "the drafted record"}
	}
	if err := door.CheckRecord(report, *record, review.Admission); err != nil {
		return Receipt{}, err
	}
	review.Accepted = target.Warnings()
	file := blob.File{Blob: record.Blob, Name: "record.json", Role: events.RoleRecord}
	event.Subjects = append(event.Subjects, file.Subject())
	return c.Publish(ctx, event, []blob.File{file})
}

// Dispute opens or resolves a dispute.
func (c *Client) Dispute(ctx context.Context, target *projections.View, dispute events.Dispute) (Receipt, error) {
	if target.ID == "" {
		return Receipt{}, projections.NoMatch(projections.Ref(target.SHA256.String()))
	}
	return c.publishAbout(ctx, events.Predicate{Dispute: &dispute}, []*projections.View{target})
}

// Reinstate reverses the withdrawal or supersession of the targets in one event.
func (c *Client) Reinstate(ctx context.Context, targets []*projections.View, reason string) (Receipt, error) {
	return c.publishAbout(ctx, events.Predicate{Reinstate: &events.Reinstate{Reason: reason}}, targets)
}

func (c *Client) publishAbout(ctx context.Context, predicate events.Predicate, targets []*projections.View) (Receipt, error) {
	if len(targets) > events.MaxSubjects {
		return Receipt{}, fault.Refused.Errorf("that is %d submissions, and one event can name %d", len(targets), events.MaxSubjects).
			Hintf("take them in groups")
	}
	event := &events.Event{Predicate: predicate}
	for _, target := range targets {
		event.Subjects = append(event.Subjects, target.Subject())
	}
	return c.Publish(ctx, event, nil)
}

// Supersede votes to replace one submission by another. It works out the coverage from both tables.
func (c *Client) Supersede(ctx context.Context, old, successor *projections.View, supersede events.Supersede) (_ Receipt, err error) {
	if old.Status == "" {
		return Receipt{}, projections.NoMatch(projections.Ref(old.SHA256.String()))
	} else if successor.ID == "" {
		return Receipt{}, projections.NoMatch(projections.Ref(successor.SHA256.String()))
	}
	subjects := []events.Subject{old.Subject(), events.About(events.AboutSuccessor, successor.Subject().Digest.SHA256)}
	if len(old.Files) == 0 || !old.Files[0].Redacted {
		if supersede.Coverage, err = door.Coverage(ctx, c, subjects[0], subjects[1]); err != nil {
			return Receipt{}, err
		}
	}
	return c.Publish(ctx, &events.Event{Predicate: events.Predicate{Supersede: &supersede}, Subjects: subjects}, nil)
}
