// Package inspect checks an event against the files that it speaks of. The server does so before it accepts an event,
// and a deep audit does so again. The ledger, which never opens a file, takes these claims as checked.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/rules"
	"example.com/fpm/projections"
	"example.com/fpm/store/blob"
)

// Archive is what the door needs to look up: the server's own store, or a client's view of it.
type Archive interface {
	Event(ctx context.Context, id digest.Digest) (*events.Event, error)
	// File returns a stored file, checked against its size and both of its digests. The caller removes it.
	File(ctx context.Context, file events.Subject) (*blob.Blob, error)
	// Policies lists the admission policies that were in force at a size of the log.
	Policies(ctx context.Context, size int64) ([]projections.Policy, error)
	// Specs lists the GPU specs that admins had added by a size of the log.
	Specs(ctx context.Context, size int64) (hardware.Registry, error)
}

// Concerns reports whether the door has anything to check for this event.
func Concerns(event *events.Event) bool {
	return len(event.Files()) > 0 || event.Supersede != nil || event.Policy != nil
}

// Inspect checks a new event's claims. Its own files are given, and have the digests that it states.
// For a submission or an approval it also gives the report.
func Inspect(ctx context.Context, archive Archive, event *events.Event, files []blob.File) (*admission.Report, error) {
	if err := isOfThisAdmission(event); err != nil {
		return nil, err
	}
	report, err := inspect(ctx, archive, event, files)
	if err == nil && event.Review != nil && event.Review.Approve {
		err = event.Review.Accepts(report.Findings)
	}
	return report, err
}

func inspect(ctx context.Context, archive Archive, event *events.Event, files []blob.File) (*admission.Report, error) {
	report, err := inspectByKind(ctx, archive, event, files)
	if ctx.Err() != nil { // a policy that was cut short has given no verdict
		return nil, fault.Unavailable.Errorf("the check was interrupted").Hintf("try again")
	}
	return report, err
}

func inspectByKind(ctx context.Context, archive Archive, event *events.Event, files []blob.File) (*admission.Report, error) {
	switch {
	case event.Submit != nil:
		return inspectSubmit(ctx, archive, event, files)
	case event.Policy != nil && len(event.Policy.Source) > 0:
		return nil, inspectPolicy(event.Policy)
	case event.Review != nil && event.Review.Approve:
		report, err := Recheck(ctx, archive, event.Subjects[0].Digest.SHA256, event.Seen.Size)
		if err != nil {
			return nil, err
		}
		defer Release(report.Files)
		return report, CheckRecord(report, files[0], event.Review.Admission)
	case event.Supersede != nil:
		coverage, err := Coverage(ctx, archive, event.Subjects[0], event.Subjects[1])
		if errors.Is(err, ErrRedacted) {
			return nil, nil // what the tables gave can no longer be known
		} else if err == nil && coverage != event.Supersede.Coverage {
			err = fault.Refused.Errorf("the event states the coverage %+v, and the tables give %+v", event.Supersede.Coverage, coverage).
				Hintf(`use "fpm supersede", which works it out`)
		}
		return nil, err
	}
	return nil, nil
}

func inspectSubmit(ctx context.Context, archive Archive, event *events.Event, files []blob.File) (*admission.Report, error) {
	report, imported := admission.Check(files[:event.OwnFiles()]), event.Submit.Import
	if err := admission.CheckImported(files[event.OwnFiles():]).Err(); err != nil {
		return nil, err
	}
	if imported == nil && event.Submit.Source.Relation != events.Derived {
		report.AsNew()
	}
	if imported.IsHistory() {
		return report, report.AsHistory().Confirm(event.Submit.Facts)
	}
	if report.IsRun() {
		stated, _ := document.ParseObject(event.Submit.Facts.Identity)
		report.Stated = document.As[string](stated, "system")
	}
	policies, err := PoliciesAt(ctx, archive, event.Seen.Size)
	if err == nil {
		policies.Cited, err = Cite(ctx, archive, event.Submit.Attestation)
	}
	if err != nil {
		return nil, err
	}
	err = report.Under(policies).Confirm(event.Submit.Facts)
	if err == nil && imported == nil {
		err = InspectDerived(ctx, archive, event, report)
	}
	if err == nil && imported.IsReviewed() {
		err = CheckRecord(report, files[event.OwnFiles()], imported.Admission)
	}
	return report, err
}

