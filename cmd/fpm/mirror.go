package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/client/audit"
)

type mirrorCmd struct {
	*app
	deep bool
}

func (a *app) mirrorCommand() *cobra.Command {
	cmd := &mirrorCmd{app: a}
	command := a.command(help{
		use:     "mirror DIR",
		short:   "Copy the public tree into a folder, verifying what is new since the last time",
		example: "fpm mirror ./backup\nfpm mirror ./copy --tree https://example.org/fpm --archive-id $ID",
	}, a.with(toRead, cmd.run))
	command.Flags().BoolVar(&cmd.deep, "deep", false,
		"also check every file that the copy has, and fetch again any that is damaged")
	a.addTreeFlag(command)
	return command
}

func (cmd *mirrorCmd) run(ctx context.Context, c *client.Client, args []string) error {
	dir := args[0]
	m, err := audit.Mirror(ctx, c, dir, cmd.deep, cmd.progress("copying"))
	if err != nil {
		return err
	}
	cmd.out.resultLine(m, "%s has %d events of archive %s; %d are new, with %d files (%d bytes)",
		dir, m.Size, m.ArchiveID, m.Size-m.From, m.Objects, m.Bytes)
	return nil
}
