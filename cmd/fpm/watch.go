package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/client/audit"
	"example.com/fpm/fault"
	"example.com/fpm/internal/retry"
	"example.com/fpm/internal/server/host"
	"example.com/fpm/projections"
)

// watchCmd does not use Client.Watch, which keeps its client open: a folder has room for one command at a time.
type watchCmd struct {
	*app
	where string
	next  int64 // the index of the first event that is not printed yet
	once  bool
}

func (a *app) watchCommand() *cobra.Command {
	cmd := &watchCmd{app: a}
	command := a.command(help{
		use:     "watch",
		short:   "Stream verified events, as text or with --json one object on each line",
		example: `fpm watch --from 0 --once --where 'status == "withdrawn"'`,
	}, cmd.run)
	flags := command.Flags()
	flags.StringVar(&cmd.where, "where", "", "only events about a submission that then matches this `CEL` expression")
	flags.Int64Var(&cmd.next, "from", client.FromEnd,
		"start at this `INDEX`: the last that you saw, plus 1; -1 is the log's end")
	flags.BoolVar(&cmd.once, "once", false, "stop at the log's end")
	a.addTreeFlag(command)
	return command
}

func (cmd *watchCmd) run(ctx context.Context, _ []string) error {
	filter, err := cmd.filter(ctx)
	if err != nil {
		return err
	}
	failing := false
	for first := true; ; first = false {
		lookErr := cmd.look(ctx, filter)
		// Printed with a folder closed, so that a slow reader holds up nobody.
		err := errors.Join(lookErr, cmd.out.flush())
		if ctx.Err() != nil {
			return nil //nolint:nilerr // an interrupt is how a watch ends
		}
		if cmd.once || endsWatch(err, first) {
			return err
		}
		if err != nil && !failing {
			cmd.say("warning: %v; waiting to go on from event %d", err, cmd.next)
		}
		failing = err != nil
		cmd.awaitChange(ctx, failing)
	}
}

// endsWatch lets a watch wait out a copy that is behind, and an archive that was there at the first look.
func endsWatch(err error, firstLook bool) bool {
	switch {
	case err == nil, errors.Is(err, client.ErrBehind):
		return false
	case fault.Is(err, fault.Unavailable):
		return firstLook
	default:
		return true
	}
}

// filter is nil without --where.
func (cmd *watchCmd) filter(ctx context.Context) (*projections.Filter, error) {
	if cmd.where == "" {
		return nil, nil
	}
	filter, err := projections.NewFilter(cmd.where)
	if err != nil {
		return nil, err
	}
	filter.While(ctx.Err)
	return filter, nil
}

// look prints the new events. It leaves the client open only if that is connected to a server which answers.
func (cmd *watchCmd) look(ctx context.Context, filter *projections.Filter) error {
	c, err := cmd.open(ctx, toRead)
	if err != nil {
		return err
	}
	cmd.next, err = audit.Since(ctx, c, cmd.next, filter, cmd.print)
	if c.IsRemote() && !fault.Is(err, fault.Unavailable) {
		return err
	}
	closeErr := cmd.close(ctx)
	if err != nil {
		return err
	}
	return closeErr
}

func (cmd *watchCmd) print(seen audit.Seen) error {
	if cmd.out.json {
		cmd.out.jsonLine(seen)
	} else {
		cmd.printEvent(seen.Description)
	}
	return nil
}

// awaitChange pauses at least once. It spares a folder from being opened while its head says that the log has not grown.
func (cmd *watchCmd) awaitChange(ctx context.Context, failing bool) {
	paused := false
	retry.Policy{Pause: client.WatchPause}.Until(ctx, func() bool {
		if !paused {
			paused = true
			return false
		}
		return failing || cmd.publicTree != "" || host.Size(cmd.location()) != cmd.next
	})
}
