package main

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"example.com/fpm/internal/client"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/fault"
	"example.com/fpm/policy/admission"
)

func (a *app) submit() *cobra.Command {
	return a.command("submit PATH", "Check a table and its sidecar, sign them and send them (labs)",
		"fpm submit examples/h100/dense-8b", func(ctx context.Context, args []string) error {
			table, err := dataset.FindTable(args[0])
			if err != nil {
				return err
			}
			// The files are checked while the archive opens.
			checked := make(chan *admission.Report, 1)
			go func() { checked <- dataset.Check(table) }()
			c, err := a.open(ctx, signs)
			if err != nil {
				return err
			}
			policies, err := c.InForce(ctx)
			if err != nil {
				return err
			}
			report := (<-checked).Under(policies)
			findings := dataset.Locate(report.Findings, filepath.Dir(table))
			var receipt client.Receipt
			if err = findings.Err(); err == nil {
				receipt, err = c.Publish(client.WithProgress(ctx, a.progress("sending")), report.Event(), report.Files)
			}
			if fault.Is(err, fault.Refused) {
				a.printRefusal(report, findings, fault.From(err, fault.Refused))
			}
			if err != nil {
				return err
			}
			return a.printOutcome(ctx, c, receipt, receipt.Event)
		})
}

// printRefusal gives a refused submission the fields of an accepted one.
func (a *app) printRefusal(report *admission.Report, findings admission.Findings, cause *fault.Error) {
	if !findings.Refuses() {
		findings = append(findings, admission.LedgerFinding("", cause))
	}
	refusal := map[string]any{"id": "", "sha256": "", "status": "refused", "policies": report.Facts.Policies, "findings": findings, "error": cause.Message, "hint": cause.Hint}
	if len(report.Files) > 0 {
		refusal["sha256"] = report.Files[0].SHA256
	}
	a.out.result(refusal, func() {})
}
