package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/dataset/checkout"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
)

type checkCmd struct {
	*app
	submitFlags
	policy  string
	sources string

	options checkout.Options // the policies and the lists that those two name
	verdict verdict
}

func (a *app) checkCommand() *cobra.Command {
	cmd := &checkCmd{app: a}
	command := a.command(help{
		use:     "check PATH...",
		short:   "Give the archive's verdict on a table, a run or a checkout, without submitting",
		example: "fpm check examples/h100/dense-8b\nfpm check ./dataset --sources sources.json",
	}, cmd.run)
	flags := command.Flags()
	flags.StringVar(&cmd.policy, "policy", "", policyHelp)
	flags.StringVar(&cmd.sources, "sources", "", sourcesHelp+"; also checks a checkout's manifests and catalog")
	cmd.add(command)
	return command
}

func (cmd *checkCmd) run(ctx context.Context, paths []string) error {
	policies, err := cmd.policiesFor(ctx, cmd.policy)
	if err != nil {
		return err
	}
	cmd.options = checkout.Options{Policies: policies, Progress: cmd.progress("checking")}
	err = cmd.checkAll(ctx, paths)
	if fault.Is(err, fault.Refused) {
		cmd.verdict.addFindings(inputFinding(explain(err, fault.Refused)))
	} else if err != nil {
		return err
	}
	return cmd.reportVerdict(&cmd.verdict, "passed")
}

// inputFinding reports an input that could not be checked at all, in the same form as any other fault.
func inputFinding(cause *fault.Error) events.Finding {
	return events.Finding{Rule: "input", Severity: events.Error, Message: cause.Message, Hint: cause.Hint}
}

// checkAll stops at the first input that cannot be checked.
func (cmd *checkCmd) checkAll(ctx context.Context, paths []string) error {
	if cmd.sources != "" {
		sources, err := readSources(cmd.sources)
		if err != nil {
			return err
		}
		cmd.options.Sources = sources
	}
	for _, path := range paths {
		check := cmd.checkSubmission
		if checkout.Is(path) {
			check = cmd.checkCheckout
		}
		if err := check(ctx, path); err != nil {
			return err
		}
	}
	return nil
}

func (cmd *checkCmd) checkCheckout(ctx context.Context, dir string) error {
	checked, err := checkout.Check(ctx, dir, cmd.options)
	if err != nil {
		return err
	}
	for _, t := range checked.Tables {
		cmd.verdict.addTable(t.Path, t.SHA256, t.Submit.Facts.Policies)
	}
	cmd.verdict.addFindings(checked.Findings...)
	return nil
}

// checkSubmission is the dry run of "fpm submit".
func (cmd *checkCmd) checkSubmission(ctx context.Context, arg string) error {
	path, check, err := dataset.Find(arg, cmd.strip)
	if err != nil {
		return err
	}
	report := check()
	archive, draft, err := cmd.draft(ctx, report)
	if err != nil {
		return err
	}
	_, refusal := inspect.Run(ctx, archive, inspect.Request{Draft: draft})
	if refusal != nil && !fault.Is(refusal, fault.Refused) {
		return refusal
	}
	cmd.verdict.add(path, report)
	if cmd.options.Sources != nil && report.Kind().HasRows() {
		_, findings := cmd.options.Sources.Judge(report, path)
		cmd.verdict.addFindings(findings...)
	}
	if refusal != nil {
		cmd.verdict.addFindings(admission.LedgerFinding(path, refusal))
	}
	return nil
}

// draft returns what to inspect, and the archive to inspect it against. That is nil if none is open.
func (cmd *checkCmd) draft(ctx context.Context, report *admission.Report) (inspect.Archive, *inspect.Draft, error) {
	c := cmd.client
	if c == nil {
		if cmd.attestation != "" && cmd.attestation != client.NoAttestation {
			return nil, nil, fault.Usage.Errorf("--attestation needs --archive and --key, and no --policy")
		}
		return nil, &inspect.Draft{Report: report, Policies: cmd.options.Policies}, nil
	}
	draft, err := c.PrepareSubmission(ctx, report, cmd.options.Policies, cmd.submitOptions(cmd.submitFlags))
	if err != nil {
		return nil, nil, err
	}
	draft.Preview = c.Catalog.DryRun
	return c.ForInspection(), draft, nil
}
