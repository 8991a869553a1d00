package inspect

import (
	"context"

	"example.com/fpm/events"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
)

// Inspect is Run without the search for copies.
func Inspect(ctx context.Context, archive Archive, event *events.Event, files []blob.File) (*admission.Report, error) {
	result, err := Run(ctx, struct{ Archive }{archive}, Request{Event: event, Files: files})
	return result.Report, err
}

// Reinspect is Run for a logged event.
func Reinspect(ctx context.Context, archive Archive, event *events.Event, files []blob.File) (*Objection, error) {
	result, err := Run(ctx, archive, Request{Event: event, Files: files, Logged: true})
	return result.Objection, err
}

// InspectDerived is a step of Run.
func InspectDerived(ctx context.Context, archive Archive, event *events.Event, report *admission.Report) error {
	return checkParent(ctx, archive, event, report)
}
