package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/client/audit"
	"example.com/fpm/fault"
	"example.com/fpm/internal/server/host"
	"example.com/fpm/projections"
)

// watchPause is the time between two looks at the log.
const watchPause = 200 * time.Millisecond

func (a *app) watch() *cobra.Command {
	var where string
	var next int64
	var once bool
	command := a.command("watch", "Stream verified events, as text or with --json one object on each line", `fpm watch --from 0 --once --where 'status == "withdrawn"'`,
		func(ctx context.Context, _ []string) (err error) {
			var filter *projections.Filter
			if where != "" {
				if filter, err = projections.NewFilter(where); err != nil {
					return err
				}
				filter.While(ctx.Err)
			}
			for started, failing := false, false; ; started = true {
				err := a.look(ctx, &next, filter)
				// Printed with the archive closed, so that a slow reader holds up nobody.
				if err = errors.Join(err, a.out.flush()); ctx.Err() != nil {
					return nil //nolint:nilerr // an interrupt is how a watch ends
				}
				mayPass := errors.Is(err, client.ErrBehind) || (started && fault.Is(err, fault.Unavailable))
				if once || (err != nil && !mayPass) {
					return err
				}
				if err != nil && !failing {
					a.say("warning: %v; waiting to go on from event %d", err, next)
				}
				failing = err != nil
				a.awaitChange(ctx, next, failing)
			}
		})
	command.Flags().StringVar(&where, "where", "", "only events about a submission that then matches this `CEL` expression")
	command.Flags().Int64Var(&next, "from", -1, "start at this `INDEX`: the last that you saw, plus 1; -1 is the log's end")
	command.Flags().BoolVar(&once, "once", false, "stop at the log's end")
	return a.withTree(command)
}

// look holds the archive open only while it reads, since a folder has room for one command at a time.
func (a *app) look(ctx context.Context, next *int64, filter *projections.Filter) error {
	c, err := a.open(ctx, reading)
	if err != nil {
		return err
	}
	*next, err = audit.Since(ctx, c, *next, filter, func(seen audit.Seen) error {
		if a.out.json {
			a.out.jsonLine(seen)
		} else {
			a.printLink(seen.Link)
		}
		return nil
	})
	if fault.Is(err, fault.Unavailable) || !c.IsRemote() {
		err = cmp.Or(err, a.close(ctx))
	}
	return err
}

// awaitChange spares a folder from being opened while its head says that the log has not grown.
func (a *app) awaitChange(ctx context.Context, size int64, failing bool) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(watchPause):
		}
		if failing || a.tree != "" || host.Size(a.location()) != size {
			return
		}
	}
}
