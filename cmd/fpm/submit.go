package main

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/fault"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/policy/admission"
	"example.com/fpm/projections/catalog"
)

// submitFlags are what submit and check share.
type submitFlags struct {
	strip        bool
	attestation  string
	corrects     string
	borrowedFrom string
}

func (f *submitFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.strip, "strip", false,
		"use a copy of a run without credentials, host names, UUIDs and generated text")
	flags.StringVar(&f.attestation, "attestation", "",
		"cite this `SYSTEM|ID` of yours, or none (default: the one that fits, if just one does)")
	flags.StringVar(&f.corrects, "corrects", "",
		"declare that these are the measurements of this `REF`, whose labels were wrong")
	flags.StringVar(&f.borrowedFrom, "borrowed-from", "",
		"declare that the measurements of this `REF` stand in for something that was not measured")
	command.MarkFlagsMutuallyExclusive("corrects", "borrowed-from")
}

// submitOptions leaves out --strip, which applies when the files are read.
func (a *app) submitOptions(f submitFlags) client.SubmitOptions {
	return client.SubmitOptions{
		Attestation:  f.attestation,
		Corrects:     catalog.Ref(f.corrects),
		BorrowedFrom: catalog.Ref(f.borrowedFrom),
		Fitting:      a.sayCitation,
	}
}

func (a *app) sayCitation(fitting []string) {
	if len(fitting) == 1 {
		a.say("it cites your system %s, the only one that fits", fitting[0])
		return
	}
	a.say("it cites no hardware, since several of your systems fit: %s; choose one with --attestation", join(fitting, ", "))
}

type submitCmd struct {
	*app
	submitFlags
}

func (a *app) submitCommand() *cobra.Command {
	cmd := &submitCmd{app: a}
	command := a.command(help{
		use:     "submit PATH",
		short:   "Check a table or a run, sign it and send it (labs)",
		example: "fpm submit examples/h100/dense-8b\nfpm submit examples/runs/h100.json --strip",
	}, cmd.run)
	cmd.add(command)
	return command
}

func (cmd *submitCmd) run(ctx context.Context, args []string) error {
	path, check, err := dataset.Find(args[0], cmd.strip)
	if err != nil {
		return err
	}
	// The files are checked while the archive opens.
	checked := make(chan *admission.Report, 1)
	go func() { checked <- check() }()
	c, err := cmd.open(ctx, toSign)
	if err != nil {
		return err
	}
	options := cmd.submitOptions(cmd.submitFlags)
	options.ShownIn = filepath.Dir(path)
	return cmd.submit(ctx, c, <-checked, options)
}

// submit sends files that admission has read, and prints the outcome or the refusal.
func (a *app) submit(ctx context.Context, c *client.Client, report *admission.Report, options client.SubmitOptions) error {
	receipt, err := c.SubmitChecked(client.WithProgress(ctx, a.progress("sending")), report, options)
	if fault.Is(err, fault.Refused) {
		a.printRefusal(report, options.ShownIn, explain(err, fault.Refused))
	}
	if err != nil {
		return err
	}
	return a.reportOutcome(ctx, c, receipt, receipt.Event)
}

// printRefusal gives a refused submission the JSON fields of an accepted one. Its files are named from dir.
func (a *app) printRefusal(report *admission.Report, dir string, cause *fault.Error) {
	findings := dataset.Locate(report.Findings, dir)
	if !findings.Refuses() {
		findings = append(findings, admission.LedgerFinding("", cause))
	}
	sha256 := ""
	if file := report.Main(); file.Blob != nil {
		sha256 = file.SHA256.String()
	}
	a.out.resultIfJSON(map[string]any{
		"id":       "",
		"sha256":   sha256,
		"status":   "refused",
		"policies": report.Facts.Policies,
		"findings": explainFindings(findings),
		"error":    cause.Message,
		"hint":     cause.Hint,
	})
}
