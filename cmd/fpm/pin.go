package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/client/pins"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/projections/catalog"
)

func (a *app) pin() *cobra.Command {
	return family("pin", "Pin tables, check that they still stand, and fetch them (consumers)", a.pinAdd(), a.pinCheck(), a.pinFetch(), a.pinUpdate())
}

func withPinOptions(command *cobra.Command, o *pins.Options) *cobra.Command {
	command.Flags().BoolVar(&o.Development, "allow-development", false, "accept tables that are admitted for development alone")
	command.Flags().BoolVar(&o.Strict, "strict", false, "refuse tables that are disputed or borrowed, or that have a redacted file")
	return command
}

// readLock holds the rest of the command to the lock file's archive.
func (a *app) readLock(path string) (*pins.Lock, error) {
	lock, err := parseFile(path, document.MaxSize, pins.Parse)
	if err != nil || lock.Archive.IsZero() {
		return lock, err
	}
	if given := cmp.Or(a.archiveID, os.Getenv("FPM_ARCHIVE_ID")); given != "" && !strings.EqualFold(strings.TrimSpace(given), lock.Archive.String()) {
		return nil, fault.Refused.Errorf("%s pins tables of archive %s, not %s", path, lock.Archive, given).Hintf("check --archive-id")
	}
	a.archiveID = lock.Archive.String()
	return lock, nil
}

// openForPins says what a failure to connect leaves unknown.
func (a *app) openForPins(ctx context.Context) (*client.Client, error) {
	c, err := a.open(ctx, reading)
	if err != nil {
		return nil, fmt.Errorf("the standing of the pins is unknown: %w", err)
	}
	return c, nil
}

// reportStandings prints the standings, and returns their verdict.
func (a *app) reportStandings(all []pins.Standing, offline bool) error {
	verdict := pins.Verdict(all)
	stands := "stands"
	if offline {
		stands = "stood when this client last learnt of it"
	}
	a.out.result(map[string]any{"ok": verdict == nil, "pins": all, "offline": offline}, func() {
		for _, s := range all {
			if s.OK {
				a.out.line("%s: table %s %s", s.Profile, s.SHA256.Short(), stands)
			} else {
				a.out.line("%s: %s", s.Profile, s.Problem)
			}
		}
	})
	for _, s := range all {
		for _, warning := range s.Warnings {
			a.say("warning: %s: %s", s.Profile, warning)
		}
	}
	return verdict
}

func (a *app) pinAdd() *cobra.Command {
	var path, profile string
	var o pins.Options
	command := a.command("add REF... -o FILE", "Add reviewed tables to a lock file", "fpm pin add 3f80617c -o fpm.lock",
		func(ctx context.Context, args []string) error {
			if profile != "" && len(args) > 1 {
				return fault.Usage.Errorf("--profile names one table, and %d are given", len(args))
			}
			release, err := pins.Reserve(ctx, path)
			if err != nil {
				return err
			}
			defer release()
			var lock *pins.Lock
			if info, absent := os.Stat(path); absent == nil && info.Size() > 0 {
				if lock, err = a.readLock(path); err != nil {
					return err
				}
			}
			return a.withRefs(reading, func(ctx context.Context, c *client.Client, refs []catalog.Ref) error {
				if lock == nil {
					lock = pins.New(c.ID)
				}
				names, err := lock.Add(ctx, c, refs, profile, o)
				if err != nil {
					return err
				}
				if err := lock.Save(path); err != nil {
					return err
				}
				a.out.result(map[string]any{"profiles": names}, func() { a.out.line("%s pins %s", path, join(names, ", ")) })
				return nil
			})(ctx, args)
		})
	command.Flags().StringVarP(&path, "output", "o", "", "the lock `FILE` to write or add to")
	command.Flags().StringVar(&profile, "profile", "", "the profile's `NAME`, in place of any that has it (default: system-backend-precision-tpN)")
	return required(a.withTree(withPinOptions(command, &o)), "output")
}

func (a *app) pinCheck() *cobra.Command {
	var o pins.Options
	command := a.command("check FILE", "Fail unless every pinned table stands; takes a lock file or hf_dataset.json",
		"fpm pin check fpm.lock", func(ctx context.Context, args []string) error {
			lock, err := a.readLock(args[0])
			if err != nil {
				return err
			}
			c, err := a.openForPins(ctx)
			if err != nil {
				return err
			}
			all, err := lock.Check(ctx, c, o)
			if err != nil {
				return err
			}
			return a.reportStandings(all, false)
		})
	return a.withTree(withPinOptions(command, &o))
}

func (a *app) pinFetch() *cobra.Command {
	var dir string
	var offline bool
	var o pins.Options
	command := a.command("fetch FILE -o DIR", "Verify the pinned tables, and write each as the simulator reads it under DIR/PROFILE",
		"fpm pin fetch fpm.lock -o ./systems\nfpm pin fetch fpm.lock -o ./systems --offline",
		func(ctx context.Context, args []string) error {
			lock, err := a.readLock(args[0])
			if err != nil {
				return err
			}
			if err := lock.MayFetch(o); err != nil {
				return err
			}
			fetch := a.fetchPins
			if offline {
				fetch = a.reusePins
			}
			all, err := fetch(ctx, lock, dir, o)
			if err != nil {
				return err
			}
			return a.reportStandings(all, offline)
		})
	command.Flags().StringVarP(&dir, "output", "o", "", "the folder `DIR` to write to")
	command.Flags().BoolVar(&offline, "offline", false,
		"ask no archive: hash what an earlier fetch left in DIR, and refuse what this client knows has ended")
	a.withTree(withPinOptions(command, &o)).MarkFlagsMutuallyExclusive("offline", "tree")
	return required(command, "output")
}

func (a *app) fetchPins(ctx context.Context, lock *pins.Lock, dir string, o pins.Options) ([]pins.Standing, error) {
	c, err := a.openForPins(ctx)
	if fault.Is(err, fault.Unavailable) {
		failure := fault.From(err, fault.Unavailable)
		return nil, failure.Hintf("%s; or add --offline to reuse the files of an earlier fetch", cmp.Or(failure.Hint, "try again"))
	}
	if err != nil {
		return nil, err
	}
	return lock.Fetch(ctx, c, dir, o)
}

func (a *app) reusePins(ctx context.Context, lock *pins.Lock, dir string, o pins.Options) ([]pins.Standing, error) {
	options, err := a.options(ctx, reading)
	if err != nil {
		return nil, err
	}
	return lock.Offline(dir, options, o)
}

func (a *app) pinUpdate() *cobra.Command {
	var o pins.Options
	command := a.command("update FILE", "Move each pin to its table's successor", "fpm pin update fpm.lock",
		func(ctx context.Context, args []string) error {
			release, err := pins.Reserve(ctx, args[0])
			if err != nil {
				return err
			}
			defer release()
			lock, err := a.readLock(args[0])
			if err != nil {
				return err
			}
			c, err := a.openForPins(ctx)
			if err != nil {
				return err
			}
			moved, all, err := lock.Update(ctx, c, o)
			if err != nil {
				return err
			}
			if moved != nil {
				if err := lock.Save(args[0]); err != nil {
					return err
				}
			}
			for _, s := range moved {
				a.say("%s now pins submission %.12s, in place of %.12s: %s", s.Profile, s.Successor, s.ID, s.Reason)
			}
			return a.reportStandings(all, false)
		})
	return a.withTree(withPinOptions(command, &o))
}
