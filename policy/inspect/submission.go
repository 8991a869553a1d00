package inspect

import (
	"context"
	"slices"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/trace"
	"example.com/fpm/policy/admission"
)

// submission checks a draft or a submit event. A draft that passes has its event from then on.
func (in *inspection) submission(ctx context.Context) error {
	report, imported, err := in.read()
	if err != nil {
		return err
	}
	in.result.Report = report
	if imported == nil && report.Source.Relation != events.Derived {
		report.AsNew()
	}
	if imported.IsHistory() {
		return report.AsHistory().Confirm(in.Event.Submit.Facts)
	}
	policies, err := in.policies(ctx)
	if err != nil {
		return err
	}
	report.Under(policies)

	if in.Draft != nil {
		if report.Findings.Refuses() {
			return nil
		}
		in.Event = report.Event()
	}
	if err := in.confirm(ctx); err != nil {
		return err
	}
	switch {
	case imported.IsReviewed():
		return checkRecordAmong(in.Files[in.Event.OwnFiles():], report, imported.Admission)
	case imported == nil && in.archive != nil:
		return checkParent(ctx, in.archive, in.Event, report)
	}
	return nil
}

// read applies the rules that need nothing but the files. A draft has been through them.
func (in *inspection) read() (*admission.Report, *events.Import, error) {
	if in.Draft != nil {
		in.Draft.Report.Source = in.Draft.Source
		return in.Draft.Report, nil, nil
	}
	submit, own := in.Event.Submit, in.Event.OwnFiles()
	if err := admission.CheckImported(in.Files[own:]).Err(); err != nil {
		return nil, nil, err
	}
	report := admission.Check(in.Files[:own]).AsSigned(submit.Facts)
	report.Source = submit.Source
	return report, submit.Import, nil
}

func (in *inspection) policies(ctx context.Context) (admission.Policies, error) {
	if in.Draft != nil {
		return in.Draft.Policies, nil
	}
	policies, err := PoliciesAt(ctx, in.archive, in.Event.Seen.Size)
	if err != nil {
		return policies, err
	}
	policies.Cited, err = cite(ctx, in.archive, in.Event.Submit.Attestation)
	return policies, err
}

// confirm holds a signed event to the report. A draft's event was made from the report, and goes to the ledger instead.
func (in *inspection) confirm(ctx context.Context) error {
	if in.Draft == nil {
		return in.result.Report.Confirm(in.Event.Submit.Facts)
	}
	if in.Draft.Preview == nil {
		return nil
	}
	return in.Draft.Preview(ctx, in.Event)
}

// checkParent holds a derived table to the parent that its sidecar names. Policies rely on that.
func checkParent(ctx context.Context, archive Archive, event *events.Event, report *admission.Report) error {
	named, source := report.Sidecar[admission.DerivedField], event.Submit.Source
	if named == nil && source.Relation != events.Derived {
		return nil
	}
	if source.Relation != events.Derived || named != source.Submission.String() {
		return fault.Refused.Errorf("the sidecar's %s is not the parent that the event declares", admission.DerivedField).
			Hintf("declare no other source, or take that field out")
	}
	parent, err := submitEvent(ctx, archive, source.Submission)
	if err != nil {
		return err
	}
	numbers, err := Numbers(ctx, archive, source.Submission)
	if err != nil {
		return err
	}
	if err := report.CheckDerived(numbers); err != nil {
		return err
	}
	if !slices.Equal(event.Evidence(), parent.Evidence()) {
		return fault.Refused.Errorf("a derived table has its parent's evidence, and this one has other files").
			Hintf(`make it with "fpm derive"`)
	}
	return nil
}

// statesWarnings refuses a submission that does not list the findings, or an approval that does not accept them.
func statesWarnings(event *events.Event, findings admission.Findings) error {
	if event.Review != nil {
		return event.Review.Accepts(findings)
	}
	if !slices.Equal(event.Submit.Findings, findings) {
		return fault.Refused.Errorf("the event does not state the warnings that its files give: %v", findings).
			Hintf("submit with the same version of fpm as the archive runs")
	}
	return nil
}

// copies compares a submitted or approved table with what the archive holds now.
func (in *inspection) copies(ctx context.Context) error {
	catalog, ok := in.archive.(Catalog)
	if !ok {
		return nil
	}
	n := newcomer{Report: in.result.Report}
	submit := in.Event.Submit
	switch {
	case submit == nil: // an approval, since a ban may have come after the submission
		n.Self = in.Event.Target().Digest.SHA256
		n.BansOnly = true
	case submit.Import.IsHistory(): // it has ended, so it may be a copy of anything
		in.result.Trace = trace.Of(in.result.Report.Points)
		return nil
	default:
		n.Source = submit.Source.Submission
		n.BansOnly = submit.Source.Relation == events.Derived || submit.Import != nil
	}
	if in.BeforeCopies != nil {
		if err := in.BeforeCopies(); err != nil {
			return err
		}
	}
	var err error
	in.result.Trace, err = n.check(ctx, catalog)
	return err
}
