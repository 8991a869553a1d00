package inspect

import (
	"context"
	"errors"
	"fmt"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/internal/formats/trace"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/admission"
)

// Measurements are what can still be known of a table's rows.
type Measurements struct {
	Trace  trace.Trace  // nil if only the sketch is left
	Points table.Points // nil unless the table's bytes were read
	Sketch []uint64     // set in place of the others
}

// MeasurementsOf takes the rows of a table that has been read.
func MeasurementsOf(points table.Points) Measurements {
	return Measurements{Trace: trace.Of(points), Points: points}
}

// TakenFrom finds the rows that were taken from a table of the archive.
func (m Measurements) TakenFrom(theirs Measurements, other wire.Sharer) admission.Overlap {
	overlap := admission.Overlap{Other: other.Submission, Labels: other.Labels}
	if theirs.Trace == nil {
		overlap.Match = trace.CompareSketch(m.Points, theirs.Sketch, other.Submission.Rows)
	} else {
		overlap.Match = trace.Compare(m.Trace, theirs.Trace, other.IsSource)
	}
	return overlap
}

// ReadMeasurements reads a table of the archive, or what its redaction left of it.
func ReadMeasurements(ctx context.Context, archive Archive, of wire.Sharer) (Measurements, error) {
	m, err := readMeasurements(ctx, archive, of)
	if err != nil {
		return m, fmt.Errorf("cannot compare with the table of %s: %w", &of.Submission, err)
	}
	return m, nil
}

func readMeasurements(ctx context.Context, archive Archive, of wire.Sharer) (Measurements, error) {
	switch {
	case of.Whole != nil:
		return Measurements{Trace: of.Whole}, nil
	case of.TraceFile.IsFile():
		t, err := readTrace(ctx, archive, of.TraceFile)
		return Measurements{Trace: t}, err
	case of.IsRedacted:
		return ReadSketch(ctx, archive, of.Submission.ID)
	}
	points, err := ReadPoints(ctx, archive, of.Submission.ID)
	if errors.Is(err, ErrRedacted) {
		return Measurements{}, wire.ErrBusy // that has only just happened, and the next try finds the trace
	}
	if err != nil {
		return Measurements{}, err
	}
	return MeasurementsOf(points), nil
}

// ReadPoints reads the rows of a submission's table.
func ReadPoints(ctx context.Context, archive Archive, id digest.Digest) (table.Points, error) {
	report, err := Numbers(ctx, archive, id)
	if err != nil {
		return nil, err
	}
	if len(report.Points) == 0 {
		return nil, fault.Integrity.Errorf("its rows cannot be read").Hintf(`run "fpm audit --deep"`)
	}
	return report.Points, nil
}

// ReadSketch gives what the log itself knows of a table's rows.
func ReadSketch(ctx context.Context, archive Archive, id digest.Digest) (Measurements, error) {
	event, err := submitEvent(ctx, archive, id)
	if err != nil {
		return Measurements{}, err
	}
	return Measurements{Sketch: trace.SketchHashes(event.Submit.Facts.Sketch)}, nil
}

func readTrace(ctx context.Context, archive Archive, file events.Subject) (trace.Trace, error) {
	content, err := archive.File(ctx, file)
	if err != nil {
		return nil, err
	}
	defer content.Remove()
	encoded, err := content.Bytes(content.Size)
	if err != nil {
		return nil, err
	}
	t, err := trace.Parse(encoded)
	if err != nil {
		return nil, fault.Integrity.Errorf("%s: %v", file.Name, err).Hintf(`run "fpm audit --deep"`)
	}
	return t, nil
}
