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
)

func (a *app) pinCommand() *cobra.Command {
	return family("pin", "Pin tables, check that they still stand, and fetch them (consumers)",
		a.pinAddCommand(), a.pinCheckCommand(), a.pinFetchCommand(), a.pinUpdateCommand())
}

// pinCmd has the flags of all four commands.
type pinCmd struct {
	*app
	options pins.Options
	output  string // add and fetch
	profile string // add
	offline bool   // fetch
}

// subcommand makes a command with the flags that all four share.
func (cmd *pinCmd) subcommand(h help, do action) *cobra.Command {
	command := cmd.command(h, do)
	flags := command.Flags()
	flags.BoolVar(&cmd.options.Development, "allow-development", false,
		"accept tables that are admitted for development alone")
	flags.BoolVar(&cmd.options.Strict, "strict", false,
		"refuse tables that are disputed or borrowed, or that have a redacted file")
	cmd.addTreeFlag(command)
	return command
}

func (a *app) pinAddCommand() *cobra.Command {
	cmd := &pinCmd{app: a}
	command := cmd.subcommand(help{
		use:     "add REF... -o FILE",
		short:   "Add reviewed tables to a lock file",
		example: "fpm pin add 3f80617c -o fpm.lock",
	}, cmd.add)
	flags := command.Flags()
	flags.StringVarP(&cmd.output, "output", "o", "", "the lock `FILE` to write or add to")
	flags.StringVar(&cmd.profile, "profile", "",
		"the profile's `NAME`, in place of any that has it (default: system-backend-precision-tpN)")
	markRequired(command, "output")
	return command
}

func (cmd *pinCmd) add(ctx context.Context, args []string) error {
	path := cmd.output
	if cmd.profile != "" && len(args) > 1 {
		return fault.Usage.Errorf("--profile names one table, and %d are given", len(args))
	}
	release, err := pins.Reserve(ctx, path)
	if err != nil {
		return err
	}
	defer release()
	var lock *pins.Lock
	if hasContent(path) {
		lock, err = cmd.readLock(path)
		if err != nil {
			return err
		}
	}
	c, refs, err := cmd.openWithRefs(ctx, toRead, args)
	if err != nil {
		return err
	}
	if lock == nil {
		lock = pins.New(c.ID)
	}
	names, err := lock.Add(ctx, c, refs, cmd.profile, cmd.options)
	if err != nil {
		return err
	}
	if err := lock.Save(path); err != nil {
		return err
	}
	cmd.out.resultLine(map[string]any{"profiles": names}, "%s pins %s", path, join(names, ", "))
	return nil
}

func hasContent(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() > 0
}

func (a *app) pinCheckCommand() *cobra.Command {
	cmd := &pinCmd{app: a}
	return cmd.subcommand(help{
		use:     "check FILE",
		short:   "Fail unless every pinned table stands; takes a lock file or hf_dataset.json",
		example: "fpm pin check fpm.lock",
	}, cmd.check)
}

func (cmd *pinCmd) check(ctx context.Context, args []string) error {
	lock, err := cmd.readLock(args[0])
	if err != nil {
		return err
	}
	c, err := cmd.openArchive(ctx)
	if err != nil {
		return err
	}
	standings, err := lock.Check(ctx, c, cmd.options)
	if err != nil {
		return err
	}
	return cmd.report(standings)
}

func (a *app) pinFetchCommand() *cobra.Command {
	cmd := &pinCmd{app: a}
	command := cmd.subcommand(help{
		use:     "fetch FILE -o DIR",
		short:   "Verify the pinned tables, and write each as the simulator reads it under DIR/PROFILE",
		example: "fpm pin fetch fpm.lock -o ./systems\nfpm pin fetch fpm.lock -o ./systems --offline",
	}, cmd.fetch)
	flags := command.Flags()
	flags.StringVarP(&cmd.output, "output", "o", "", "the folder `DIR` to write to")
	flags.BoolVar(&cmd.offline, "offline", false,
		"ask no archive: hash what an earlier fetch left in DIR, and refuse what this client knows has ended")
	command.MarkFlagsMutuallyExclusive("offline", "tree")
	markRequired(command, "output")
	return command
}

