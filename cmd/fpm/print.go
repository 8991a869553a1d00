package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/fpm/client"
	"example.com/fpm/client/audit"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

type receiptView struct {
	Event      digest.Digest `json:"event"`
	EventIndex int64         `json:"event_index"`
	Repeat     bool          `json:"repeat"`
	Lacks      int64         `json:"admins_needed,omitzero"`
}

func viewReceipt(r client.Receipt) receiptView {
	return receiptView{r.Event, r.Index, r.Repeat, r.Lacks}
}

func (a *app) noteRepeat(receipt client.Receipt) {
	if receipt.Repeat {
		a.say("nothing was added: event %d says this already", receipt.Index)
	}
	if receipt.Lacks > 0 {
		a.say(`not in force yet: it needs %s, who can run "fpm admin approve %d"`, count(int(receipt.Lacks), "more admin"), receipt.Index)
	}
}

// printAct reports an admin's event. done is said only if the event took effect.
func (a *app) printAct(receipt client.Receipt, err error, fields map[string]any, done string) error {
	if err != nil {
		return err
	}
	a.noteRepeat(receipt)
	fields = document.Merge(fields, document.Object{"event": receipt.Event, "event_index": receipt.Index, "repeat": receipt.Repeat})
	if receipt.Lacks > 0 {
		fields["admins_needed"] = receipt.Lacks
	}
	a.out.result(fields, func() {
		if receipt.Lacks > 0 {
			done = fmt.Sprint("your vote is event ", receipt.Index)
		}
		a.out.line("%s", done)
	})
	return nil
}

// outcome is the submission that an event was about, as it now stands.
type outcome struct {
	*catalog.Submission
	receiptView
	All []*catalog.Submission `json:"submissions,omitzero"` // where a command can name several
}

func (a *app) printOutcome(ctx context.Context, c *client.Client, receipt client.Receipt, submission digest.Digest) error {
	view, err := c.Outcome(ctx, receipt, submission)
	if err != nil {
		return err
	}
	a.noteRepeat(receipt)
	a.out.result(outcome{Submission: view, receiptView: viewReceipt(receipt)}, func() { a.printStanding(view) })
	a.sayFindings(view.Findings)
	if quorum := c.Genesis.Genesis.Quorum; len(view.Votes) > 0 {
		a.say("it is superseded once %d reviewers have voted for the same successor", quorum)
	} else if view.Status == ledger.Submitted && len(view.Reviews) > 0 {
		a.say("it has %d of the %d approvals that it needs", len(view.Reviews), quorum)
	}
	return nil
}

// sayFindings says each once, however often a command comes by it.
func (a *app) sayFindings(findings []events.Finding) {
	for _, finding := range findings {
		if !slices.Contains(a.said, finding) {
			a.said = append(a.said, finding)
			a.say("%s: %s", finding.Severity, finding)
		}
	}
}

func (a *app) printOutcomes(ctx context.Context, c *client.Client, receipt client.Receipt, before []*catalog.Submission) (err error) {
	views := make([]*catalog.Submission, len(before))
	for i, view := range before {
		if views[i], err = c.Outcome(ctx, receipt, view.Subject().Digest.SHA256); err != nil {
			return err
		}
	}
	a.noteRepeat(receipt)
	a.out.result(outcome{Submission: views[0], receiptView: viewReceipt(receipt), All: views}, func() {
		for _, view := range views {
			a.printStanding(view)
		}
	})
	return nil
}

func (a *app) printStanding(v *catalog.Submission) {
	if v.ID == "" {
		a.out.line("table %s: %s", v.SHA256, v.Standing())
	} else {
		a.out.line("submission %s (%s %s): %s", v.ID, v.Kind, v.SHA256.Short(), v.Standing())
	}
}

const briefForm = "%-12.12s  %-12.12s  %-11s  %-12s  %s"

func describeBriefly(v *catalog.Submission) string {
	status := string(v.Status)
	if v.Current {
		status += " *"
	}
	return fmt.Sprintf(briefForm, cmp.Or(v.ID, "-"), v.SHA256, cmp.Or(status, "unknown"), v.Submitter, v.Configuration()) + strings.TrimSuffix(" ("+v.Caveat()+")", " ()")
}

