package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

type listCmd struct {
	*app
	statuses *choices[ledger.Status]
	where    string
	at       moment
}

func (a *app) listCommand() *cobra.Command {
	cmd := &listCmd{app: a, statuses: anyOf(ledger.Statuses...)}
	command := a.command(help{
		use:   "list",
		short: "List the submissions, of every status unless told",
		example: "fpm list --status reviewed\n" +
			`fpm list --where 'current && identity.system == "h100_sxm"' --at 2027-01-31`,
	}, a.with(toRead, cmd.run))
	flags := command.Flags()
	flags.Var(cmd.statuses, "status", "only this status; repeat the flag for several")
	flags.StringVar(&cmd.where, "where", "", "only those that match this `CEL` expression over the fields of show")
	flags.Var(&cmd.at, "at", atHelp)
	return command
}

func (cmd *listCmd) run(ctx context.Context, c *client.Client, _ []string) error {
	query := catalog.Query{Cursor: catalog.Cursor{At: cmd.at.Moment}, Statuses: cmd.statuses.chosen, Where: cmd.where}
	return cmd.printSubmissions(matching(ctx, c, query))
}

func matching(ctx context.Context, c *client.Client, query catalog.Query) producer[*catalog.Submission] {
	return func(each func(*catalog.Submission) error) error {
		for submission, err := range c.Catalog.List(ctx, query) {
			if err != nil {
				return err
			}
			if err := each(submission); err != nil {
				return err
			}
		}
		return nil
	}
}

// briefForm has fixed widths, so that a long list can be printed as it comes.
const briefForm = "%-12.12s  %-12.12s  %-11s  %-12s  %s"

func (a *app) printSubmissions(produce producer[*catalog.Submission]) error {
	if !a.out.json {
		a.out.line(briefForm, "SUBMISSION", "TABLE", "STATUS", "SUBMITTER", "CONFIGURATION (* marks its current table)")
	}
	return listing(a.out, a.printBriefly, produce)
}

func (a *app) printBriefly(s *catalog.Submission) { a.out.line("%s", describeBriefly(s)) }

func describeBriefly(s *catalog.Submission) string {
	status := cmp.Or(string(s.Status), "unknown")
	if s.Current {
		status += " *"
	}
	text := fmt.Sprintf(briefForm, cmp.Or(s.ID, "-"), s.SHA256, status, s.Submitter, s.Configuration())
	if caveat := s.Caveat(); caveat != "" {
		text += " (" + caveat + ")"
	}
	return text
}
