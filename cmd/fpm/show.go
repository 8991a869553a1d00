package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/events"
	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/policy/admission"
	"example.com/fpm/projections/catalog"
)

type showCmd struct {
	*app
	at moment
}

type shownSubmission struct {
	*catalog.Submission
	Reproductions []compare.Reproduction `json:"reproductions,omitempty"`
}

func (a *app) showCommand() *cobra.Command {
	cmd := &showCmd{app: a}
	command := a.command(help{
		use:     "show REF",
		short:   "Show a submission and its standing",
		example: "fpm show 3f80617c\nfpm show 3f80617c --at 12",
	}, a.withRefs(toRead, cmd.run))
	command.Flags().Var(&cmd.at, "at", atHelp)
	return command
}

func (cmd *showCmd) run(ctx context.Context, c *client.Client, refs []catalog.Ref) error {
	found, err := c.Catalog.Find(ctx, catalog.Lookup{Ref: refs[0], At: cmd.at.Moment, Reproductions: true})
	if err != nil {
		return err
	}
	reproductions, err := compare.Reproductions(ctx, c.ForInspection(), found.View, found.Reproductions)
	if err != nil {
		cmd.say("warning: its reproductions cannot be compared: %v", err)
	}
	shown := shownSubmission{Submission: found.View, Reproductions: reproductions}
	cmd.out.result(shown, func() { cmd.print(shown) })
	return nil
}

func (cmd *showCmd) print(shown shownSubmission) {
	cmd.printSubmission(shown.Submission)
	for _, r := range shown.Reproductions {
		cmd.out.line("reproduced by %s in %.12s (%s): %d shared rows differ by %s%% at the median, and %s%% at most",
			r.Submitter, r.ID, r.Status, r.Shared, compare.Show(r.Median), compare.Show(r.Largest))
	}
	identity, _ := document.ParseObject(shown.Identity) // a digest that was only withdrawn has none
	columns := cmd.out.columns()
	for _, name := range slices.Sorted(maps.Keys(identity)) {
		columns.row("identity."+name, document.Show(identity[name]))
	}
	columns.end()
}

func (a *app) printSubmission(s *catalog.Submission) {
	columns := a.out.columns()
	standingFields(columns, s)
	if s.ID != "" { // else it is a digest that was withdrawn and never submitted
		historyFields(columns, s)
		contentFields(columns, s)
	}
	columns.end()
}

func standingFields(columns columns, s *catalog.Submission) {
	columns.field("submission", s.ID)
	columns.field(cmp.Or(s.Kind, events.RoleTable), s.SHA256.String())
	columns.field("status", s.Standing())
	columns.field("reason", s.Reason)
	columns.field("successor", s.Successor)
	for _, id := range s.Replaces {
		columns.field("replaces", id)
	}
	columns.field("bad rows", s.BadRows.String())
	columns.field(string(s.Source.Relation), s.Source.Submission)
	for _, dispute := range s.Disputes {
		columns.field("dispute", fmt.Sprintf("by %s, event %d", dispute.Member, dispute.Index))
	}
}

func historyFields(columns columns, s *catalog.Submission) {
	arrived := "submitted"
	if s.Imported {
		arrived = "imported"
	}
	columns.field(arrived, fmt.Sprintf("by %s of %s at %s, event %d", s.Submitter, s.Org, s.SubmittedAt, s.Index))
	for _, review := range s.Reviews {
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
		verdict += fmt.Sprintf(" by %s, event %d", review.Reviewer, review.Index)
		columns.field("review", withReason(verdict, review.Reason))
	}
	for _, vote := range s.Votes {
		columns.field("vote", fmt.Sprintf("%s would supersede it by %.12s", vote.Reviewer, vote.Successor))
	}
	for _, finding := range s.Findings {
		columns.field(string(finding.Severity), finding.String())
	}
	for _, policy := range s.Policies {
		columns.field("policy", policy.Name+", version "+policy.SHA256.Short())
	}
}

func contentFields(columns columns, s *catalog.Submission) {
	columns.field("measures", s.Configuration())
	if admission.KindOf(s.Kind).HasRows() {
		columns.field("rows", fmt.Sprintf("%d prefill, %d decode", s.Rows.Prefill, s.Rows.Decode))
	}
	if s.Hardware.Attestation != "" {
		var builtin hardware.Registry
		columns.field("hardware", fmt.Sprintf("%s, with %s (attestation %.12s)",
			s.Hardware.System, builtin.Describe(s.Hardware.GPUs), s.Hardware.Attestation))
	}
	for _, file := range s.Files {
		label := "file"
		if file.Redacted {
			label = "redacted"
		}
		columns.field(label, fmt.Sprintf("%s (%s, %d bytes, %s)", file.Name, file.Role, file.Size, file.SHA256.Short()))
	}
}

// printFindings prints each on a line, after the indent.
func (a *app) printFindings(indent string, findings []events.Finding) {
	for _, finding := range findings {
		a.out.line("%s%s: %s", indent, finding.Severity, finding.String())
	}
}
