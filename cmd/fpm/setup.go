package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/durable"
	"example.com/fpm/signing"
)

func (a *app) keygen() *cobra.Command {
	var protect bool
	algorithm := oneOf(signing.Ed25519, signing.P256)
	command := a.command("keygen FILE", "Make a key pair: FILE is private, FILE.pub is for an admin to enrol",
		"fpm keygen lab.key", func(ctx context.Context, args []string) error {
			private, public := args[0], args[0]+".pub"
			key, err := signing.Generate(algorithm.value())
			if err != nil {
				return err
			}
			encoded, err := key.PEM()
			if protect {
				var secret []byte
				if secret, err = newPassphrase(ctx); err == nil {
					encoded, err = key.EncryptedPEM(secret)
				}
			}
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
	command.Flags().BoolVar(&protect, "passphrase", false, "encrypt the private key, under FPM_PASSPHRASE or one that you type")
	command.Flags().Var(algorithm, "type", "the kind of key (default ed25519)")
	return command
}

func (a *app) init() *cobra.Command {
	var name, recoveryKey string
	var genesis events.Genesis
	var cluster clusterFlags
	command := a.command("init --name ADMIN", "Start an archive in a folder, with the key's owner as its admin",
		"fpm init --archive ./archive --key admin.key --name admin --quorum 2", func(ctx context.Context, _ []string) error {
			if genesis.Quorum < 1 {
				return fault.Usage.Errorf("--quorum is %d, and must be 1 or more", genesis.Quorum).Hintf("it is the number of reviewers who must agree")
			}
			if a.location() == "" {
				return errNoArchive
			}
			options, err := a.options(ctx, signs)
			if err == nil {
				options.Cluster, err = cluster.read()
			}
			if err == nil && recoveryKey != "" {
				genesis.RecoveryKey, err = readPublicKey(recoveryKey)
			}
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
	command.Flags().StringVar(&recoveryKey, "recovery-key", "", recoveryHelp)
	return required(cluster.add(command), "name")
}
