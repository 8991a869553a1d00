package copies

import (
	"context"
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/trace"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
)

// Sharers implements inspect.Catalog.
func (x *Index) Sharers(ctx context.Context, probe wire.Probe) ([]wire.Sharer, error) {
	sample, err := parseSample(probe.Sample)
	if err != nil {
		return nil, err
	}
	if err := x.ReadBans(); err != nil {
		return nil, err
	}
	var numbers, sources, exempt []ledger.Number
	err = x.projections.View(func(_ *kv.Tx, state *projections.State) error {
		numbers = state.Sharers(sample, probe.Rows, probe.Smallest[:min(len(probe.Smallest), inspect.ProbedHashes)])
		sources = bannedSources(state, probe)
		if self, found := numberOf(state, probe.Self); found {
			exempt = slices.Concat(state.Submission(self).Standing.SparedFrom, []ledger.Number{self})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	numbers = append(numbers, sources...)
	slices.Sort(numbers)
	var sharers []wire.Sharer
	for _, n := range slices.Compact(numbers) {
		if slices.Contains(exempt, n) {
			continue
		}
		sharer, err := x.sharer(ctx, n)
		if err != nil {
			return nil, err
		}
		sharer.IsSource = slices.Contains(sources, n)
		if hasTable(sharer.Submission) {
			sharers = append(sharers, sharer)
		}
	}
	return sharers, nil
}

func parseSample(sample wire.Sample) (trace.Trace, error) {
	t, err := trace.Parse(sample.Trace)
	if err != nil {
		return nil, fault.Refused.Errorf("the request's sample: %v", err).
			Hintf("use the same version of fpm as the archive runs")
	}
	return t.Sample(projections.BannedSampleRows), nil
}

// hasRows reports whether a submission is of a kind whose rows can be compared.
func hasRows(s ledger.Submission) bool { return !s.IsRun }

func hasTable(s ledger.Submission) bool { return !s.IsBare() && hasRows(s) }

func numberOf(state *projections.State, id digest.Digest) (ledger.Number, bool) {
	if id.IsZero() {
		return 0, false
	}
	return state.NumberOf(id)
}

// bannedSources lists the banned tables that a table declares as its source, in any number of steps.
func bannedSources(state *projections.State, probe wire.Probe) (banned []ledger.Number) {
	n, found := numberOf(state, probe.Self)
	if !found {
		n, found = numberOf(state, probe.Source)
	}
	for found && n != 0 {
		source := state.Submission(n)
		if source.Standing.Ban == events.BanMeasurements {
			banned = append(banned, n)
		}
		n = source.Source
	}
	return banned
}

// sharer describes a submission for inspect.ReadMeasurements.
func (x *Index) sharer(ctx context.Context, n ledger.Number) (wire.Sharer, error) {
	var sharer wire.Sharer
	var redaction int64
	err := x.projections.View(func(_ *kv.Tx, state *projections.State) error {
		sharer = wire.Sharer{Submission: state.Submission(n)}
		if !hasTable(sharer.Submission) {
			return nil
		}
		sharer.Labels = (&admission.Report{Identity: state.IdentityOf(n)}).Labels()
		if sample := state.Sample(n); int64(len(sample)) == sharer.Submission.Rows {
			sharer.Whole = sample
		}
		redaction = state.Redaction(sharer.Submission.Table)
		return nil
	})
	if err != nil || redaction == 0 {
		return sharer, err
	}
	sharer.IsRedacted = true
	sharer.TraceFile, err = x.traceFile(ctx, redaction, sharer.Submission.Table)
	return sharer, err
}

// traceFile returns the zero Subject if a table's redaction left no trace, or that was redacted in turn.
func (x *Index) traceFile(ctx context.Context, redaction int64, table digest.Digest) (events.Subject, error) {
	event, err := x.EventAt(ctx, redaction)
	if err != nil {
		return events.Subject{}, err
	}
	file := event.TraceOf(table)
	err = x.projections.View(func(_ *kv.Tx, state *projections.State) error {
		if state.Redaction(file.Digest.SHA256) != 0 {
			file = events.Subject{}
		}
		return nil
	})
	return file, err
}

// measure reads a submission's table. It gives only the sketch of one that the archive has no record of storing.
func (x *Index) measure(ctx context.Context, of wire.Sharer) (inspect.Measurements, error) {
	if of.Whole == nil && !of.IsRedacted && !x.Holds(of.Submission.Table) {
		return inspect.ReadSketch(ctx, x, of.Submission.ID)
	}
	return inspect.ReadMeasurements(ctx, x, of)
}
