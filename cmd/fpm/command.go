package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/projections/catalog"
)

// help is what --help says of a command.
type help struct {
	// use also decides the number of arguments. Each word before the first flag is one: [WORD] may be left out, and
	// WORD... may be repeated.
	use     string
	short   string
	example string // one on each line
}

// action is what a command does once its command line has been accepted.
type action func(ctx context.Context, args []string) error

// command makes a command that has no flags yet.
func (a *app) command(h help, do action) *cobra.Command {
	return &cobra.Command{
		Use:     h.use,
		Short:   h.short,
		Example: "  " + strings.ReplaceAll(h.example, "\n", "\n  "),
		Args:    h.checkArguments,
		RunE: func(command *cobra.Command, args []string) error {
			a.started = true
			if slices.ContainsFunc(args, hasHiddenKey) {
				return misplacedKey("an argument") // its --key was not one of fpm's flags
			}
			return do(command.Context(), args)
		},
	}
}

func (h help) checkArguments(command *cobra.Command, args []string) error {
	beforeFlags, _, _ := strings.Cut(h.use, " -")
	words := strings.Fields(beforeFlags)[1:]
	least := 0
	for _, word := range words {
		if !strings.HasPrefix(word, "[") {
			least++
		}
	}
	tooMany := len(args) > len(words) && !strings.Contains(beforeFlags, "...")
	if len(args) < least || tooMany {
		return fmt.Errorf("wrong number of arguments; usage: %s %s", command.Parent().CommandPath(), h.use)
	}
	return nil
}

// family is a command that only groups others.
func family(name, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{
		Use:   name,
		Short: short,
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return errors.New("a subcommand is needed") },
	}
	parent.AddCommand(commands...)
	return parent
}

func markRequired(command *cobra.Command, flags ...string) {
	for _, flag := range flags {
		cobra.CheckErr(command.MarkFlagRequired(flag))
	}
}

// purpose says whether a command needs the user's key.
type purpose int

const (
	toRead purpose = iota
	toSign
)

// toSignUnless is the purpose of a command that has a dry run.
func toSignUnless(dryRun bool) purpose {
	if dryRun {
		return toRead
	}
	return toSign
}

// with makes an action that works on the archive.
func (a *app) with(p purpose, do func(context.Context, *client.Client, []string) error) action {
	return func(ctx context.Context, args []string) error {
		c, err := a.open(ctx, p)
		if err != nil {
			return err
		}
		return do(ctx, c, args)
	}
}

// withRefs makes an action that works on the archive, and whose arguments are REFs.
func (a *app) withRefs(p purpose, do func(context.Context, *client.Client, []catalog.Ref) error) action {
	return func(ctx context.Context, args []string) error {
		c, refs, err := a.openWithRefs(ctx, p, args)
		if err != nil {
			return err
		}
		return do(ctx, c, refs)
	}
}

// openWithRefs parses the REFs first, so that a mistyped one does not wait for the archive.
func (a *app) openWithRefs(ctx context.Context, p purpose, args []string) (*client.Client, []catalog.Ref, error) {
	refs := make([]catalog.Ref, len(args))
	for i, arg := range args {
		ref, err := catalog.ParseRef(arg)
		if err != nil {
			return nil, nil, err
		}
		refs[i] = ref
	}
	c, err := a.open(ctx, p)
	return c, refs, err
}
