package main

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/signing"
)

type keylessFlags struct {
	token, identity, fulcio, timestamp, rekor string
	rekorVersion                              uint32
}

const keylessHelp = `A member who is an OIDC identity signs with these flags in place of --key, on any command:

  --identity-token FILE|github   the token, or "github" to ask GitHub Actions for it (FPM_IDENTITY_TOKEN)
  --fulcio-url URL               the certificate authority (FPM_FULCIO_URL)
  --timestamp-url URL            the timestamp authority's endpoint (FPM_TIMESTAMP_URL)
  --rekor-url URL                a Rekor log, if the archive's trusted root lists any (FPM_REKOR_URL)
  --rekor-version 1|2            its API (default 2)
  --sign-as SUBJECT              the certificate's subject, if fpm cannot tell it from the token`

func (k *keylessFlags) add(flags *pflag.FlagSet) {
	for name, value := range map[string]*string{
		"identity-token": &k.token, "sign-as": &k.identity, "fulcio-url": &k.fulcio, "timestamp-url": &k.timestamp, "rekor-url": &k.rekor,
	} {
		flags.StringVar(value, name, os.Getenv("FPM_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))), "")
		_ = flags.MarkHidden(name)
	}
	flags.Uint32Var(&k.rekorVersion, "rekor-version", 2, "")
	_ = flags.MarkHidden("rekor-version")
}

// hasSigner reports whether the user has named a key or an identity.
func (a *app) hasSigner() bool { return a.keyLocation() != "" || a.keyless.token != "" }

func (a *app) signer(ctx context.Context) (signing.Signer, error) {
	if a.keyFile == "" && a.keyless.token != "" {
		return a.keyless.signer(ctx)
	}
	if a.keyLocation() == "" {
		return nil, fault.Usage.Errorf("this command signs, and no key is given").
			Hintf(`add --key FILE or set FPM_KEY; "fpm keygen FILE" makes a key, and "fpm help keyless" tells how to do without`)
	}
	if a.keyFile == hiddenKey {
		return openKeyText(ctx, "--key", a.keyText)
	}
	if a.keyFile == "" && signing.IsKeyText(a.keyLocation()) {
		return openKeyText(ctx, "FPM_KEY", a.keyLocation())
	}
	return loadPrivateKey(ctx, a.keyLocation())
}

const privateKeyHint = "give a private key: fpm's, OpenSSH's or cosign's; or a public one whose private half is in ssh-agent"

func keychainFor(ctx context.Context, name string) signing.Keychain {
	return signing.Keychain{
		AgentSocket: os.Getenv("SSH_AUTH_SOCK"),
		Passphrase:  func() ([]byte, error) { return passphrase(ctx, "Passphrase for "+name) },
	}
}

func loadPrivateKey(ctx context.Context, path string) (*signing.Key, error) {
	if mayBeSecret(path) {
		return nil, fault.Refused.Errorf("the key that is given is neither a file nor a whole key; it may be secret, so it is not shown").
			Hintf("give the name of the key's file, or all of its text")
	}
	return readKeyFile(path, keychainFor(ctx, path).Open, privateKeyHint)
}

// openKeyText calls the key by the flag or variable that holds it.
func openKeyText(ctx context.Context, source, text string) (*signing.Key, error) {
	file, err := signing.FileOf(text)
	if err != nil {
		return nil, fault.Refused.Errorf("the text in %s: %v", source, err).Hintf("give all of it, from -----BEGIN to the end of the -----END line")
	}
	key, err := keychainFor(ctx, "the key in "+source).Open(file)
	if err != nil {
		return nil, fault.Refused.Errorf("the key in %s: %v", source, err).Hintf(privateKeyHint)
	}
	return key, nil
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

func (k *keylessFlags) signer(ctx context.Context) (signing.Signer, error) {
	if k.fulcio == "" || (k.timestamp == "" && k.rekor == "") {
		return nil, fault.Usage.Errorf("keyless signing needs --fulcio-url, and --timestamp-url or --rekor-url").Hintf(`see "fpm help keyless"`)
	}
	var token string
	var err error
	if k.token == "github" {
		token, err = signing.GitHubToken(ctx, os.Getenv("ACTIONS_ID_TOKEN_REQUEST_URL"), os.Getenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN"))
	} else if _, notToken := signing.IdentityOf(k.token); notToken == nil {
		token = k.token // the token itself, which must never be echoed as a path
	} else {
		token, err = readKeyFile(k.token, func(saved []byte) (string, error) {
			text, err := document.Text(saved)
			return string(bytes.TrimSpace(text)), err
		}, "")
	}
	if err != nil {
		return nil, err
	}
	identity, err := signing.IdentityOf(token)
	if err != nil {
		return nil, fault.Refused.Errorf("--identity-token: %v", err).Hintf("give the ID token alone, in its three dotted parts")
	}
	identity.Subject = cmp.Or(k.identity, identity.Subject)
	return &signing.Keyless{Token: token, Identity: identity, Fulcio: k.fulcio, Timestamp: k.timestamp, Rekor: k.rekor, RekorVersion: k.rekorVersion}, nil
}
