package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"example.com/fpm/events"
	"example.com/fpm/internal/client"
	"example.com/fpm/internal/durable"
	"example.com/fpm/internal/fault"
	"example.com/fpm/internal/folder"
	"example.com/fpm/signing"
)

func (a *app) keygen() *cobra.Command {
	algorithm := oneOf(signing.Ed25519, signing.P256)
	command := a.command("keygen FILE", "Make a key pair: FILE is private, FILE.pub is for an admin to enrol",
		"fpm keygen lab.key", func(_ context.Context, args []string) error {
			private, public := args[0], args[0]+".pub"
			key, err := signing.Generate(algorithm.value())
			if err != nil {
				return err
			}
			encoded, err := key.PEM()
			if err != nil {
				return err
			}
			if err = durable.Create(private, encoded, 0o600); err == nil {
				if err = durable.Create(public, signing.PublicPEM(key.Public()), 0o644); err != nil {
					_ = os.Remove(private)
				}
			}
			if errors.Is(err, fs.ErrExist) {
				return fault.Refused.Errorf("%s or %s exists already", private, public).Hintf("choose another name; fpm never overwrites a key")
			} else if err != nil {
				return fault.Refused.Errorf("%v", err).Hintf("choose a folder that exists and that you can write to")
			}
			fingerprint := key.Public().Fingerprint()
			a.out.result(map[string]any{"key": private, "public_key": public, "fingerprint": fingerprint}, func() {
				a.out.line("wrote %s and %s, key %s", private, public, fingerprint.Short())
			})
			return nil
		})
	command.Flags().Var(algorithm, "type", "the kind of key (default ed25519)")
	return command
}

func (a *app) init() *cobra.Command {
	var name string
	var genesis events.Genesis
	command := a.command("init --name ADMIN", "Start an archive in a folder, with the key's owner as its admin",
		"fpm init --archive ./archive --key admin.key --name admin --quorum 2", func(ctx context.Context, _ []string) error {
			if genesis.Quorum < 1 {
				return fault.Usage.Errorf("--quorum is %d, and must be 1 or more", genesis.Quorum).Hintf("it is the number of reviewers who must agree")
			}
			options, err := a.options(signs)
			if err != nil {
				return err
			}
			genesis.Org = cmp.Or(genesis.Org, name)
			if a.client, err = client.Init(ctx, options, name, genesis); err != nil {
				return err
			}
			a.out.result(map[string]any{"archive_id": a.client.ID, "quorum": genesis.Quorum}, func() { a.out.line("archive %s", a.client.ID) })
			return nil
		})
	command.Flags().StringVar(&name, "name", "", "the first admin's member `NAME`")
	command.Flags().StringVar(&genesis.Org, "org", "", "the first admin's organisation, `ORG` (default: their name)")
	command.Flags().Int64Var(&genesis.Quorum, "quorum", 1, "the number `N` of reviewers who must approve a table")
	return required(command, "name")
}

func (a *app) serve() *cobra.Command {
	var listen string
	command := a.command("serve", "Serve a folder's archive to clients on this machine",
		"fpm serve --archive ./archive --listen 127.0.0.1:4222\nfpm list --archive nats://127.0.0.1:4222", func(ctx context.Context, _ []string) error {
			dir := a.location()
			if dir == "" {
				return errNoArchive
			} else if client.IsURL(dir) {
				return fault.Usage.Errorf("serve needs a folder, not %s", dir).Hintf("give the archive's folder to --archive")
			}
			address, err := net.ResolveTCPAddr("tcp", strings.TrimPrefix(listen, "nats://"))
			if err != nil {
				return fault.Usage.Errorf("--listen: %v", err).Hintf("give HOST:PORT, such as 127.0.0.1:4222")
			}
			if !address.IP.IsLoopback() {
				return fault.Refused.Errorf("--listen %s is not a loopback address, and the server has no TLS or access control", listen).
					Hintf("listen on 127.0.0.1, and let other machines in through an SSH tunnel")
			}
			archive, err := folder.Open(ctx, dir, folder.Options{Listen: address, Log: a.logger()})
			if err != nil {
				return err
			}
			a.out.result(map[string]string{"url": archive.URL}, func() { a.out.line("%s", archive.URL) })
			if err = a.out.flush(); err == nil {
				a.say("serving %s; stop with Ctrl-C", dir)
				<-ctx.Done()
			}
			return errors.Join(err, archive.Close())
		})
	command.Flags().StringVar(&listen, "listen", "127.0.0.1:4222", "the loopback `HOST:PORT` to listen on; port 0 picks a free one")
	return command
}

func (a *app) rebuild() *cobra.Command {
	return a.command("rebuild", "Throw away the projections and fold the log again", "fpm rebuild",
		a.with(reading, func(ctx context.Context, c *client.Client, _ []string) error {
			checkpoint, err := c.Rebuild(ctx)
			if err != nil {
				return err
			}
			a.out.result(map[string]any{"size": checkpoint.Size, "root": checkpoint.Root}, func() {
				a.out.line("rebuilt the projections from %d events", checkpoint.Size)
			})
			return nil
		}))
}
