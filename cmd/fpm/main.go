// Command fpm is a signed archive of LLM inference measurements. This package turns flags into calls, and results
// into text or JSON.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"example.com/fpm/fault"
	_ "example.com/fpm/internal/startup"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	go func() {
		<-ctx.Done()
		stop() // a second signal ends the process at once
	}()
	os.Exit(run(ctx, os.Args[1:]))
}

func run(ctx context.Context, args []string) int {
	a := newApp()
	err := a.execute(ctx, args)
	// Results are printed once the archive is closed, so that a slow pipe never holds its lock.
	err = cmp.Or(err, a.close(ctx))
	failure := &fault.Error{}
	if err != nil {
		failure = fault.From(err, fault.Refused)
		a.out.failed(failure)
	}
	if printErr := a.out.flush(); printErr != nil && err == nil {
		failure = fault.Unavailable.Errorf("cannot print the result: %v", printErr)
	}
	for line := range strings.Lines(failure.Message) {
		a.say("%s", strings.TrimSuffix(line, "\n"))
	}
	if failure.Hint != "" {
		a.say("hint: %s", failure.Hint)
	}
	return cmp.Or(a.exitCode, int(failure.Kind))
}

// execute parses the command line and runs its command.
func (a *app) execute(ctx context.Context, args []string) error {
	root := a.rootCommand()
	safeArgs, err := a.hideKeys(args)
	if err != nil {
		a.out.json = slices.Contains(args, "--json")
		return err
	}
	root.SetArgs(safeArgs)
	command, err := root.ExecuteContextC(ctx)
	if err != nil && !a.started {
		return fault.Usage.Errorf("%v", err).Hintf(`see "%s --help"`, command.CommandPath())
	}
	if err != nil && ctx.Err() != nil {
		return fault.Unavailable.Errorf("interrupted").Hintf("nothing is half done; it is safe to run the command again")
	}
	return err
}

// release is set by "make dist".
var release string

func version() string {
	if info, known := debug.ReadBuildInfo(); known && release == "" {
		return info.Main.Version
	}
	return release
}

func (a *app) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "fpm",
		Short: "A signed archive of LLM inference measurements",
		Long: `fpm is a signed archive of LLM inference measurements.
Labs submit, reviewers judge, and auditors verify without trusting the server.

A REF is an event id or a table digest, or its first 8 or more digits.
Exit codes: 0 done, 1 refused or a check failed, 2 usage, 3 unavailable (safe to retry), 4 integrity failure.`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.archive, "archive", "", "the archive: a folder, nats://HOST:PORT or a remote's name, as `DIR|URL` (FPM_ARCHIVE)")
	flags.StringVar(&a.archiveID, "archive-id", "", "refuse an archive that does not have this `ID` (FPM_ARCHIVE_ID)")
	flags.StringVar(&a.ca, "ca", "", "trust this PEM `FILE` of certificate authorities, in place of the system's (FPM_CA)")
	flags.StringVar(&a.keyFile, "key", "", "your private key: its `FILE`, or its text (FPM_KEY)")
	flags.StringArrayVar(&a.witnesses, "require-witness", nil, "refuse a log that the witness with this `KEY` has not cosigned; repeat for several (FPM_WITNESSES)")
	flags.IntVar(&a.witnessQuorum, "witness-quorum", 0, "the number `N` of those witnesses that is enough (default: all)")
	a.keyless.add(flags)
	root.AddCommand(&cobra.Command{Use: "keyless", Short: "How to sign as an OIDC identity, such as a CI workflow", Long: keylessHelp})
	flags.BoolVar(&a.out.json, "json", false, "print the result as JSON")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Govern", []*cobra.Command{a.keygen(), a.init(), a.member(), a.key(), a.admin(), a.policy(), a.redact()}},
		{"Operate", []*cobra.Command{a.serve(), a.mirror(), a.restore(), a.repair(), a.rebuild()}},
		{"Submit", []*cobra.Command{a.split(), a.prepare(), a.check(), a.submit(), a.derive(), a.hardware(), a.run()}},
		{"Judge", []*cobra.Command{a.queue(), a.review(), a.dispute(), a.withdraw(), a.supersede(), a.reinstate()}},
		{"Read", []*cobra.Command{a.remote(), a.link(), a.list(), a.show(), a.log(), a.get(), a.sources(), a.pin(), a.watch()}},
		{"Compare", []*cobra.Command{a.diff(), a.compare(), a.estimate()}},
		{"Move a dataset", []*cobra.Command{a.importCheckout(), a.export()}},
		{"Audit", []*cobra.Command{a.verify(), a.prove(), a.audit(), a.bundle()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	return root
}

// action is what a command does once its command line has been accepted.
type action func(ctx context.Context, args []string) error

// command takes the number of arguments from use: upper-case words are required, and "..." allows more.
func (a *app) command(use, short, example string, do action) *cobra.Command {
	least, most := 0, 0
	words, _, _ := strings.Cut(use, " -")
	for _, word := range strings.Fields(words)[1:] {
		if most++; !strings.HasPrefix(word, "[") {
			least++
		}
		if strings.Contains(word, "...") {
			most = 1 << 30
		}
	}
	return &cobra.Command{
		Use: use, Short: short, Example: "  " + strings.ReplaceAll(example, "\n", "\n  "),
		Args: func(command *cobra.Command, args []string) error {
			if len(args) < least || len(args) > most {
				return fmt.Errorf("wrong number of arguments; usage: %s %s", command.Parent().CommandPath(), use)
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			a.started = true
			if slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, hiddenKey) }) {
				return misplacedKey("an argument") // its --key was not one of fpm's flags
			}
			return do(command.Context(), args)
		},
	}
}

// family is a command that only groups others.
func family(name, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
		return errors.New("a subcommand is needed")
	}}
	parent.AddCommand(commands...)
	return parent
}

func required(command *cobra.Command, flags ...string) *cobra.Command {
	for _, flag := range flags {
		cobra.CheckErr(command.MarkFlagRequired(flag))
	}
	return command
}
