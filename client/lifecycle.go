package client

import (
	"context"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/projections/catalog"
)

// Target resolves a REF that an event is about to name. A full digest that the archive has never seen gives a
// view with no status.
func (l Lifecycle) Target(ctx context.Context, ref catalog.Ref, intent catalog.Intent) (*catalog.Submission, error) {
	found, err := l.client.Catalog.Lookup(ctx, catalog.Lookup{Ref: ref, Intent: intent})
	if err != nil {
		return nil, err
	}
	if found.View != nil {
		return found.View, nil
	}
	table, err := digest.Parse(string(ref))
	if err != nil {
		return nil, catalog.NoMatch(ref)
	}
	other, isEvent, err := l.client.Proven.FindEvent(ctx, ref)
	if err != nil {
		return nil, err
	}
	if isEvent {
		return nil, fault.Refused.Errorf("%s is a %s event, not a submission", ref, other.Kind()).
			Hintf(`"fpm list" shows the submissions`)
	}
	return &catalog.Submission{SHA256: table}, nil
}

// Dispute opens or resolves a dispute.
func (l Lifecycle) Dispute(ctx context.Context, target *catalog.Submission, dispute events.Dispute) (Receipt, error) {
	if target.ID == "" {
		return Receipt{}, catalog.NoMatch(catalog.Ref(target.SHA256.String()))
	}
	return l.client.publishAbout(ctx, events.Predicate{Dispute: &dispute}, []*catalog.Submission{target})
}

func (c *Client) publishAbout(
	ctx context.Context, predicate events.Predicate, targets []*catalog.Submission,
) (Receipt, error) {
	if len(targets) > events.MaxSubjects {
		return Receipt{}, fault.Refused.
			Errorf("that is %d submissions, and one event can name %d", len(targets), events.MaxSubjects).
			Hintf("take them in groups")
	}
	event := &events.Event{Predicate: predicate}
	for _, target := range targets {
		event.Subjects = append(event.Subjects, target.Subject())
	}
	return c.Publish(ctx, event, nil)
}

// Supersede votes to replace one submission by another. It works out the coverage from both tables.
func (l Lifecycle) Supersede(
	ctx context.Context, old, successor *catalog.Submission, supersede events.Supersede,
) (Receipt, error) {
	if old.Status == "" {
		return Receipt{}, catalog.NoMatch(catalog.Ref(old.SHA256.String()))
	}
	if successor.ID == "" {
		return Receipt{}, catalog.NoMatch(catalog.Ref(successor.SHA256.String()))
	}
	target := old.Subject()
	replacement := events.About(events.AboutSuccessor, successor.Subject().Digest.SHA256)
	if !old.IsRedacted(old.SHA256) {
		coverage, err := inspect.Coverage(ctx, l.client.ForInspection(), target, replacement)
		if err != nil {
			return Receipt{}, err
		}
		supersede.Coverage = coverage
	}
	event := &events.Event{
		Predicate: events.Predicate{Supersede: &supersede},
		Subjects:  []events.Subject{target, replacement},
	}
	return l.client.Publish(ctx, event, nil)
}
