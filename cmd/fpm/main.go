// Command fpm is a signed archive of LLM inference measurements. This package turns flags into calls, and results
// into text or JSON.
//
// root.go lists the commands, and each has a file of its name. A command is a constructor that declares its help and
// its flags, a struct that holds those flags, a run method that makes the calls, and print methods for its text.
package main

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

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

// run runs a command line, and returns its exit code.
func run(ctx context.Context, args []string) int {
	a := newApp()
	err := a.execute(ctx, args)
	// Results are printed once the archive is closed, so that a slow pipe never holds its lock.
	closeErr := a.close(ctx)
	if err == nil {
		err = closeErr
	}
	failure := a.printResult(err)
	if failure != nil {
		a.sayFailure(failure)
	}
	switch {
	case a.exitCode != 0:
		return a.exitCode
	case failure != nil:
		return int(failure.Kind)
	default:
		return 0
	}
}

// printResult prints what the command has left in a.out. It returns the command's failure, or else that of printing.
func (a *app) printResult(err error) *fault.Error {
	if err != nil {
		failure := explain(err, fault.Refused)
		a.out.failed(failure)
		_ = a.out.flush() // the command's own failure matters more
		return failure
	}
	if err := a.out.flush(); err != nil {
		return fault.Unavailable.Errorf("cannot print the result: %v", err)
	}
	return nil
}

func (a *app) sayFailure(failure *fault.Error) {
	for line := range strings.Lines(failure.Message) {
		a.say("%s", strings.TrimSuffix(line, "\n"))
	}
	if failure.Hint != "" {
		a.say("hint: %s", failure.Hint)
	}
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
		return fault.Unavailable.Errorf("interrupted").
			Hintf("nothing is half done; it is safe to run the command again")
	}
	return err
}
