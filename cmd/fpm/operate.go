package main

import (
	"context"
	"errors"
	"net"
	"strings"

	"github.com/spf13/cobra"

	"example.com/fpm/internal/audit"
	"example.com/fpm/internal/client"
	"example.com/fpm/internal/fault"
	"example.com/fpm/internal/folder"
	"example.com/fpm/internal/public"
	"example.com/fpm/internal/web"
	"example.com/fpm/internal/witness"
	"example.com/fpm/signing"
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

func loopback(flag, address string) (*net.TCPAddr, error) {
	_, hostPort, found := strings.Cut(address, "://")
	if !found {
		hostPort = address
	}
	resolved, err := net.ResolveTCPAddr("tcp", hostPort)
	if err != nil {
		return nil, fault.Usage.Errorf("%s: %v", flag, err).Hintf("give HOST:PORT, such as 127.0.0.1:4222")
	}
	if !resolved.IP.IsLoopback() {
		return nil, fault.Refused.Errorf("%s %s is not a loopback address, and the server has no TLS or access control", flag, address).
			Hintf("listen on 127.0.0.1, and let other machines in through an SSH tunnel")
	}
	return resolved, nil
}

func (a *app) serve() *cobra.Command {
	var listen, httpAddress string
	var witnesses []string
	command := a.command("serve", "Serve a folder's archive to clients on this machine",
		"fpm serve --archive ./archive --http 127.0.0.1:8080\nfpm list --archive nats://127.0.0.1:4222", func(ctx context.Context, _ []string) error {
			dir, err := a.folderFor("serve")
			if err != nil {
				return err
			}
			options := folder.Options{Log: a.logger()}
			if options.Listen, err = loopback("--listen", listen); err != nil {
				return err
			}
			for _, text := range witnesses {
				w, err := witness.Parse(text)
				if err != nil {
					return err
				}
				options.Witnesses = append(options.Witnesses, w)
			}
			return a.runServer(ctx, dir, options, httpAddress)
		})
	command.Flags().StringVar(&listen, "listen", "127.0.0.1:4222", "the loopback `HOST:PORT` to listen on; port 0 picks a free one")
	command.Flags().StringVar(&httpAddress, "http", "", "also serve the public tree on this loopback `HOST:PORT`")
	command.Flags().StringArrayVar(&witnesses, "witness", nil, "have this C2SP witness, as `KEY@URL`, cosign each checkpoint; repeat for several")
	return command
}

func (a *app) runServer(ctx context.Context, dir string, options folder.Options, httpAddress string) (err error) {
	var listener net.Listener
	if httpAddress != "" {
		address, err := loopback("--http", httpAddress)
		if err != nil {
			return err
		}
		if listener, err = net.ListenTCP("tcp", address); err != nil {
			return fault.Unavailable.Errorf("--http: %v", err).Hintf("choose another address")
		}
		defer listener.Close()
	}
	archive, err := folder.Open(ctx, dir, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, archive.Close()) }()
	archive.Service.DoChores()
	addresses := map[string]string{"url": archive.URL}
	if listener != nil {
		addresses["http"] = "http://" + listener.Addr().String()
		stop := web.Serve(listener, web.Handler(archive.Service, options.Log), options.Log)
		defer func() { err = errors.Join(err, stop()) }()
	}
	a.out.result(addresses, func() {
		if a.out.line("%s", archive.URL); listener != nil {
			a.out.line("%s", addresses["http"])
		}
	})
	if err = a.out.flush(); err == nil {
		a.say("serving %s; stop with Ctrl-C", dir)
		<-ctx.Done()
	}
	return err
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
	command := a.command("restore DIR", "Make a working archive in a new folder from a mirror, a folder or a URL",
		"fpm restore ./backup --archive ./archive --log-key log.key", func(ctx context.Context, args []string) error {
			dir, err := a.folderFor("restore")
			if err != nil {
				return err
			}
			options, err := a.options(ctx, reading)
			var logKey *signing.Key
			if err == nil && logKeyFile != "" {
				logKey, err = readPrivateKey(logKeyFile)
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
			if err := folder.Restore(ctx, dir, logKey, options.Log, func(tree public.Dir) (err error) {
				m, err = audit.Copy(ctx, a.client, tree, true, a.progress("copying"))
				return err
			}); err != nil {
				return err
			}
			a.out.result(map[string]any{"archive_id": m.ArchiveID, "size": m.Size, "writable": logKey != nil}, func() {
				a.out.line("restored archive %s, with %d events, in %s", m.ArchiveID, m.Size, dir)
			})
			if logKey == nil {
				a.say("it takes no events until its log.key is put into that folder")
			}
			return nil
		})
	command.Flags().StringVar(&logKeyFile, "log-key", "", "the archive's log key `FILE`, without which it can only be read")
	return command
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
