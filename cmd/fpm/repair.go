package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/fault"
)

// The arguments of Client.Repair.
const (
	hashEverything = true
	onlyMissing    = false
)

func (a *app) repairCommand() *cobra.Command {
	return a.command(help{
		use:     "repair",
		short:   "Hash both of the archive's copies, and mend each from the other",
		example: "fpm repair",
	}, a.with(toRead, a.repair))
}

func (a *app) repair(ctx context.Context, c *client.Client, _ []string) error {
	reply, err := c.Operator.Repair(ctx, hashEverything)
	if err != nil {
		return err
	}
	a.out.result(reply, func() { a.printRepairs(reply.Repaired, reply.Lost) })
	if len(reply.Lost) > 0 {
		const prefix = "lost in both copies: "
		return fault.Integrity.Errorf("%s%s", prefix, strings.Join(reply.Lost, "\n"+prefix)).
			Hintf("submit the same files again, or copy them from a mirror into the archive's public/objects " +
				"and run this again")
	}
	return nil
}

func (a *app) printRepairs(repaired, lost []string) {
	for _, what := range repaired {
		a.out.line("repaired %s", what)
	}
	if len(lost) == 0 {
		a.out.line("both copies are whole")
	}
}

func (a *app) rebuildCommand() *cobra.Command {
	return a.command(help{
		use:     "rebuild",
		short:   "Throw away the projections and fold the log again",
		example: "fpm rebuild",
	}, a.with(toRead, a.rebuild))
}

func (a *app) rebuild(ctx context.Context, c *client.Client, _ []string) error {
	checkpoint, err := c.Operator.Rebuild(ctx)
	if err != nil {
		return err
	}
	// The public tree is a projection too.
	if _, err := c.Operator.Repair(ctx, onlyMissing); err != nil {
		return err
	}
	result := map[string]any{"size": checkpoint.Size, "root": checkpoint.Root}
	a.out.resultLine(result, "rebuilt the projections from %d events", checkpoint.Size)
	return nil
}
