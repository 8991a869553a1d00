package main

import (
	"cmp"
	"context"
	"os"

	"example.com/fpm/fault"
	"example.com/fpm/signing"
)

// givenKey is the name of the key's file, hiddenKey, or the text of a key from the environment.
func (a *app) givenKey() string { return cmp.Or(a.keyFile, os.Getenv("FPM_KEY")) }

// hasSigner reports whether the user has named a key or an identity.
func (a *app) hasSigner() bool { return a.givenKey() != "" || a.keyless.token != "" }

// signer takes --key first, then an identity, then FPM_KEY.
func (a *app) signer(ctx context.Context) (signing.Signer, error) {
	key := a.givenKey()
	switch {
	case a.keyFile == hiddenKey:
		return openKeyText(ctx, "--key", a.keyText)
	case a.keyFile != "":
		return loadPrivateKey(ctx, a.keyFile)
	case a.keyless.token != "":
		return a.keyless.signer(ctx)
	case key == "":
		return nil, fault.Usage.Errorf("this command signs, and no key is given").
			Hintf(`add --key FILE or set FPM_KEY; "fpm keygen FILE" makes a key, ` +
				`and "fpm help keyless" tells how to do without`)
	case signing.IsKeyText(key):
		return openKeyText(ctx, "FPM_KEY", key)
	default:
		return loadPrivateKey(ctx, key)
	}
}

const privateKeyHint = "give a private key: fpm's, OpenSSH's or cosign's; " +
	"or a public one whose private half is in ssh-agent"

func keychainFor(ctx context.Context, name string) signing.Keychain {
	return signing.Keychain{
		AgentSocket: os.Getenv("SSH_AUTH_SOCK"),
		Passphrase:  func() ([]byte, error) { return passphrase(ctx, "Passphrase for "+name) },
	}
}

func loadPrivateKey(ctx context.Context, path string) (*signing.Key, error) {
	if mayBeSecret(path) {
		return nil, fault.Refused.
			Errorf("the key that is given is neither a file nor a whole key; it may be secret, so it is not shown").
			Hintf("give the name of the key's file, or all of its text")
	}
	return readKeyFile(path, keychainFor(ctx, path).Open, privateKeyHint)
}

// openKeyText names the key, in its messages, by the flag or variable that holds it.
func openKeyText(ctx context.Context, source, text string) (*signing.Key, error) {
	file, err := signing.FileOf(text)
	if err != nil {
		return nil, fault.Refused.Errorf("the text in %s: %v", source, err).
			Hintf("give all of it, from -----BEGIN to the end of the -----END line")
	}
	key, err := keychainFor(ctx, "the key in "+source).Open(file)
	if err != nil {
		return nil, fault.Refused.Errorf("the key in %s: %v", source, err).Hintf(privateKeyHint)
	}
	return key, nil
}
