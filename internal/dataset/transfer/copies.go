package transfer

import (
	"context"
	"fmt"
	"slices"

	"example.com/fpm/client"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/dataset/checkout"
	"example.com/fpm/internal/formats/trace"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/policy/ledger"
)

// numbersOf reads a table that has passed the checkout's check.
func numbersOf(t *checkout.Table) *admission.Report {
	report := admission.Numbers(t.File(events.RoleTable))
	report.Facts = t.Submit.Facts
	return report
}

// hasCurrentCopy reports whether the checkout itself keeps measurements of a withdrawn table current, as where a
// successor is that table without its bad rows. It warns that only the table's bytes can then be banned. A copy that
// is rounded or scaled is no such successor, and is refused.
func (m *importer) hasCurrentCopy(withdrawn *checkout.Table) (found bool) {
	theirs := trace.Of(numbersOf(withdrawn).Points)
	banned := ledger.Submission{Rows: int64(len(theirs)), Standing: ledger.Standing{Ban: events.BanMeasurements}}
	for _, t := range m.tables {
		if t.History {
			continue
		}
		own := m.traceOf(t)
		if !trace.Resembles(own, theirs, true) {
			continue
		}
		overlap := admission.Overlap{Match: trace.Compare(own, theirs, false), Other: banned}
		copied := admission.FindBannedCopy(len(own), []admission.Overlap{overlap})
		if copied == nil {
			continue
		}
		finding := events.Finding{
			Severity: events.Warning, Rule: "copy-of-withdrawn", File: t.Path,
			Message: fmt.Sprintf("%d of its %d rows%s are from the withdrawn table %s",
				copied.Rows, len(own), overlap.Disguise(), withdrawn.SHA256.Short()),
			Hint: `only that table's bytes are banned; if its measurements are wrong, ban them with "fpm withdraw"`,
		}
		if overlap.Rounded || overlap.Scaled {
			finding.Severity = events.Error
			finding.Hint = `take the copy out; or, if it corrects that table, start the reason in the sources with "superseded"`
		}
		m.Findings = append(m.Findings, finding)
		found = true
	}
	return found
}

func (m *importer) traceOf(t *checkout.Table) trace.Trace {
	if m.traces == nil {
		m.traces = map[*checkout.Table]trace.Trace{}
	}
	if m.traces[t] == nil {
		m.traces[t] = trace.Of(numbersOf(t).Points)
	}
	return m.traces[t]
}

// checkCopies refuses a current table that is a copy of banned measurements, and a past one whose ban would leave
// a copy live in the archive.
func (m *importer) checkCopies(ctx context.Context, s *step) error {
	if !s.table.History {
		return inspect.CheckCopies(ctx, m.client.ForInspection(), numbersOf(s.table), true)
	}
	if s.event.Submit.Import.Ban != events.BanMeasurements {
		return nil
	}
	sample := inspect.SampleOf(trace.Of(numbersOf(s.table).Points))
	reply, err := m.client.Catalog.CopiesOutside(ctx, sample.Trace, sample.Rows)
	if err != nil {
		return err
	}
	reply.Copies = slices.DeleteFunc(reply.Copies, m.withdraws)
	if len(reply.Copies) == 0 {
		return nil
	}
	return fault.From(reply.Err(), fault.Refused).Hintf("%s", wire.WithdrawFirst)
}

// withdraws reports whether the import ends a submission before it sends any table.
func (m *importer) withdraws(copied client.Copy) bool {
	for _, subjects := range m.endings {
		if slices.Contains(subjects, events.About(events.AboutSubmission, copied.ID)) {
			return true
		}
	}
	return false
}
