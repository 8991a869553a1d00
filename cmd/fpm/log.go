package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/client/audit"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/merkle"
)

func (a *app) logCommand() *cobra.Command {
	return a.command(help{
		use:     "log [REF]",
		short:   "List the events of the archive or of one submission, oldest first",
		example: "fpm log\nfpm log 3f80617c",
	}, a.withRefs(toRead, a.listEvents))
}

func (a *app) listEvents(ctx context.Context, c *client.Client, refs []catalog.Ref) error {
	return listing(a.out, a.printEvent, func(each func(audit.Description) error) error {
		describe := func(logged merkle.Logged) error { return each(audit.Describe(logged)) }
		if len(refs) == 0 {
			return c.Proven.Log(ctx, describe)
		}
		return c.Proven.History(ctx, refs[0], describe)
	})
}

func (a *app) printEvent(e audit.Description) {
	a.out.line("%6d  %s  %s  %s %s", e.Index, e.ID.Short(), e.Time, e.Signer, withReason(e.Summary, e.Reason))
}

func (a *app) bundleCommand() *cobra.Command {
	return a.command(help{
		use:     "bundle REF",
		short:   "Print an event's Sigstore bundle, byte for byte",
		example: "fpm bundle 3f80617c > submit.sigstore.json",
	}, a.withRefs(toRead, a.showBundle))
}

func (a *app) showBundle(ctx context.Context, c *client.Client, refs []catalog.Ref) error {
	logged, err := c.Proven.EventFor(ctx, refs[0])
	if err != nil {
		return err
	}
	_, err = a.out.Write(logged.Entry.Bundle)
	return err
}
