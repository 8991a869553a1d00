package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/events"
	"example.com/fpm/projections/catalog"
)

func (a *app) queueCommand() *cobra.Command {
	return a.command(help{
		use:     "queue",
		short:   "List what waits for your verdict or vote, with its findings (reviewers)",
		example: "fpm queue",
	}, a.with(toSign, a.listQueue))
}

func (a *app) listQueue(ctx context.Context, c *client.Client, _ []string) error {
	if c.Member.Name == "" {
		return c.Unknown()
	}
	if err := c.Member.Need(events.Reviewer, "review"); err != nil {
		return err
	}
	return listing(a.out, a.printQueued, matching(ctx, c, catalog.Query{Awaiting: c.Member.Name}))
}

func (a *app) printQueued(s *catalog.Submission) {
	a.printBriefly(s)
	for _, vote := range s.Votes {
		a.out.line("  %s would supersede it by %.12s", vote.Reviewer, vote.Successor)
	}
	a.printFindings("  ", s.Findings)
}
