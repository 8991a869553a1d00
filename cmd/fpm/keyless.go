package main

import (
	"bytes"
	"context"
	"os"

	"github.com/spf13/pflag"

	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/signing"
)

const keylessHelp = `A member who is an OIDC identity signs with these flags in place of --key, on any command:

  --identity-token FILE|github   the token, or "github" to ask GitHub Actions for it (FPM_IDENTITY_TOKEN)
  --fulcio-url URL               the certificate authority (FPM_FULCIO_URL)
  --timestamp-url URL            the timestamp authority's endpoint (FPM_TIMESTAMP_URL)
  --rekor-url URL                a Rekor log, if the archive's trusted root lists any (FPM_REKOR_URL)
  --rekor-version 1|2            its API (default 2)
  --sign-as SUBJECT              the certificate's subject, if fpm cannot tell it from the token`

const defaultRekorVersion = 2

type keylessFlags struct {
	token        string
	subject      string
	fulcio       string
	timestamp    string
	rekor        string
	rekorVersion uint32
}

// add hides the flags, since keylessHelp describes them.
func (k *keylessFlags) add(global *pflag.FlagSet) {
	flags := pflag.NewFlagSet("keyless", pflag.ContinueOnError)
	flags.StringVar(&k.token, "identity-token", os.Getenv("FPM_IDENTITY_TOKEN"), "")
	flags.StringVar(&k.subject, "sign-as", os.Getenv("FPM_SIGN_AS"), "")
	flags.StringVar(&k.fulcio, "fulcio-url", os.Getenv("FPM_FULCIO_URL"), "")
	flags.StringVar(&k.timestamp, "timestamp-url", os.Getenv("FPM_TIMESTAMP_URL"), "")
	flags.StringVar(&k.rekor, "rekor-url", os.Getenv("FPM_REKOR_URL"), "")
	flags.Uint32Var(&k.rekorVersion, "rekor-version", defaultRekorVersion, "")
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	global.AddFlagSet(flags)
}

func (k *keylessFlags) signer(ctx context.Context) (signing.Signer, error) {
	if k.fulcio == "" || (k.timestamp == "" && k.rekor == "") {
		return nil, fault.Usage.Errorf("keyless signing needs --fulcio-url, and --timestamp-url or --rekor-url").
			Hintf(`see "fpm help keyless"`)
	}
	token, err := k.readToken(ctx)
	if err != nil {
		return nil, err
	}
	identity, err := signing.IdentityOf(token)
	if err != nil {
		return nil, fault.Refused.Errorf("--identity-token: %v", err).
			Hintf("give the ID token alone, in its three dotted parts")
	}
	if k.subject != "" {
		identity.Subject = k.subject
	}
	return &signing.Keyless{
		Token:        token,
		Identity:     identity,
		Fulcio:       k.fulcio,
		Timestamp:    k.timestamp,
		Rekor:        k.rekor,
		RekorVersion: k.rekorVersion,
	}, nil
}

func (k *keylessFlags) readToken(ctx context.Context) (string, error) {
	if k.token == "github" {
		return signing.GitHubToken(ctx, os.Getenv("ACTIONS_ID_TOKEN_REQUEST_URL"), os.Getenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN"))
	}
	if _, err := signing.IdentityOf(k.token); err == nil {
		return k.token, nil // the token itself, which must never be echoed as a path
	}
	text, err := readKeyFile(k.token, document.Text, "")
	return string(bytes.TrimSpace(text)), err
}
