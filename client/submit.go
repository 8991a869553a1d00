package client

import (
	"context"
	"io/fs"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/projections/catalog"
)

// SubmitOptions say what a submission declares besides its files. The zero value suits most.
type SubmitOptions struct {
	// Strip submits a copy of a run without credentials, host names, UUIDs and generated text.
	Strip bool
	// Attestation is the system or the attestation to cite, or NoAttestation. By default it is the one system of the
	// lab that fits, if just one does.
	Attestation string
	// Corrects declares that these are the measurements of a submission whose labels were wrong.
	Corrects catalog.Ref
	// BorrowedFrom declares that a submission's measurements stand in for something that was not measured.
	BorrowedFrom catalog.Ref
	// ShownIn, if set, is the folder from which a refusal names the files.
	ShownIn string
	// Fitting, if set, is told which systems fit when Attestation is empty and any does. One is cited only if it is alone.
	Fitting func(systems []string)
}

// Refusal is the failure of a submission whose files break a rule. Its kind is fault.Refused.
type Refusal struct {
	// Findings has each error, and any warnings.
	Findings admission.Findings
}

// Error lists the findings.
func (r *Refusal) Error() string { return r.Unwrap().Error() }

// Unwrap returns the failure as package fault sorts it.
func (r *Refusal) Unwrap() error { return r.Findings.Err() }

// Submit checks the table or the run at the top of files, then signs and sends it. Submitting the same files again is
// safe, and gives a receipt with Repeat set. If the files break a rule, the error is a *Refusal, and nothing is sent.
func (c *Client) Submit(ctx context.Context, files fs.FS, options SubmitOptions) (Receipt, error) {
	_, check, err := dataset.FindFS(files, options.Strip)
	if err != nil {
		return Receipt{}, err
	}
	return c.SubmitChecked(ctx, check(), options)
}

// SubmitChecked is Submit for files that admission has read already, so it ignores Strip.
// It leaves the findings of the archive's policies in the report.
func (c *Client) SubmitChecked(ctx context.Context, report *admission.Report, options SubmitOptions) (Receipt, error) {
	policies, err := c.Catalog.InForce(ctx)
	if err != nil {
		return Receipt{}, err
	}
	draft, draftErr := c.PrepareSubmission(ctx, report, policies, options)
	// Judged even if the draft is not whole, so that the caller can show every finding at once.
	// With no archive, since the server inspects the parent and searches for copies itself.
	_, err = inspect.Run(ctx, nil, inspect.Request{Draft: draft})
	if draftErr != nil {
		return Receipt{}, draftErr
	}
	if err != nil {
		return Receipt{}, err
	}
	if report.Findings.Refuses() {
		return Receipt{}, &Refusal{Findings: dataset.Locate(report.Findings, options.ShownIn)}
	}
	event := report.Event()
	receipt, err := c.Publish(ctx, event, report.Files)
	if err != nil {
		return Receipt{}, err
	}
	if receipt.Repeat && options.Attestation != "" {
		if err := c.checkSameCitation(ctx, receipt, event.Submit.Attestation); err != nil {
			return Receipt{}, err
		}
	}
	return receipt, nil
}

// PrepareSubmission finds the attestation that a report cites and the source that it declares, for inspect.Run.
// It sends nothing. With an error, the draft has what was found until then.
func (c *Client) PrepareSubmission(
	ctx context.Context, report *admission.Report, policies admission.Policies, options SubmitOptions,
) (*inspect.Draft, error) {
	draft := &inspect.Draft{Report: report, Policies: policies}
	if options.Corrects != "" && options.BorrowedFrom != "" {
		return draft, fault.Usage.Errorf("a submission cannot both correct and borrow measurements")
	}
	if err := c.cite(ctx, draft, options); err != nil {
		return draft, err
	}
	return draft, c.declareSource(ctx, draft, options)
}

// cite sets the attestation that a draft cites.
func (c *Client) cite(ctx context.Context, draft *inspect.Draft, options SubmitOptions) error {
	if c.Member.Name == "" {
		return nil
	}
	cited, fitting, err := c.citation(ctx, draft.Report, draft.Policies.Registry, options.Attestation)
	if err != nil {
		return err
	}
	draft.Policies.Cited = cited
	if cited != nil && options.Attestation == "" {
		fitting = []string{cited.System}
	}
	if fitting != nil && options.Fitting != nil {
		options.Fitting(fitting)
	}
	return nil
}

// declareSource sets where the measurements come from: by an option, or by the sidecar of a derived table.
func (c *Client) declareSource(ctx context.Context, draft *inspect.Draft, options SubmitOptions) error {
	var relation events.Relation
	var source string
	switch {
	case options.Corrects != "":
		relation, source = events.Corrects, string(options.Corrects)
	case options.BorrowedFrom != "":
		relation, source = events.Borrowed, string(options.BorrowedFrom)
	default:
		relation, source = events.Derived, document.As[string](draft.Report.Sidecar, admission.DerivedField)
	}
	if source == "" {
		return nil
	}
	ref, err := catalog.ParseRef(source)
	if err != nil {
		return err
	}
	found, err := c.Catalog.Find(ctx, catalog.Lookup{Ref: ref})
	if err != nil {
		return err
	}
	draft.Source = events.Source{Relation: relation, Submission: found.View.Subject().Digest.SHA256}
	return nil
}

// checkSameCitation refuses to call a submission done when the log has its files with other hardware than was asked for.
func (c *Client) checkSameCitation(ctx context.Context, repeat Receipt, attestation digest.Digest) error {
	earlier, err := c.Proven.EventAt(ctx, repeat.Index)
	if err != nil {
		return err
	}
	if earlier.Submit.Attestation == attestation {
		return nil
	}
	id := earlier.ID.Short()
	return fault.Refused.Errorf("you have submitted these files already, as %s, and that cites other hardware", id).
		Hintf(`to change that, first run "fpm withdraw %s --ban none --reason TEXT"`, id)
}

// DryRun asks whether the archive would take a submission, from this client's member if it has one.
func (k Catalog) DryRun(ctx context.Context, event *events.Event) error {
	request := wire.DryRunRequest{Subjects: event.Subjects, Submit: *event.Submit, Key: k.client.credential()}
	_, err := wire.DryRun.Call(ctx, k.client.conn, request)
	return err
}
