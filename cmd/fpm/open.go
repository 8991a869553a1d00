package main

import (
	"cmp"
	"context"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/fault"
	"example.com/fpm/internal/server/local"
	"example.com/fpm/signing"
)

var (
	errNoArchive = fault.Usage.Errorf("no archive is given").
			Hintf(`add --archive DIR|URL or set FPM_ARCHIVE; "fpm remote add" saves one`)
	errNoArchiveID = fault.Usage.Errorf("anyone can make a tree or a proof, so the archive's id must come from you").
			Hintf("add --archive-id ID or set FPM_ARCHIVE_ID")
)

// addTreeFlag lets a command read a public tree in place of the archive.
func (a *app) addTreeFlag(command *cobra.Command) {
	command.Flags().StringVar(&a.publicTree, "tree", "",
		"read this public tree, a `DIR|URL`, in place of the archive; needs --archive-id")
}

// remote is the archive that the user names, or else the default among those saved.
func (a *app) remote() client.Remote {
	remotes, _ := a.remotes() // clientOptions reports the error
	return remotes.Find(cmp.Or(a.archive, os.Getenv("FPM_ARCHIVE")))
}

// location is the archive's folder or address, or empty if there is none.
func (a *app) location() string { return a.remote().URL }

func (a *app) givenArchiveID() string { return cmp.Or(a.archiveID, os.Getenv("FPM_ARCHIVE_ID")) }

// folderFor returns the archive's folder, for a command that cannot work through a server.
func (a *app) folderFor(command string) (string, error) {
	dir := a.location()
	if dir == "" {
		return "", errNoArchive
	}
	if client.IsURL(dir) {
		return "", fault.Usage.Errorf("%s needs a folder, not %s", command, dir).
			Hintf("give the archive's folder to --archive")
	}
	return dir, nil
}

// clientOptions gathers the flags, the environment and the saved remote, in that order of precedence.
func (a *app) clientOptions(ctx context.Context, p purpose) (client.Options, error) {
	if _, err := a.remotes(); err != nil {
		return client.Options{}, err
	}
	ca, err := readCA(cmp.Or(a.ca, os.Getenv("FPM_CA")))
	if err != nil {
		return client.Options{}, err
	}
	witnesses, err := a.witness.policy()
	if err != nil {
		return client.Options{}, err
	}
	id, err := a.expectedArchiveID()
	if err != nil {
		return client.Options{}, err
	}
	options := client.Options{
		Archive:   id,
		CA:        cmp.Or(ca, a.remote().CA),
		Witnesses: witnesses,
		Home:      home(),
		Progress:  a.progress("replaying the log"),
	}
	if options.Home == "" {
		return client.Options{}, fault.Usage.Errorf("there is no folder for this client's state").Hintf("set FPM_HOME")
	}
	if a.hasSigner() {
		// A reader's key is opened only if the server asks who they are.
		signer := sync.OnceValues(func() (signing.Signer, error) { return a.signer(ctx) })
		options.Identify = func(context.Context) (signing.Signer, error) { return signer() }
	}
	if p == toSign {
		options.Signer, err = a.signer(ctx)
	}
	return options, err
}

// expectedArchiveID is zero if neither the user nor a saved remote names one.
func (a *app) expectedArchiveID() (digest.Digest, error) {
	text := a.givenArchiveID()
	if text == "" {
		return a.remote().ID, nil
	}
	id, err := digest.Parse(strings.TrimSpace(text))
	if err != nil {
		return id, fault.Usage.Errorf("--archive-id: %v", err).
			Hintf(`"fpm init" printed it, and "fpm audit" prints it again`)
	}
	return id, nil
}

// open connects to the archive, unless it is open already. It stays open until close.
func (a *app) open(ctx context.Context, p purpose) (*client.Client, error) {
	if a.client != nil {
		return a.client, nil
	}
	options, err := a.clientOptions(ctx, p)
	if err != nil {
		return nil, err
	}
	a.client, err = a.connect(ctx, options)
	return a.client, err
}

func (a *app) connect(ctx context.Context, options client.Options) (*client.Client, error) {
	switch {
	case a.publicTree != "" && options.Archive.IsZero():
		return nil, errNoArchiveID
	case a.publicTree != "":
		return client.OpenTree(ctx, a.publicTree, options)
	case a.location() == "":
		return nil, errNoArchive
	default:
		return local.Open(ctx, a.location(), options, a.logger())
	}
}

func (a *app) close(ctx context.Context) error {
	if a.bar != nil {
		_ = a.bar.Clear()
	}
	if a.client == nil {
		return nil
	}
	c := a.client
	a.client = nil
	return c.Close(ctx)
}
