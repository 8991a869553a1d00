package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/client/audit"
	"example.com/fpm/fault"
	"example.com/fpm/internal/server/host"
	"example.com/fpm/signing"
	"example.com/fpm/store/tiles"
)

// folderFor returns the archive's folder, for a command that cannot work through a server.
func (a *app) folderFor(command string) (string, error) {
	if dir := a.location(); dir == "" {
		return "", errNoArchive
	} else if client.IsURL(dir) {
		return "", fault.Usage.Errorf("%s needs a folder, not %s", command, dir).Hintf("give the archive's folder to --archive")
	}
	return a.location(), nil
}

func (a *app) mirror() *cobra.Command {
	var deep bool
	command := a.command("mirror DIR", "Copy the public tree into a folder, verifying what is new since the last time",
		"fpm mirror ./backup\nfpm mirror ./copy --tree https://example.org/fpm --archive-id $ID", a.with(reading, func(ctx context.Context, c *client.Client, args []string) error {
			m, err := audit.Mirror(ctx, c, args[0], deep, a.progress("copying"))
			if err == nil {
				a.out.result(m, func() {
					a.out.line("%s has %d events of archive %s; %d are new, with %d files (%d bytes)", args[0], m.Size, m.ArchiveID, m.Size-m.From, m.Objects, m.Bytes)
				})
			}
			return err
		}))
	command.Flags().BoolVar(&deep, "deep", false, "also check every file that the copy has, and fetch again any that is damaged")
	return a.withTree(command)
}

func (a *app) restore() *cobra.Command {
	var logKeyFile string
	var cluster clusterFlags
	command := a.command("restore DIR", "Make a working archive in a new folder from a mirror, a folder or a URL",
		"fpm restore ./backup --archive ./archive --log-key log.key", func(ctx context.Context, args []string) error {
			dir, err := a.folderFor("restore")
			if err != nil {
				return err
			}
			target := host.Options{Log: a.logger()}
			if target.Cluster, err = cluster.read(); err != nil {
				return err
			}
			options, err := a.options(ctx, reading)
			var logKey *signing.Key
			if err == nil && logKeyFile != "" {
				logKey, err = loadPrivateKey(ctx, logKeyFile)
			}
			if err == nil {
				a.client, err = client.OpenTree(ctx, args[0], options)
			}
			if err == nil && logKey != nil {
				err = a.client.MayContinueWith(logKey)
			}
			if err != nil {
				return err
			}
			var m *audit.Mirrored
			if err := host.Restore(ctx, dir, logKey, target, func(tree tiles.Dir) (err error) {
				m, err = audit.Copy(ctx, a.client, tree, true, a.progress("copying"))
				if logKey == nil && errors.Is(err, client.ErrBehind) {
					// The last resort when all newer copies are lost. This home will refuse to read the result.
					a.say("warning: %v; never give the result its log key, since a write would fork the log", err)
					return nil
				}
				return err
			}); err != nil {
				return err
			}
			a.out.result(map[string]any{"archive_id": m.ArchiveID, "size": m.Size, "writable": logKey != nil}, func() {
				a.out.line("restored archive %s, with %d events, in %s", m.ArchiveID, m.Size, dir)
			})
			if logKey == nil && a.client.Behind == 0 {
				a.say("it takes no events until its log.key is put into that folder")
			}
			return nil
		})
	command.Flags().StringVar(&logKeyFile, "log-key", "", "the archive's log key `FILE`, without which it can only be read")
	return cluster.add(command)
}

func (a *app) repair() *cobra.Command {
	return a.command("repair", "Hash both of the archive's copies, and mend each from the other", "fpm repair",
		a.with(reading, func(ctx context.Context, c *client.Client, _ []string) error {
			reply, err := c.Repair(ctx, true)
			if err != nil {
				return err
			}
			a.out.result(reply, func() {
				for _, what := range reply.Repaired {
					a.out.line("repaired %s", what)
				}
				if len(reply.Lost) == 0 {
					a.out.line("both copies are whole")
				}
			})
			if len(reply.Lost) > 0 {
				return fault.Integrity.Errorf("lost in both copies: %s", strings.Join(reply.Lost, "\nlost in both copies: ")).
					Hintf(`submit the same files again, or copy them from a mirror into the archive's public/objects and run this again`)
			}
			return nil
		}))
}

func (a *app) rebuild() *cobra.Command {
	return a.command("rebuild", "Throw away the projections and fold the log again", "fpm rebuild",
		a.with(reading, func(ctx context.Context, c *client.Client, _ []string) error {
			checkpoint, err := c.Rebuild(ctx)
			if err == nil {
				_, err = c.Repair(ctx, false) // the public tree is a projection too
			}
			if err != nil {
				return err
			}
			a.out.result(map[string]any{"size": checkpoint.Size, "root": checkpoint.Root}, func() {
				a.out.line("rebuilt the projections from %d events", checkpoint.Size)
			})
			return nil
		}))
}
