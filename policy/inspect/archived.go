package inspect

import (
	"context"
	"fmt"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/policy/admission"
)

// Reread fetches an archived submission and applies the rules that hold for every table, then the given policies.
// The caller releases the report's files.
func Reread(ctx context.Context, archive Archive, id digest.Digest, policies admission.Policies) (*admission.Report, error) {
	event, err := submitEvent(ctx, archive, id)
	if err != nil {
		return nil, err
	}
	policies.Cited, err = cite(ctx, archive, event.Submit.Attestation)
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

// Coverage compares the coordinates of two submissions. Nothing is known of a digest without bytes.
func Coverage(ctx context.Context, archive Archive, old, successor events.Subject) (events.Coverage, error) {
	if old.Name == events.AboutTable {
		return events.Coverage{}, nil
	}
	before, err := Numbers(ctx, archive, old.Digest.SHA256)
	if err != nil {
		return events.Coverage{}, err
	}
	after, err := Numbers(ctx, archive, successor.Digest.SHA256)
	if err != nil {
		return events.Coverage{}, err
	}
	return table.Coverage(before.Points, after.Points), nil
}

// Numbers reads a submission's table or run, and none of its other files. The report's findings mean nothing.
func Numbers(ctx context.Context, archive Archive, id digest.Digest) (*admission.Report, error) {
	event, err := submitEvent(ctx, archive, id)
	if err != nil {
		return nil, err
	}
	file, err := fetchFile(ctx, archive, event.MainFile())
	if err != nil {
		return nil, err
	}
	defer file.Remove()
	return admission.Numbers(file), nil
}
