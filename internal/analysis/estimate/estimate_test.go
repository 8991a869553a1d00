package estimate

import (
	"context"
	"strings"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/formats/runs"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/blob"
)

// registry has synthetic GPUs.
var registry = hardware.Registry{
	{ID: "slow", Name: "slow", Bandwidth: 1000, BF16: 100, BoostClock: 1000, MemoryClock: 500, MemoryGB: 24},
	syntheticSpec("fast", 2000, 200),
	syntheticSpec("vague", 0, 0),
}

// measuredOn is a synthetic table that takes the same time at every coordinate.
func measuredOn(gpu string, latency float64, columns document.Object) *admission.Report {
	columns = document.Merge(document.Object{"system": gpu, "latency_ms": latency}, columns)
	return admission.Check(synthetic.Table{Rows: 12, Columns: columns}.Files())
}

func sideOf(report *admission.Report) *compare.Side { return compare.Of(report, "own", registry, nil) }

// memoryArchive selects all that it holds. A table's digest is its submission's id.
type memoryArchive struct {
	inspect.Archive
	reports map[digest.Digest]*admission.Report
	views   []*catalog.Submission
}

func (a *memoryArchive) Select(context.Context, catalog.Query) ([]*catalog.Submission, error) {
	return a.views, nil
}

func (a *memoryArchive) Event(_ context.Context, id digest.Digest) (*events.Event, error) {
	return a.reports[id].Event(), nil
}

func (a *memoryArchive) File(_ context.Context, file events.Subject) (*blob.Blob, error) {
	return a.reports[file.Digest.SHA256].Main().Blob, nil
}

func (a *memoryArchive) add(report *admission.Report) *catalog.Submission {
	id := report.Main().SHA256
	view := &catalog.Submission{
		ID:          id.String(),
		Kind:        events.RoleTable,
		Files:       []catalog.File{{Role: events.RoleTable, SHA256: id}},
		Fingerprint: report.Facts.Fingerprint.String(),
		Identity:    document.Format(report.Identity),
	}
	a.reports[id] = report
	a.views = append(a.views, view)
	return view
}

func TestPeersAreDistinctMeasurementsOfTheSameWork(t *testing.T) {
	archive := &memoryArchive{reports: map[digest.Digest]*admission.Report{}}
	for _, latency := range []float64{10, 20, 20, 90} {
		archive.add(measuredOn("slow", latency, nil))
	}
	archive.add(measuredOn("slow", 500, document.Object{"tp": int64(2)}))
	archive.add(measuredOn("slow", 600, nil)).Borrowed = true
	archive.add(measuredOn("slow", 700, nil)).Files[0].Redacted = true
	archive.add(measuredOn("vague", 800, nil))

	e, err := Of(t.Context(), archive, sideOf(measuredOn("slow", 40, nil)), registry, "fast", Change{})
	if err != nil {
		t.Fatal(err)
	}
	if len(e.Sources) != 1 || len(e.Sources[0].Submissions) != 4 || len(e.Rows) != 12 || !e.Estimated {
		t.Fatalf("got %d rows from %+v, want 12 from 4 tables of one GPU", len(e.Rows), e.Sources)
	}
	for _, row := range e.Rows {
		expectNear(t, "half of the median of 10, 20, 40 and 90", row.Latency, 15)
	}
}

func TestARateIsEstimatedAsATime(t *testing.T) {
	run := &runs.Run{Model: new("synthetic"), TokensPerSecond: new(100.0), TimeToFirstToken: new(50.0)}
	side := &compare.Side{Identity: document.Object{"system": "slow"}, Runs: []*runs.Run{run}}
	e, err := Of(t.Context(), nil, side, registry, "fast", Change{})
	if err != nil || len(e.Runs) != 2 {
		t.Fatalf("got %+v and %v, want two figures", e, err)
	}
	expectNear(t, e.Runs[0].Figure, e.Runs[0].Value, 25)
	expectNear(t, e.Runs[1].Figure, e.Runs[1].Value, 200)
	expectNear(t, "the lowest rate", e.Runs[1].Low, 200/decodeSpread)
}

func TestARateFollowsItsClockUnlessItIsGiven(t *testing.T) {
	spec, err := findTarget(registry, "slow", Change{CoreClock: 1500, MemoryClock: 1000})
	if err != nil || spec.BF16 != 150 || spec.Bandwidth != 2000 {
		t.Errorf("got %+v and %v, want 150 TFLOPS and 2000 GB/s", spec, err)
	}
	spec, err = findTarget(registry, "slow", Change{CoreClock: 1500, TFLOPS: 7})
	if err != nil || spec.BF16 != 7 || spec.Bandwidth != 1000 {
		t.Errorf("got %+v and %v, want 7 TFLOPS and 1000 GB/s", spec, err)
	}
}

func TestRefusals(t *testing.T) {
	usual, withdrawn := sideOf(measuredOn("slow", 10, nil)), sideOf(measuredOn("slow", 10, nil))
	withdrawn.View = &catalog.Submission{Status: ledger.Withdrawn}
	large := sideOf(measuredOn("fast", 10, document.Object{"model_path": "synthetic/llama-70b"}))
	runOn := func(r *runs.Run) *compare.Side {
		return &compare.Side{Identity: document.Object{"system": "fast"}, Runs: []*runs.Run{r}}
	}
	for _, c := range []struct {
		side      *compare.Side
		gpu, want string
		change    Change
	}{
		{side: usual, gpu: "unheard of", want: "has no GPU"},
		{side: usual, gpu: "vague", want: "lacks the bandwidth"},
		{side: usual, gpu: "fast", change: Change{CoreClock: 1}, want: "does not know that clock"},
		{side: withdrawn, gpu: "fast", want: "is withdrawn"},
		{side: large, gpu: "slow", want: "at least 140 GB"},
		{side: runOn(&runs.Run{WeightBytes: new(60e9), GPUs: new(2.0)}), gpu: "slow", want: "at least 30 GB"},
		{side: sideOf(measuredOn("vague", 10, nil)), gpu: "fast", want: "the GPU that measured own"},
		{side: runOn(&runs.Run{}), gpu: "slow", want: "no rate or time"},
	} {
		_, err := Of(t.Context(), nil, c.side, registry, c.gpu, c.change)
		if !fault.Is(err, fault.Refused) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want a refusal with %q", err, c.want)
		}
	}
	if _, err := Of(t.Context(), nil, large, registry, "slow", Change{MemoryGB: 141}); err != nil {
		t.Errorf("with enough memory assumed: %v", err)
	}
}
