// Package compare opens tables and runs for their numbers, from an archive or from disk, and compares them.
package compare

import (
	"context"
	"path/filepath"
	"slices"
	"sort"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/formats/runs"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/internal/parallel"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/projections/catalog"
)

// Side is one table, or one file of runs.
type Side struct {
	Label    string
	View     *catalog.Submission // nil for a file on disk
	Identity document.Object
	Files    document.Object // digests by name
	Cards    []events.Card   // attested, or named by the run
	Points   table.Points
	Power    *table.Column // may be nil
	Runs     []*runs.Run
}

// Text returns a field of the identity.
func (s *Side) Text(field string) string { return document.As[string](s.Identity, field) }

// GPUs is the number that a table's topology takes.
func (s *Side) GPUs() float64 {
	count := 1.0
	for _, axis := range []string{"tp", "pp", "dp", "cp"} {
		count *= float64(max(1, document.As[int64](s.Identity, axis)))
	}
	return count
}

// Of takes the numbers from a report that has been put under its policies.
func Of(report *admission.Report, label string, registry hardware.Registry, cited []events.Card) *Side {
	s := &Side{Label: label, Identity: report.Identity, Cards: cited, Points: report.Points, Files: document.Object{}}
	for _, file := range report.Files {
		s.Files[file.Name] = file.SHA256.String()
	}
	if report.Run != nil {
		s.Cards, s.Runs = report.Run.CardsOr(cited), report.Run.Runs
		report.Run.Derive(runs.Model(registry, s.Cards), max(len(cited), len(s.Cards)))
	} else if report.Table != nil {
		s.Power = report.Table.Column("power_w")
	}
	return s
}

// Read opens a path. Only the numbers must be sound: a file that is private, say, can still be compared.
func Read(path string, registry hardware.Registry) (*Side, error) {
	file, check, err := dataset.Find(path, false)
	if err != nil {
		return nil, err
	}
	report := check().Under(admission.Policies{Registry: registry})
	findings := dataset.Locate(report.Findings, filepath.Dir(file))
	findings = slices.DeleteFunc(findings, func(f events.Finding) bool { return f.Rule == admission.PrivateRule })
	if err := findings.Err(); err != nil {
		return nil, err
	}
	return Of(report, path, registry, nil), nil
}

// labelLength is how much of a submission's id names its side.
const labelLength = 12

// Fetch opens a submission.
func Fetch(ctx context.Context, archive inspect.Archive, view *catalog.Submission, registry hardware.Registry) (*Side, error) {
	if view.ID == "" {
		return nil, fault.Refused.Errorf("the archive never had the bytes of table %s", view.SHA256.Short()).
			Hintf(`"fpm show" gives what it knows`)
	}
	report, err := inspect.Numbers(ctx, archive, view.Subject().Digest.SHA256)
	if err != nil {
		return nil, err
	}
	s := Of(report, view.ID[:labelLength], registry, view.Hardware.GPUs)
	s.View = view
	for _, file := range view.Files {
		s.Files[file.Name] = file.SHA256.String()
	}
	s.Identity, _ = document.ParseObject(view.Identity)
	return s, nil
}

// FetchAll opens submissions side by side.
func FetchAll(
	ctx context.Context, archive inspect.Archive, views []*catalog.Submission, registry hardware.Registry,
) ([]*Side, error) {
	sides := make([]*Side, len(views))
	return sides, parallel.Each(ctx, len(views), nil, func(ctx context.Context, i int) (err error) {
		sides[i], err = Fetch(ctx, archive, views[i], registry)
		return err
	})
}

// Phase returns the points of one phase.
func (s *Side) Phase(prefill bool) table.Points {
	split := sort.Search(len(s.Points), func(i int) bool { return s.Points[i].Prefill })
	if prefill {
		return s.Points[split:]
	}
	return s.Points[:split]
}
