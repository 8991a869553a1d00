// Package door checks an event against the files that it speaks of. The server does so before it accepts an event,
// and a deep audit does so again. The ledger, which never opens a file, takes these claims as checked.
package door

import (
	"context"
	"fmt"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/fault"
	"example.com/fpm/internal/table"
	"example.com/fpm/policy/admission"
)

// Archive is what the door needs to look up: the server's own store, or a client's view of it.
type Archive interface {
	Event(ctx context.Context, id digest.Digest) (*events.Event, error)
	// Piece returns a part of an object, unchecked.
	Piece(ctx context.Context, object digest.Digest, i int) ([]byte, error)
	// Scratch is a folder for files that are too large for memory.
	Scratch() string
}

// Concerns reports whether the door has anything to check for this event.
func Concerns(event *events.Event) bool { return len(event.Files()) > 0 || event.Supersede != nil }

// Inspect checks an event's claims. Its own files are given, and have the digests that it states.
func Inspect(ctx context.Context, archive Archive, event *events.Event, files []blob.File) error {
	switch {
	case event.Submit != nil:
		_, err := InspectSubmit(event, files)
		return err
	case event.Review != nil && event.Review.Approve:
		report, err := Recheck(ctx, archive, event.Subjects[0].Digest.SHA256)
		if err != nil {
			return err
		}
		defer Release(report.Files)
		return CheckRecord(report, files[0], event.Review.Admission)
	case event.Supersede != nil:
		coverage, err := Coverage(ctx, archive, event.Subjects[0], event.Subjects[1])
		if err == nil && coverage != event.Supersede.Coverage {
			err = fault.Refused.Errorf("the event states the coverage %+v, and the tables give %+v", event.Supersede.Coverage, coverage).
				Hintf(`use "fpm supersede", which works it out`)
		}
		return err
	}
	return nil
}

// InspectSubmit is Inspect for a submit event, and also gives the report.
func InspectSubmit(event *events.Event, files []blob.File) (*admission.Report, error) {
	report := admission.Check(files)
	return report, report.Confirm(event.Submit.Facts)
}

// Recheck runs admission on an archived submission. The caller releases the report's files.
func Recheck(ctx context.Context, archive Archive, id digest.Digest) (*admission.Report, error) {
	event, err := submitEvent(ctx, archive, id)
	if err != nil {
		return nil, err
	}
	files, err := Fetch(ctx, archive, event.Files())
	if err != nil {
		return nil, err
	}
	report := admission.Check(files)
	if err := report.Findings.Err(); err != nil {
		Release(files)
		return nil, fmt.Errorf("submission %s does not pass admission: %w", id.Short(), err)
	}
	return report, nil
}

// CheckRecord refuses a review record that disagrees with the submission.
func CheckRecord(report *admission.Report, file blob.File, tier events.Tier) error {
	if file.Size > MaxRecord {
		return fault.Refused.Errorf("%s has %d bytes, and the limit for a review record is %d", file.Name, file.Size, MaxRecord).
			Hintf("shorten it; bulky evidence belongs in the submission")
	}
	record, err := admission.ReadObject(file.Blob)
	if err != nil {
		return fault.Refused.Errorf("%s: %v", file.Name, err).Hintf("correct the record, or leave out --record to have it drafted")
	}
	return report.CheckRecord(record, file.Name, tier).Err()
}

// MaxRecord is the size limit of a review record.
const MaxRecord = 1 << 20

// Coverage compares the coordinates of two submissions. Nothing is known of a digest without bytes.
func Coverage(ctx context.Context, archive Archive, old, successor events.Subject) (events.Coverage, error) {
	if old.Name == events.AboutTable {
		return events.Coverage{}, nil
	}
	var points [2]table.Points
	for i, subject := range []events.Subject{old, successor} {
		event, err := submitEvent(ctx, archive, subject.Digest.SHA256)
		if err != nil {
			return events.Coverage{}, err
		}
		files, err := Fetch(ctx, archive, event.Files()[:2])
		if err != nil {
			return events.Coverage{}, err
		}
		points[i] = admission.Check(files).Points
		Release(files)
	}
	return table.Coverage(points[0], points[1]), nil
}

func submitEvent(ctx context.Context, archive Archive, id digest.Digest) (*events.Event, error) {
	event, err := archive.Event(ctx, id)
	if err == nil && event.Submit == nil {
		err = fault.Refused.Errorf("event %s is not a submission", id.Short()).Hintf(`"fpm list" shows the submissions`)
	}
	return event, err
}