func (cmd *pinCmd) fetch(ctx context.Context, args []string) error {
	lock, err := cmd.readLock(args[0])
	if err != nil {
		return err
	}
	if err := lock.MayFetch(cmd.options); err != nil {
		return err
	}
	if cmd.offline {
		return cmd.reuse(ctx, lock)
	}
	c, err := cmd.openArchive(ctx)
	if fault.Is(err, fault.Unavailable) {
		failure := explain(err, fault.Unavailable)
		return failure.Hintf("%s; or add --offline to reuse the files of an earlier fetch", cmp.Or(failure.Hint, "try again"))
	}
	if err != nil {
		return err
	}
	standings, err := lock.Fetch(ctx, c, cmd.output, cmd.options)
	if err != nil {
		return err
	}
	return cmd.report(standings)
}

// reuse is fetch with --offline.
func (cmd *pinCmd) reuse(ctx context.Context, lock *pins.Lock) error {
	options, err := cmd.clientOptions(ctx, toRead)
	if err != nil {
		return err
	}
	standings, err := lock.Offline(cmd.output, options, cmd.options)
	if err != nil {
		return err
	}
	return cmd.report(standings)
}

func (a *app) pinUpdateCommand() *cobra.Command {
	cmd := &pinCmd{app: a}
	return cmd.subcommand(help{
		use:     "update FILE",
		short:   "Move each pin to its table's successor",
		example: "fpm pin update fpm.lock",
	}, cmd.update)
}

func (cmd *pinCmd) update(ctx context.Context, args []string) error {
	path := args[0]
	release, err := pins.Reserve(ctx, path)
	if err != nil {
		return err
	}
	defer release()
	lock, err := cmd.readLock(path)
	if err != nil {
		return err
	}
	c, err := cmd.openArchive(ctx)
	if err != nil {
		return err
	}
	moved, standings, err := lock.Update(ctx, c, cmd.options)
	if err != nil {
		return err
	}
	if moved != nil {
		if err := lock.Save(path); err != nil {
			return err
		}
	}
	for _, s := range moved {
		cmd.say("%s now pins submission %.12s, in place of %.12s: %s", s.Profile, s.Successor, s.ID, s.Reason)
	}
	return cmd.report(standings)
}

// readLock also holds the rest of the command to the lock file's archive, if it names one.
func (cmd *pinCmd) readLock(path string) (*pins.Lock, error) {
	lock, err := parseFile(path, document.MaxSize, pins.Parse)
	if err != nil {
		return nil, err
	}
	if lock.Archive.IsZero() {
		return lock, nil
	}
	given := cmd.givenArchiveID()
	if given != "" && !strings.EqualFold(strings.TrimSpace(given), lock.Archive.String()) {
		return nil, fault.Refused.Errorf("%s pins tables of archive %s, not %s", path, lock.Archive, given).
			Hintf("check --archive-id")
	}
	cmd.archiveID = lock.Archive.String()
	return lock, nil
}

// openArchive says what a failure to connect leaves unknown.
func (cmd *pinCmd) openArchive(ctx context.Context) (*client.Client, error) {
	c, err := cmd.open(ctx, toRead)
	if err != nil {
		return nil, fmt.Errorf("the standing of the pins is unknown: %w", err)
	}
	return c, nil
}

// report prints how the pinned tables stand, and fails unless all do.
func (cmd *pinCmd) report(standings []pins.Standing) error {
	verdict := pins.Verdict(standings)
	result := map[string]any{"ok": verdict == nil, "pins": standings, "offline": cmd.offline}
	cmd.out.result(result, func() { cmd.print(standings) })
	for _, s := range standings {
		for _, warning := range s.Warnings {
			cmd.say("warning: %s: %s", s.Profile, warning)
		}
	}
	return verdict
}

func (cmd *pinCmd) print(standings []pins.Standing) {
	for _, s := range standings {
		switch {
		case !s.OK:
			cmd.out.line("%s: %s", s.Profile, s.Problem)
		case cmd.offline:
			cmd.out.line("%s: table %s stood when this client last learnt of it", s.Profile, s.SHA256.Short())
		default:
			cmd.out.line("%s: table %s stands", s.Profile, s.SHA256.Short())
		}
	}
}
