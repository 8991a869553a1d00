// Package inspect checks an event against the files that it speaks of. A lab's dry run, the server and a deep audit
// all call Run. The ledger, which never opens a file, takes the event's claims as checked.
package inspect

import (
	"context"
	"errors"
	"fmt"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/trace"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/rules"
	"example.com/fpm/store/blob"
)

// Request is what to inspect: either an event with its files, or a draft.
type Request struct {
	Event *events.Event
	// Files are the event's own, and have the digests that it states.
	Files []blob.File
	// Logged says that the event is in the log already. What only held at its own time is then left out: the wording
	// of its warnings, and the search for copies.
	Logged bool
	// BeforeCopies, if set, is called just before the search for copies, so that the server can note the last ban
	// that the search covers.
	BeforeCopies func() error

	Draft *Draft
}

// Draft is a submission that has not been signed yet.
type Draft struct {
	// Report is from admission.Check. Run completes it in place, and does not read its files again.
	Report *admission.Report
	// Policies has the attestation that the submission will cite.
	Policies admission.Policies
	Source   events.Source
	// Preview, if set, asks the ledger about the event once the files have passed.
	Preview func(context.Context, *events.Event) error
}

// Result is what an inspection found out.
type Result struct {
	// Report is set for a draft, a submission and an approval.
	Report *admission.Report
	// Trace is that of a new or newly approved table, if the archive is a Catalog.
	Trace trace.Trace
	// Objection is set for a logged event that only today's admission would refuse.
	Objection *Objection
}

// Concerns reports whether Run has anything to check for an event.
func Concerns(event *events.Event) bool {
	return len(event.Files()) > 0 || event.Supersede != nil || event.Policy != nil
}

// Run makes the whole inspection: the files' own rules, the policies, the event's claims, a derived table's parent,
// and, if the archive is a Catalog, copies.
//
// What is wrong with a draft's files is in the report's findings, and is no error; what the archive has against it is.
// For a draft, archive may be nil, which leaves out the steps that need one.
func Run(ctx context.Context, archive Archive, request Request) (Result, error) {
	in := &inspection{Request: request, archive: archive}
	var err error
	switch {
	case request.Draft != nil:
		err = in.draft(ctx)
	case request.Logged:
		err = in.logged(ctx)
	default:
		err = in.proposed(ctx)
	}
	return in.result, err
}

// inspection is one call of Run.
type inspection struct {
	Request
	archive Archive
	result  Result
}

func (in *inspection) draft(ctx context.Context) error {
	if err := in.claims(ctx); err != nil {
		return err
	}
	if in.result.Report.Findings.Refuses() {
		return nil
	}
	return in.copies(ctx)
}

func (in *inspection) proposed(ctx context.Context) error {
	if err := checkVersion(in.Event); err != nil {
		return err
	}
	if err := in.claims(ctx); err != nil {
		return err
	}
	if in.result.Report == nil {
		return nil
	}
	if err := statesWarnings(in.Event, in.result.Report.Findings); err != nil {
		return err
	}
	return in.copies(ctx)
}

// claims checks what stays true of an event for ever.
func (in *inspection) claims(ctx context.Context) error {
	var err error
	event := in.Event
	switch {
	case in.Draft != nil || event.Submit != nil:
		err = in.submission(ctx)
	case event.Policy != nil && len(event.Policy.Source) > 0:
		err = checkPolicy(event.Policy)
	case event.Review != nil && event.Review.Approve:
		err = in.approval(ctx)
	case event.Supersede != nil:
		err = in.supersession(ctx)
	}
	if ctx.Err() != nil { // a policy that was cut short has given no verdict
		return fault.Unavailable.Errorf("the check was interrupted").Hintf("try again")
	}
	return err
}

func (in *inspection) approval(ctx context.Context) error {
	report, err := Recheck(ctx, in.archive, in.Event.Target().Digest.SHA256, in.Event.Seen.Size)
	if err != nil {
		return err
	}
	defer Release(report.Files)
	in.result.Report = report
	return checkRecordAmong(in.Files, report, in.Event.Review.Admission)
}

func (in *inspection) supersession(ctx context.Context) error {
	coverage, err := Coverage(ctx, in.archive, in.Event.Target(), in.Event.Successor())
	if errors.Is(err, ErrRedacted) {
		return nil // what the tables gave can no longer be known
	}
	if err != nil {
		return err
	}
	if stated := in.Event.Supersede.Coverage; stated != coverage {
		return fault.Refused.Errorf("the event states the coverage %+v, and the tables give %+v", stated, coverage).
			Hintf(`use "fpm supersede", which works it out`)
	}
	return nil
}

func checkPolicy(stated *events.Policy) error {
	refuse := func(cause error) error {
		return fault.Refused.Errorf("policy %s: %v", stated.Name, cause).
			Hintf("correct the policy; docs/policies.md describes the format")
	}
	p, err := rules.Load(stated.Source)
	if err != nil {
		return refuse(err)
	}
	if p.Name != stated.Name {
		return refuse(fmt.Errorf("its file names it %s", p.Name))
	}
	return nil
}
