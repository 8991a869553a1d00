package inspect

import (
	"context"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/formats/trace"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
)

// Catalog is an Archive that can also find the tables that may share rows with one.
type Catalog interface {
	Archive
	Sharers(ctx context.Context, probe wire.Probe) ([]wire.Sharer, error)
}

// ProbedHashes is how many of a table's smallest row hashes are looked up among the sketches.
const ProbedHashes = 32

// SampleOf gives as much of a trace as the archive compares before it reads a table.
func SampleOf(t trace.Trace) wire.Sample {
	return wire.Sample{Trace: t.Sample(projections.BannedSampleRows).Bytes(), Rows: int64(len(t))}
}

// newcomer is a table that asks to be admitted or approved.
type newcomer struct {
	Report *admission.Report
	Source digest.Digest // the submission that it declares as its source, if any
	Self   digest.Digest // its own submission, at an approval
	// BansOnly refuses only a copy of banned measurements, and passes a relabelled one.
	BansOnly bool
}

// CheckCopies is the search for copies alone, for an import's plan, whose tables have had the other checks.
func CheckCopies(ctx context.Context, catalog Catalog, report *admission.Report, bansOnly bool) error {
	_, err := newcomer{Report: report, Source: report.Source.Submission, BansOnly: bansOnly}.check(ctx, catalog)
	return err
}

// check refuses a table that is a copy of banned measurements, or an undeclared one of others. It returns the table's
// trace, which is empty for a run.
func (n newcomer) check(ctx context.Context, catalog Catalog) (trace.Trace, error) {
	if !n.Report.Kind().HasRows() {
		return nil, nil
	}
	own := MeasurementsOf(n.Report.Points)
	bansOnly := n.BansOnly
	matters := func(other ledger.Submission) bool {
		isBanned := other.Standing.Ban == events.BanMeasurements
		isWhole := other.Fingerprint == n.Report.Facts.Fingerprint
		if isWhole && (n.Source.IsZero() || other.ID == n.Source || isBanned) {
			bansOnly = true // the ledger judges the labels of a whole copy, and takes any source that it declares on trust
			return false
		}
		return isBanned || !bansOnly
	}
	overlaps, err := Overlaps(ctx, catalog, own, wire.Probe{Source: n.Source, Self: n.Self}, matters)
	if err != nil {
		return nil, err
	}
	if err := n.Report.CheckBans(overlaps); err != nil {
		return own.Trace, err
	}
	if bansOnly {
		return own.Trace, nil
	}
	return own.Trace, n.Report.CheckLabels(overlaps, n.Source)
}

// Overlaps compares a table with those that may share rows with it and that matter. It fills in the probe's sample.
func Overlaps(
	ctx context.Context, catalog Catalog, own Measurements, probe wire.Probe, matters func(ledger.Submission) bool,
) (overlaps []admission.Overlap, _ error) {
	probe.Sample = SampleOf(own.Trace)
	probe.Smallest = own.Points.Smallest(ProbedHashes)
	sharers, err := catalog.Sharers(ctx, probe)
	if err != nil {
		return nil, err
	}
	for _, other := range sharers {
		if !matters(other.Submission) {
			continue
		}
		theirs, err := ReadMeasurements(ctx, catalog, other)
		if err != nil {
			return nil, err
		}
		overlaps = append(overlaps, own.TakenFrom(theirs, other))
	}
	return overlaps, nil
}