func (a *app) listViews(produce func(func(*catalog.Submission) error) error) error {
	if !a.out.json {
		a.out.line(briefForm, "SUBMISSION", "TABLE", "STATUS", "SUBMITTER", "CONFIGURATION (* marks its current table)")
	}
	return listing(a.out, func(v *catalog.Submission) { a.out.line("%s", describeBriefly(v)) }, produce)
}

func (a *app) printViews(views []*catalog.Submission) error {
	return a.listViews(func(item func(*catalog.Submission) error) (err error) {
		for _, view := range views {
			err = cmp.Or(err, item(view))
		}
		return err
	})
}

func (a *app) printView(v *catalog.Submission) {
	a.out.columns(func(line func(string, ...any)) {
		field := func(name, value string) {
			if value != "" {
				line("%s\t%s", name, value)
			}
		}
		field("submission", v.ID)
		field(cmp.Or(v.Kind, events.RoleTable), v.SHA256.String())
		field("status", v.Standing())
		field("reason", v.Reason)
		field("successor", v.Successor)
		for _, id := range v.Replaces {
			field("replaces", id)
		}
		field("bad rows", v.BadRows.String())
		field(string(v.Source.Relation), v.Source.Submission)
		for _, dispute := range v.Disputes {
			field("dispute", fmt.Sprintf("by %s, event %d", dispute.Member, dispute.Index))
		}
		if v.ID == "" {
			return
		}
		field(map[bool]string{false: "submitted", true: "imported"}[v.Imported], fmt.Sprintf("by %s of %s at %s, event %d", v.Submitter, v.Org, v.SubmittedAt, v.Index))
		for _, review := range v.Reviews {
			verdict := "rejected"
			if review.Approve {
				verdict = "approved for " + string(review.Admission)
			}
			if len(review.Accepted) > 0 {
				verdict += " in spite of " + join(review.Accepted, ", ")
			}
			if review.Imported {
				verdict += " elsewhere; not an independent review, but imported"
			}
			field("review", withReason(fmt.Sprintf("%s by %s, event %d", verdict, review.Reviewer, review.Index), review.Reason))
		}
		for _, vote := range v.Votes {
			field("vote", fmt.Sprintf("%s would supersede it by %.12s", vote.Reviewer, vote.Successor))
		}
		for _, finding := range v.Findings {
			field(string(finding.Severity), finding.String())
		}
		for _, policy := range v.Policies {
			field("policy", policy.Name+", version "+policy.SHA256.Short())
		}
		field("measures", v.Configuration())
		if v.Kind == events.RoleTable {
			field("rows", fmt.Sprintf("%d prefill, %d decode", v.Rows.Prefill, v.Rows.Decode))
		}
		if h := v.Hardware; h.Attestation != "" {
			field("hardware", fmt.Sprintf("%s, with %s (attestation %.12s)", h.System, hardware.Registry(nil).Describe(h.GPUs), h.Attestation))
		}
		for _, file := range v.Files {
			field(map[bool]string{false: "file", true: "redacted"}[file.Redacted], fmt.Sprintf("%s (%s, %d bytes, %s)", file.Name, file.Role, file.Size, file.SHA256.Short()))
		}
	})
}

func (a *app) printIdentity(v *catalog.Submission) {
	identity, _ := document.ParseObject(v.Identity)
	a.out.columns(func(line func(string, ...any)) {
		for _, name := range slices.Sorted(maps.Keys(identity)) {
			line("identity.%s\t%s", name, document.Show(identity[name]))
		}
	})
}

func withReason(text, reason string) string {
	if strings.TrimSpace(reason) == "" {
		return text
	}
	return text + ": " + reason
}

func (a *app) printLink(link audit.Link) {
	a.out.line("%6d  %s  %s  %s %s", link.Index, link.ID.Short(), link.Time, link.Signer, withReason(link.Summary, link.Reason))
}
