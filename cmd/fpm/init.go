package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/server/local"
)

type initCmd struct {
	*app
	name        string
	org         string
	quorum      int64
	recoveryKey string
	cluster     clusterFlags
}

func (a *app) initCommand() *cobra.Command {
	cmd := &initCmd{app: a}
	command := a.command(help{
		use:     "init --name ADMIN",
		short:   "Start an archive in a folder, with the key's owner as its admin",
		example: "fpm init --archive ./archive --key admin.key --name admin --quorum 2",
	}, cmd.run)
	flags := command.Flags()
	flags.StringVar(&cmd.name, "name", "", "the first admin's member `NAME`")
	flags.StringVar(&cmd.org, "org", "", "the first admin's organisation, `ORG` (default: their name)")
	flags.Int64Var(&cmd.quorum, "quorum", 1, "the number `N` of reviewers who must approve a table")
	flags.StringVar(&cmd.recoveryKey, "recovery-key", "", recoveryHelp)
	cmd.cluster.add(flags)
	markRequired(command, "name")
	return command
}

func (cmd *initCmd) run(ctx context.Context, _ []string) error {
	if cmd.quorum < 1 {
		return fault.Usage.Errorf("--quorum is %d, and must be 1 or more", cmd.quorum).
			Hintf("it is the number of reviewers who must agree")
	}
	if cmd.location() == "" {
		return errNoArchive
	}
	options, err := cmd.clientOptions(ctx, toSign)
	if err != nil {
		return err
	}
	cluster, err := cmd.cluster.read()
	if err != nil {
		return err
	}
	genesis := events.Genesis{Org: cmp.Or(cmd.org, cmd.name), Quorum: cmd.quorum}
	if cmd.recoveryKey != "" {
		genesis.RecoveryKey, err = readPublicKey(cmd.recoveryKey)
		if err != nil {
			return err
		}
	}
	founding := local.Founding{Admin: cmd.name, Genesis: genesis, Cluster: cluster}
	cmd.client, err = local.Init(ctx, cmd.location(), founding, options, cmd.logger())
	if err != nil {
		return err
	}
	id := cmd.client.ID
	cmd.out.resultLine(map[string]any{"archive_id": id, "quorum": cmd.quorum}, "archive %s", id)
	return nil
}
