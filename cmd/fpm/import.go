package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/internal/dataset/transfer"
	"example.com/fpm/policy/rules"
)

type importCmd struct {
	*app
	sources         string
	noBuiltinPolicy bool
	options         transfer.ImportOptions
}

func (a *app) importCommand() *cobra.Command {
	cmd := &importCmd{app: a, options: transfer.ImportOptions{Progress: a.progress}}
	command := a.command(help{
		use:     "import CHECKOUT --sources FILE",
		short:   "Bring in a dataset with its reviews, withdrawals and history (admins)",
		example: "fpm import ./dataset --sources sources.json --dry-run",
	}, a.with(toSign, cmd.run))
	flags := command.Flags()
	flags.StringVar(&cmd.sources, "sources", "", sourcesHelp)
	flags.BoolVar(&cmd.options.DryRun, "dry-run", false, "check everything, say what would be added, and stop")
	flags.BoolVar(&cmd.options.TrustCatalog, "trust-catalog", false,
		"take a table that has no review record, and that no policy governs, as reviewed")
	flags.BoolVar(&cmd.noBuiltinPolicy, "no-builtin-policy", false,
		"do not set the built-in policies that govern the checkout in an archive that has none")
	markRequired(command, "sources")
	return command
}

func (cmd *importCmd) run(ctx context.Context, c *client.Client, args []string) error {
	sources, err := readSources(cmd.sources)
	if err != nil {
		return err
	}
	cmd.options.Dir = args[0]
	cmd.options.Sources = sources
	if !cmd.noBuiltinPolicy {
		cmd.options.Fallback = rules.Builtins()
	}
	result, err := transfer.Import(ctx, c, cmd.options)
	result.Findings = explainFindings(result.Findings)
	if err != nil {
		if result.Findings.Refuses() {
			cmd.out.resultIfJSON(result) // as text, the error has the findings
		}
		return err
	}
	cmd.out.result(result, func() { cmd.print(result) })
	return nil
}

func (cmd *importCmd) print(result *transfer.Imported) {
	cmd.sayFindings(result.Findings)
	for _, name := range result.Policies {
		cmd.out.line("%s the built-in policy %s, which governs tables of this checkout",
			doneOrWould(cmd.options.DryRun, "set", "set"), name)
	}
	cmd.out.line("%s %s, %d unreviewed, %d as history, and %s; the archive had %d already",
		doneOrWould(cmd.options.DryRun, "imported", "import"), count(result.Reviewed, "reviewed table"),
		result.Unreviewed, result.History, count(result.Withdrawn, "withdrawn digest"), result.Skipped)
	if result.Unreviewed > 0 {
		cmd.say("a table with no review record is not exported until it is reviewed; " +
			"importing again with --trust-catalog takes it as reviewed")
	}
}
