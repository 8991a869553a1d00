package main

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"example.com/fpm/fault"
	"example.com/fpm/internal/durable"
	"example.com/fpm/signing"
)

type keygenCmd struct {
	*app
	algorithm *choices[signing.Algorithm]
	encrypt   bool
}

func (a *app) keygenCommand() *cobra.Command {
	cmd := &keygenCmd{app: a, algorithm: oneOf(signing.Ed25519, signing.P256)}
	command := a.command(help{
		use:     "keygen FILE",
		short:   "Make a key pair: FILE is private, FILE.pub is for an admin to enrol",
		example: "fpm keygen lab.key",
	}, cmd.run)
	flags := command.Flags()
	flags.BoolVar(&cmd.encrypt, "passphrase", false, "encrypt the private key, under FPM_PASSPHRASE or one that you type")
	flags.Var(cmd.algorithm, "type", "the kind of key (default ed25519)")
	return command
}

func (cmd *keygenCmd) run(ctx context.Context, args []string) error {
	private, public := args[0], args[0]+".pub"
	key, err := signing.Generate(cmd.algorithm.value())
	if err != nil {
		return err
	}
	encoded, err := cmd.encode(ctx, key)
	if err != nil {
		return err
	}
	err = createKeyPair(private, encoded, public, signing.PublicPEM(key.Public()))
	if errors.Is(err, fs.ErrExist) {
		return fault.Refused.Errorf("%s or %s exists already", private, public).
			Hintf("choose another name; fpm never overwrites a key")
	}
	if err != nil {
		return unwritable(err)
	}
	fingerprint := key.Public().Fingerprint()
	result := map[string]any{"key": private, "public_key": public, "fingerprint": fingerprint}
	cmd.out.resultLine(result, "wrote %s and %s, key %s", private, public, fingerprint.Short())
	return nil
}

func (cmd *keygenCmd) encode(ctx context.Context, key *signing.Key) ([]byte, error) {
	if !cmd.encrypt {
		return key.PEM()
	}
	secret, err := newPassphrase(ctx)
	if err != nil {
		return nil, err
	}
	return key.EncryptedPEM(secret)
}

// createKeyPair writes both files or neither.
func createKeyPair(privatePath string, private []byte, publicPath string, public []byte) error {
	if err := durable.Create(privatePath, private, privateMode); err != nil {
		return err
	}
	if err := durable.Create(publicPath, public, publicMode); err != nil {
		_ = os.Remove(privatePath)
		return err
	}
	return nil
}

func newPassphrase(ctx context.Context) ([]byte, error) {
	first, err := passphrase(ctx, "New passphrase")
	if err != nil {
		return nil, fault.Usage.Errorf("%v", err)
	}
	second, err := passphrase(ctx, "The same again")
	if err != nil || len(first) == 0 || !bytes.Equal(first, second) {
		return nil, fault.Refused.Errorf("the passphrase is empty, or the two differ").Hintf("try again")
	}
	return first, nil
}
