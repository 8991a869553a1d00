package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/client/audit"
	"example.com/fpm/internal/server/host"
	"example.com/fpm/signing"
	"example.com/fpm/store/tiles"
)

type restoreCmd struct {
	*app
	logKeyFile string
	cluster    clusterFlags
}

func (a *app) restoreCommand() *cobra.Command {
	cmd := &restoreCmd{app: a}
	command := a.command(help{
		use:     "restore DIR",
		short:   "Make a working archive in a new folder from a mirror, a folder or a URL",
		example: "fpm restore ./backup --archive ./archive --log-key log.key",
	}, cmd.run)
	flags := command.Flags()
	flags.StringVar(&cmd.logKeyFile, "log-key", "", "the archive's log key `FILE`, without which it can only be read")
	cmd.cluster.add(flags)
	return command
}

func (cmd *restoreCmd) run(ctx context.Context, args []string) error {
	dir, err := cmd.folderFor("restore")
	if err != nil {
		return err
	}
	cluster, err := cmd.cluster.read()
	if err != nil {
		return err
	}
	logKey, err := cmd.openMirror(ctx, args[0])
	if err != nil {
		return err
	}
	writable := logKey != nil
	var copied *audit.Mirrored
	fill := func(target tiles.Dir) (err error) {
		copied, err = cmd.copyInto(ctx, target, writable)
		return err
	}
	if err := host.Restore(ctx, dir, logKey, host.Options{Log: cmd.logger(), Cluster: cluster}, fill); err != nil {
		return err
	}
	result := map[string]any{"archive_id": copied.ArchiveID, "size": copied.Size, "writable": writable}
	cmd.out.resultLine(result, "restored archive %s, with %d events, in %s", copied.ArchiveID, copied.Size, dir)
	if !writable && cmd.client.Behind == 0 {
		cmd.say("it takes no events until its log.key is put into that folder")
	}
	return nil
}

// openMirror opens cmd.client on the mirror. It returns the log key if one is given, and may continue that log.
func (cmd *restoreCmd) openMirror(ctx context.Context, mirror string) (*signing.Key, error) {
	options, err := cmd.clientOptions(ctx, toRead)
	if err != nil {
		return nil, err
	}
	var logKey *signing.Key
	if cmd.logKeyFile != "" {
		logKey, err = loadPrivateKey(ctx, cmd.logKeyFile)
		if err != nil {
			return nil, err
		}
	}
	cmd.client, err = client.OpenTree(ctx, mirror, options)
	if err != nil {
		return nil, err
	}
	if logKey == nil {
		return nil, nil
	}
	return logKey, cmd.client.Operator.MayContinueWith(logKey)
}

func (cmd *restoreCmd) copyInto(ctx context.Context, target tiles.Dir, writable bool) (*audit.Mirrored, error) {
	const deep = true
	copied, err := audit.Copy(ctx, cmd.client, target, deep, cmd.progress("copying"))
	if !writable && errors.Is(err, client.ErrBehind) {
		// The last resort when all newer copies are lost. This home will refuse to read the result.
		cmd.say("warning: %v; never give the result its log key, since a write would fork the log", err)
		return copied, nil
	}
	return copied, err
}
