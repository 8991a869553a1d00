package main

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"example.com/fpm/internal/dataset"
)

type splitCmd struct {
	*app
	dir string
}

func (a *app) splitCommand() *cobra.Command {
	cmd := &splitCmd{app: a}
	command := a.command(help{
		use:     "split FILE",
		short:   "Make one table of each configuration in a collector's file",
		example: "fpm split ./out/fpm_forward_perf.parquet -o ./tables",
	}, cmd.run)
	command.Flags().StringVarP(&cmd.dir, "output", "o", "",
		"the folder `DIR` to write the tables' folders into (default: split, beside FILE)")
	return command
}

func (cmd *splitCmd) run(_ context.Context, args []string) error {
	path, err := dataset.FindTable(args[0])
	if err != nil {
		return err
	}
	parts, err := dataset.Split(path, cmp.Or(cmd.dir, filepath.Join(filepath.Dir(path), "split")))
	if err != nil {
		return err
	}
	return listing(cmd.out, cmd.print, itemsOf(parts))
}

func (cmd *splitCmd) print(part dataset.Part) {
	cmd.out.line("%s", part.Path)
	for _, finding := range part.Findings {
		cmd.say("%s: %s", finding.Severity, finding)
	}
}
