package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
)

func (a *app) remoteCommand() *cobra.Command {
	return family("remote", "Save the address and the id of a served archive",
		a.remoteAddCommand(), a.remoteListCommand(), a.remoteRemoveCommand())
}

type remoteAddCmd struct {
	*app
	name string
}

func (a *app) remoteAddCommand() *cobra.Command {
	cmd := &remoteAddCmd{app: a}
	command := a.command(help{
		use:     "add URL --archive-id ID",
		short:   "Check an archive, pin it, and use it from now on when no other is given",
		example: "fpm remote add nats://a.example.org:4222,nats://b.example.org:4222 --archive-id $ID",
	}, cmd.run)
	command.Flags().StringVar(&cmd.name, "name", "origin", "the `NAME` that --archive can use for it")
	return command
}

func (cmd *remoteAddCmd) run(ctx context.Context, args []string) error {
	url := args[0]
	if _, err := wire.ParseServers(url); err != nil {
		return err
	}
	if cmd.givenArchiveID() == "" {
		return fault.Usage.Errorf("the archive's id must come from someone you trust").Hintf("add --archive-id ID")
	}
	cmd.archive = url
	options, err := cmd.clientOptions(ctx, toRead)
	if err != nil {
		return err
	}
	c, err := cmd.open(ctx, toRead)
	if err != nil {
		return err
	}
	added := client.Remote{Name: cmd.name, URL: url, ID: c.ID, CA: options.CA}
	if err := cmd.saveAsDefault(added); err != nil {
		return err
	}
	cmd.out.resultLine(added, "%s is archive %s, pinned at %d events", cmd.name, c.ID, c.Checkpoint().Size)
	return nil
}

// saveAsDefault may give a name another address, but never another archive.
func (cmd *remoteAddCmd) saveAsDefault(added client.Remote) error {
	saved, err := cmd.remotes()
	if err != nil {
		return err
	}
	for _, remote := range saved {
		if remote.Name == added.Name && remote.ID != added.ID {
			return fault.Refused.Errorf("the remote %s is archive %s", remote.Name, remote.ID).
				Hintf(`choose another --name, or first run "fpm remote remove %s"`, remote.Name)
		}
	}
	remotes := append(client.Remotes{added}, withoutRemote(saved, added.Name)...)
	return remotes.Save(home())
}

func withoutRemote(remotes client.Remotes, name string) client.Remotes {
	return slices.DeleteFunc(slices.Clone(remotes), func(r client.Remote) bool { return r.Name == name })
}

func (a *app) remoteListCommand() *cobra.Command {
	return a.command(help{
		use:     "list",
		short:   "List the saved archives; the first is the default",
		example: "fpm remote list",
	}, a.listRemotes)
}

func (a *app) listRemotes(context.Context, []string) error {
	remotes, err := a.remotes()
	if err != nil {
		return err
	}
	return listing(a.out, a.printRemote, itemsOf(remotes))
}

func (a *app) printRemote(r client.Remote) { a.out.line("%s %s %s", r.Name, r.URL, r.ID) }

func (a *app) remoteRemoveCommand() *cobra.Command {
	return a.command(help{
		use:     "remove NAME",
		short:   "Forget a saved archive's address; its pin stays",
		example: "fpm remote remove origin",
	}, a.removeRemote)
}

func (a *app) removeRemote(_ context.Context, args []string) error {
	remotes, err := a.remotes()
	if err != nil {
		return err
	}
	kept := withoutRemote(remotes, args[0])
	if len(kept) == len(remotes) {
		return fault.Refused.Errorf("there is no remote %.80q", args[0]).Hintf(`see "fpm remote list"`)
	}
	a.out.resultIfJSON(kept)
	return kept.Save(home())
}
