package inspect

import (
	"context"
	"fmt"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/rules"
	"example.com/fpm/projections"
	"example.com/fpm/store/blob"
)

// Archive is what an inspection needs to look up: the server's own store, or a client's view of it.
type Archive interface {
	Event(ctx context.Context, id digest.Digest) (*events.Event, error)
	// File returns a stored file, checked against its size and both of its digests. The caller removes it.
	File(ctx context.Context, file events.Subject) (*blob.Blob, error)
	// Policies lists the admission policies that were in force at a size of the log.
	Policies(ctx context.Context, size int64) ([]projections.Policy, error)
	// Specs lists the GPU specs that admins had added by a size of the log.
	Specs(ctx context.Context, size int64) (hardware.Registry, error)
}

// PoliciesAt compiles the policies that were in force at a size of the log.
func PoliciesAt(ctx context.Context, archive Archive, size int64) (admission.Policies, error) {
	policies := admission.Policies{Proceed: ctx.Err}
	list, err := archive.Policies(ctx, size)
	if err != nil {
		return policies, err
	}
	for _, stored := range list {
		p, err := rules.Parse(stored.Source)
		if err != nil {
			return policies, fault.Refused.Errorf("the archive's policy %s cannot be read: %v", stored.Name, err).Hintf("upgrade fpm")
		}
		policies.All = append(policies.All, p)
	}
	policies.Registry, err = archive.Specs(ctx, size)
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
	}
	if event.Attest == nil {
		return nil, fault.Refused.Errorf("event %s is not an attestation", id.Short()).Hintf(`"fpm hardware list" shows them`)
	}
	return &admission.Cited{ID: id, Attest: *event.Attest}, nil
}

// Reread fetches an archived submission and applies the rules that hold for every table, then the given policies.
// The caller releases the report's files.
func Reread(ctx context.Context, archive Archive, id digest.Digest, policies admission.Policies) (*admission.Report, error) {
	event, err := submitEvent(ctx, archive, id)
	if err != nil {
		return nil, err
	}
	policies.Cited, err = Cite(ctx, archive, event.Submit.Attestation)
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
	files, err := Fetch(ctx, archive, []events.Subject{event.Subjects[0]})
	if err != nil {
		return nil, err
	}
	defer Release(files)
	return admission.Numbers(files[0]), nil
}

func submitEvent(ctx context.Context, archive Archive, id digest.Digest) (*events.Event, error) {
	event, err := archive.Event(ctx, id)
	if err != nil {
		return nil, err
	}
	if event.Submit == nil {
		return nil, fault.Refused.Errorf("event %s is not a submission", id.Short()).Hintf(`"fpm list" shows the submissions`)
	}
	return event, nil
}
