package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"example.com/fpm/internal/client"
	"example.com/fpm/internal/document"
	"example.com/fpm/internal/fault"
	"example.com/fpm/internal/pins"
	"example.com/fpm/projections"
)

func (a *app) pin() *cobra.Command {
	return family("pin", "Pin tables, check that they still stand, and fetch them (consumers)", a.pinAdd(), a.pinCheck(), a.pinFetch(), a.pinUpdate())
}

func withPinOptions(command *cobra.Command, o *pins.Options) *cobra.Command {
	command.Flags().BoolVar(&o.Development, "allow-development", false, "accept tables that are admitted for development alone")
	command.Flags().BoolVar(&o.Strict, "strict", false, "refuse tables that are disputed, or whose measurements are borrowed")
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

func (a *app) standings(ctx context.Context, lock *pins.Lock, o pins.Options) ([]pins.Standing, error) {
	c, err := a.open(ctx, reading)
	if err != nil {
		return nil, fmt.Errorf("the standing of the pins is unknown: %w", err)
	}
	return lock.Check(ctx, c, o)
}

func (a *app) printStandings(all []pins.Standing) {
	a.out.result(map[string]any{"ok": pins.Verdict(all) == nil, "pins": all}, func() {
		for _, s := range all {
			a.out.line("%s: %s", s.Profile, cmp.Or(s.Problem, "table "+s.SHA256.Short()+" stands"))
		}
	})
	for _, s := range all {
		for _, warning := range s.Warnings {
			a.say("warning: %s: %s", s.Profile, warning)
		}
	}
}

func (a *app) pinAdd() *cobra.Command {
	var path, profile string
	var o pins.Options
	command := a.command("add REF... -o FILE", "Add reviewed tables to a lock file", "fpm pin add 3f80617c -o fpm.lock", func(ctx context.Context, args []string) (err error) {
		if profile != "" && len(args) > 1 {
			return fault.Usage.Errorf("--profile names one table, and %d are given", len(args))
		}
		var lock *pins.Lock
		if info, absent := os.Stat(path); absent == nil && info.Size() > 0 {
			if lock, err = a.readLock(path); err != nil {
				return err
			}
		}
		return a.withRefs(reading, func(ctx context.Context, c *client.Client, refs []projections.Ref) error {
			lock = cmp.Or(lock, pins.New(c.ID))
			names, err := lock.Add(ctx, c, refs, profile, o)
			if err == nil {
				err = lock.Save(path)
			}
			if err == nil {
				a.out.result(map[string]any{"profiles": names}, func() { a.out.line("%s pins %s", path, join(names, ", ")) })
			}
			return err
		})(ctx, args)
	})
	command.Flags().StringVarP(&path, "output", "o", "", "the lock `FILE` to write or add to")
	command.Flags().StringVar(&profile, "profile", "", "the profile's `NAME`, in place of any that has it (default: system-backend-precision-tpN)")
	return required(a.withTree(withPinOptions(command, &o)), "output")
}

func (a *app) pinCheck() *cobra.Command {
	var o pins.Options
	return a.withTree(withPinOptions(a.command("check FILE", "Fail unless every pinned table stands; takes a lock file or hf_dataset.json", "fpm pin check fpm.lock",
		func(ctx context.Context, args []string) error {
			lock, err := a.readLock(args[0])
			if err != nil {
				return err
			}
			all, err := a.standings(ctx, lock, o)
			if err != nil {
				return err
			}
			a.printStandings(all)
			return pins.Verdict(all)
		}), &o))
}

func (a *app) pinFetch() *cobra.Command {
	var dir string
	var o pins.Options
	command := a.command("fetch FILE -o DIR", "Verify the pinned tables, and write each as the simulator reads it under DIR/PROFILE", "fpm pin fetch fpm.lock -o ./systems",
		func(ctx context.Context, args []string) error {
			lock, err := a.readLock(args[0])
			if err == nil {
				err = lock.MayFetch(o)
			}
			if err != nil {
				return err
			}
			all, unknown := a.standings(ctx, lock, o)
			switch {
			case unknown == nil:
				if err := lock.Fetch(ctx, a.client, all, dir); err != nil {
					return err
				}
				a.printStandings(all)
			case fault.Is(unknown, fault.Integrity) || ctx.Err() != nil:
				return unknown
			default:
				if lacks := lock.Offline(dir); lacks != nil {
					return fmt.Errorf("%v, and %w", lacks, unknown) //nolint:errorlint // the second decides the kind
				}
				a.say("warning: %v", unknown)
				a.out.result(map[string]any{"ok": true, "offline": true}, func() { a.out.line("%s has every pinned file, from an earlier fetch", dir) })
			}
			return nil
		})
	command.Flags().StringVarP(&dir, "output", "o", "", "the folder `DIR` to write to")
	return required(a.withTree(withPinOptions(command, &o)), "output")
}

func (a *app) pinUpdate() *cobra.Command {
	var o pins.Options
	return a.withTree(withPinOptions(a.command("update FILE", "Move each pin to its table's successor", "fpm pin update fpm.lock", func(ctx context.Context, args []string) error {
		lock, err := a.readLock(args[0])
		if err != nil {
			return err
		}
		all, err := a.standings(ctx, lock, o)
		if moved := lock.Follow(all, o); err == nil && moved != nil {
			if err := lock.Save(args[0]); err != nil {
				return err
			}
			for _, s := range moved {
				a.say("%s now pins submission %.12s, in place of %.12s: %s", s.Profile, s.Successor, s.ID, s.Reason)
			}
			all, err = a.standings(ctx, lock, o)
		}
		if err != nil {
			return err
		}
		a.printStandings(all)
		return pins.Verdict(all)
	}), &o))
}
