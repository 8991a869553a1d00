package main

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
)

func (a *app) remote() *cobra.Command {
	return family("remote", "Save the address and the id of a served archive", a.remoteAdd(), a.remoteList(), a.remoteRemove())
}

func (a *app) remoteAdd() *cobra.Command {
	var name string
	command := a.command("add URL --archive-id ID", "Check an archive, pin it, and use it from now on when no other is given",
		"fpm remote add nats://a.example.org:4222,nats://b.example.org:4222 --archive-id $ID", func(ctx context.Context, args []string) error {
			if _, err := wire.ParseServers(args[0]); err != nil {
				return err
			} else if cmp.Or(a.archiveID, os.Getenv("FPM_ARCHIVE_ID")) == "" {
				return fault.Usage.Errorf("the archive's id must come from someone you trust").Hintf("add --archive-id ID")
			}
			a.archive = args[0]
			options, err := a.options(ctx, reading)
			if err != nil {
				return err
			}
			c, err := a.open(ctx, reading)
			if err != nil {
				return err
			}
			added := client.Remote{Name: name, URL: args[0], ID: c.ID, CA: options.CA}
			others, _ := a.remotes()
			if i := slices.IndexFunc(others, func(r client.Remote) bool { return r.Name == name }); i >= 0 && others[i].ID != c.ID {
				return fault.Refused.Errorf("the remote %s is archive %s", name, others[i].ID).Hintf(`choose another --name, or first run "fpm remote remove %s"`, name)
			}
			if err = append(client.Remotes{added}, slices.DeleteFunc(others, func(r client.Remote) bool { return r.Name == name })...).Save(options.Home); err == nil {
				a.out.result(added, func() { a.out.line("%s is archive %s, pinned at %d events", name, c.ID, c.Checkpoint().Size) })
			}
			return err
		})
	command.Flags().StringVar(&name, "name", "origin", "the `NAME` that --archive can use for it")
	return command
}

func (a *app) remoteList() *cobra.Command {
	return a.command("list", "List the saved archives; the first is the default", "fpm remote list", func(context.Context, []string) error {
		remotes, err := a.remotes()
		if err == nil {
			a.out.result(remotes, func() {
				for _, r := range remotes {
					a.out.line("%s %s %s", r.Name, r.URL, r.ID)
				}
			})
		}
		return err
	})
}

func (a *app) remoteRemove() *cobra.Command {
	return a.command("remove NAME", "Forget a saved archive's address; its pin stays", "fpm remote remove origin", func(_ context.Context, args []string) error {
		remotes, err := a.remotes()
		kept := slices.DeleteFunc(slices.Clone(remotes), func(r client.Remote) bool { return r.Name == args[0] })
		if err == nil && len(kept) == len(remotes) {
			err = fault.Refused.Errorf("there is no remote %.80q", args[0]).Hintf(`see "fpm remote list"`)
		}
		if err != nil {
			return err
		}
		a.out.result(kept, func() {})
		return kept.Save(home())
	})
}

func (a *app) link() *cobra.Command {
	var forTree bool
	command := a.command("link", "Print an address that lets your browser into the archive's pages; it lasts 5 minutes", "fpm link",
		a.with(reading, func(ctx context.Context, c *client.Client, _ []string) error {
			tickets, err := c.Tickets(ctx)
			if err != nil {
				return err
			}
			address := tickets.ForBrowser()
			if forTree {
				address = tickets.ForProgram()
			}
			a.out.result(map[string]any{"url": address}, func() { a.out.line("%s", address) })
			return nil
		}))
	command.Flags().BoolVar(&forTree, "tree", false, "print one for --tree, curl or a feed reader, with a token that lasts 12 hours")
	return command
}