// InspectDerived holds a table to the parent that its sidecar names. Policies rely on that.
func InspectDerived(ctx context.Context, archive Archive, event *events.Event, report *admission.Report) error {
	named, source := report.Sidecar[admission.DerivedField], event.Submit.Source
	if named == nil && source.Relation != events.Derived {
		return nil
	} else if source.Relation != events.Derived || named != source.Submission.String() {
		return fault.Refused.Errorf("the sidecar's %s is not the parent that the event declares", admission.DerivedField).Hintf("declare no other source, or take that field out")
	}
	parent, err := submitEvent(ctx, archive, source.Submission)
	if err != nil {
		return err
	}
	numbers, err := Numbers(ctx, archive, source.Submission)
	if err == nil {
		err = report.CheckDerived(numbers)
	}
	if err == nil && !slices.Equal(event.Subjects[2:], parent.Subjects[2:parent.OwnFiles()]) {
		err = fault.Refused.Errorf("a derived table has its parent's evidence, and this one has other files").Hintf(`make it with "fpm derive"`)
	}
	return err
}

func inspectPolicy(stated *events.Policy) error {
	p, err := rules.Load(stated.Source)
	if err == nil && p.Name != stated.Name {
		err = fmt.Errorf("its file names it %s", p.Name)
	}
	if err != nil {
		return fault.Refused.Errorf("policy %s: %v", stated.Name, err).Hintf("correct the policy; docs/policies.md describes the format")
	}
	return nil
}

// PoliciesAt compiles the policies that were in force at a size of the log.
func PoliciesAt(ctx context.Context, archive Archive, size int64) (policies admission.Policies, _ error) {
	policies.Proceed = ctx.Err
	list, err := archive.Policies(ctx, size)
	for _, stored := range list {
		p, err := rules.Parse(stored.Source)
		if err != nil {
			return policies, fault.Refused.Errorf("the archive's policy %s cannot be read: %v", stored.Name, err).Hintf("upgrade fpm")
		}
		policies.All = append(policies.All, p)
	}
	if err == nil {
		policies.Registry, err = archive.Specs(ctx, size)
	}
	return policies, err
}

// Cite fetches the attestation with an id. It returns nil for none.
func Cite(ctx context.Context, archive Archive, id digest.Digest) (*admission.Cited, error) {
	if id.IsZero() {
		return nil, nil
	}
	event, err := archive.Event(ctx, id)
	if err != nil {
		return nil, err
	} else if event.Attest == nil {
		return nil, fault.Refused.Errorf("event %s is not an attestation", id.Short()).Hintf(`"fpm hardware list" shows them`)
	}
	return &admission.Cited{ID: id, Attest: *event.Attest}, nil
}

// Reread fetches an archived submission and applies the rules that hold for every table, then the given policies.
// The caller releases the report's files.
func Reread(ctx context.Context, archive Archive, id digest.Digest, policies admission.Policies) (*admission.Report, error) {
	event, err := submitEvent(ctx, archive, id)
	if err == nil {
		policies.Cited, err = Cite(ctx, archive, event.Submit.Attestation)
	}
	if err != nil {
		return nil, err
	}
	files, err := Fetch(ctx, archive, event.Subjects[:event.OwnFiles()])
	if err != nil {
		return nil, err
	}
	return admission.Check(files).Under(policies), nil
}

// Recheck is Reread for a submission that must also pass the policies in force at a size of the log.
func Recheck(ctx context.Context, archive Archive, id digest.Digest, size int64) (*admission.Report, error) {
	policies, err := PoliciesAt(ctx, archive, size)
	if err != nil {
		return nil, err
	}
	report, err := Reread(ctx, archive, id, policies)
	if err != nil {
		return nil, err
	}
	if err := report.Findings.Err(); err != nil {
		Release(report.Files)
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
		report, err := Numbers(ctx, archive, subject.Digest.SHA256)
		if err != nil {
			return events.Coverage{}, err
		}
		points[i] = report.Points
	}
	return table.Coverage(points[0], points[1]), nil
}

// Numbers reads a submission's table or run, and none of its other files. The report's findings mean nothing.
func Numbers(ctx context.Context, archive Archive, id digest.Digest) (*admission.Report, error) {
	event, err := submitEvent(ctx, archive, id)
	if err != nil {
		return nil, err
	}
	files, err := Fetch(ctx, archive, event.Subjects[:1])
	if err != nil {
		return nil, err
	}
	defer Release(files)
	return admission.Numbers(files[0]), nil
}

func submitEvent(ctx context.Context, archive Archive, id digest.Digest) (*events.Event, error) {
	event, err := archive.Event(ctx, id)
	if err == nil && event.Submit == nil {
		err = fault.Refused.Errorf("event %s is not a submission", id.Short()).Hintf(`"fpm list" shows the submissions`)
	}
	return event, err
}
