package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/internal/dataset/transfer"
	"example.com/fpm/policy/rules"
)

func (a *app) importCheckout() *cobra.Command {
	var sources string
	var noPolicy bool
	options := transfer.ImportOptions{Progress: a.progress}
	command := a.command("import CHECKOUT --sources FILE", "Bring in a dataset with its reviews, withdrawals and history (admins)",
		"fpm import ./dataset --sources sources.json --dry-run", a.with(signs, func(ctx context.Context, c *client.Client, args []string) (err error) {
			if options.Sources, err = readSources(sources); err != nil {
				return err
			}
			if options.Dir = args[0]; !noPolicy {
				options.Fallback = rules.Builtins()
			}
			result, err := transfer.Import(ctx, c, options)
			if err == nil || result.Findings.Refuses() {
				a.out.result(result, func() {
					if err == nil {
						a.printImport(result, options.DryRun)
					}
				})
			}
			return err
		}))
	flags := command.Flags()
	flags.StringVar(&sources, "sources", "", sourcesHelp)
	flags.BoolVar(&options.DryRun, "dry-run", false, "check everything, say what would be added, and stop")
	flags.BoolVar(&options.TrustCatalog, "trust-catalog", false, "take a table that has no review record, and that no policy governs, as reviewed")
	flags.BoolVar(&noPolicy, "no-builtin-policy", false, "do not set the built-in policies that govern the checkout in an archive that has none")
	return required(command, "sources")
}

func (a *app) printImport(result *transfer.Imported, dryRun bool) {
	a.sayFindings(result.Findings)
	set, imported := "set", "imported"
	if dryRun {
		set, imported = "would set", "would import"
	}
	for _, name := range result.Policies {
		a.out.line("%s the built-in policy %s, which governs tables of this checkout", set, name)
	}
	a.out.line("%s %s, %d unreviewed, %d as history, and %s; the archive had %d already", imported, count(result.Reviewed, "reviewed table"),
		result.Unreviewed, result.History, count(result.Withdrawn, "withdrawn digest"), result.Skipped)
	if result.Unreviewed > 0 {
		a.say("a table with no review record is not exported until it is reviewed; importing again with --trust-catalog takes it as reviewed")
	}
}
