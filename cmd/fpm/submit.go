package main

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"example.com/fpm/internal/client"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/fault"
	"example.com/fpm/policy/admission"
)

// submitFlags are what submit and check share.
type submitFlags struct {
	strip       bool
	attestation string
}

func (f *submitFlags) add(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&f.strip, "strip", false, "use a copy of a run without credentials, host names, UUIDs and generated text")
	command.Flags().StringVar(&f.attestation, "attestation", "", "cite this `SYSTEM|ID` of yours, or none (default: the one that fits, if just one does)")
	return command
}

// judge puts a report under the policies, with the attestation that it cites.
func (a *app) judge(ctx context.Context, report *admission.Report, policies admission.Policies, flags submitFlags) (err error) {
	var several []string
	if a.client != nil && a.client.Member.Name != "" {
		policies.Cited, several, err = a.client.Citation(ctx, report, policies.Registry, flags.attestation)
	} else if a.client == nil && flags.attestation != "" && flags.attestation != client.NoAttestation {
		err = fault.Usage.Errorf("--attestation needs --archive and --key, and no --policy")
	}
	if several != nil {
		a.say("it cites no hardware, since several of your systems fit: %s; choose one with --attestation", join(several, ", "))
	} else if policies.Cited != nil && flags.attestation == "" {
		a.say("it cites your system %s, the only one that fits", policies.Cited.System)
	}
	report.Under(policies)
	return err
}

func (a *app) submit() *cobra.Command {
	var flags submitFlags
	return flags.add(a.command("submit PATH", "Check a table or a run, sign it and send it (labs)",
		"fpm submit examples/h100/dense-8b\nfpm submit examples/runs/h100.json --strip", func(ctx context.Context, args []string) error {
			file, check, err := dataset.Find(args[0], flags.strip)
			if err != nil {
				return err
			}
			// The files are checked while the archive opens.
			checked := make(chan *admission.Report, 1)
			go func() { checked <- check() }()
			c, err := a.open(ctx, signs)
			if err != nil {
				return err
			}
			return a.send(ctx, c, <-checked, filepath.Dir(file), flags)
		}))
}

// send submits files that messages name from dir.
func (a *app) send(ctx context.Context, c *client.Client, report *admission.Report, dir string, flags submitFlags) error {
	policies, err := c.InForce(ctx)
	if err == nil {
		err = a.judge(ctx, report, policies, flags)
	}
	findings := dataset.Locate(report.Findings, dir)
	var receipt client.Receipt
	if err = cmp.Or(err, findings.Err()); err == nil {
		receipt, err = c.Publish(client.WithProgress(ctx, a.progress("sending")), report.Event(), report.Files)
	}
	if fault.Is(err, fault.Refused) {
		a.printRefusal(report, findings, fault.From(err, fault.Refused))
	}
	if err != nil {
		return err
	}
	return a.printOutcome(ctx, c, receipt, receipt.Event)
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
