package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/signing"
	"example.com/fpm/store/blob"
	"example.com/fpm/store/merkle"
)

// app is one run of the command.
type app struct {
	archive, archiveID, keyFile string
	keyText                     string // what --key held, if keyFile is hiddenKey
	tree, ca                    string
	remotes                     func() (client.Remotes, error)
	keyless                     keylessFlags
	witnesses                   []string
	witnessQuorum               int

	out      *output
	started  bool // the command line was accepted
	said     []events.Finding
	exitCode int // of a command that "fpm run" wrapped
	client   *client.Client
	bar      *progressbar.ProgressBar
}

func newApp() *app {
	return &app{out: &output{}, remotes: sync.OnceValues(func() (client.Remotes, error) { return client.ReadRemotes(home()) })}
}

// home is empty if this user has no folder for settings.
func home() string {
	if config, err := os.UserConfigDir(); os.Getenv("FPM_HOME") == "" && err == nil {
		return filepath.Join(config, "fpm")
	}
	return os.Getenv("FPM_HOME")
}

// say writes a line of progress or advice to standard error.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "fpm:", plain(fmt.Sprintf(format, args...)))
}

func (a *app) logger() *slog.Logger { return slog.New(slog.NewTextHandler(os.Stderr, nil)) }

func (a *app) target() client.Remote {
	remotes, _ := a.remotes()
	return remotes.Find(cmp.Or(a.archive, os.Getenv("FPM_ARCHIVE")))
}

func (a *app) location() string { return a.target().URL }

func (a *app) keyLocation() string { return cmp.Or(a.keyFile, os.Getenv("FPM_KEY")) }

func (a *app) options(ctx context.Context, signs bool) (options client.Options, err error) {
	options = client.Options{Archive: a.location(), Home: home(), Log: a.logger(), Progress: a.progress("replaying the log")}
	if _, err := a.remotes(); err != nil {
		return options, err
	} else if options.CA, err = readCA(cmp.Or(a.ca, os.Getenv("FPM_CA"))); err != nil {
		return options, err
	}
	if options.ID, options.CA = a.target().ID, cmp.Or(options.CA, a.target().CA); a.hasSigner() {
		once := sync.OnceValues(func() (signing.Signer, error) { return a.signer(ctx) })
		options.Identify = func(context.Context) (signing.Signer, error) { return once() }
	}
	if options.Witnesses, err = a.witnessPolicy(); err != nil {
		return options, err
	}
	if id := cmp.Or(a.archiveID, os.Getenv("FPM_ARCHIVE_ID")); id != "" {
		if options.ID, err = digest.Parse(strings.TrimSpace(id)); err != nil {
			return options, fault.Usage.Errorf("--archive-id: %v", err).Hintf(`"fpm init" printed it, and "fpm audit" prints it again`)
		}
	}
	if options.Home == "" {
		return options, fault.Usage.Errorf("there is no folder for this client's state").Hintf("set FPM_HOME")
	}
	if signs {
		options.Key, err = a.signer(ctx)
	}
	return options, err
}

func (a *app) witnessPolicy() (policy merkle.WitnessPolicy, _ error) {
	keys := a.witnesses
	if keys == nil {
		keys = strings.FieldsFunc(os.Getenv("FPM_WITNESSES"), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	}
	for _, text := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		key, err := merkle.ParseWitnessKey(text)
		if err != nil {
			return policy, err
		}
		policy.Keys = append(policy.Keys, key)
	}
	if policy.Quorum = cmp.Or(a.witnessQuorum, len(policy.Keys)); policy.Quorum < 0 || policy.Quorum > len(policy.Keys) {
		return policy, fault.Usage.Errorf("--witness-quorum is %d, and %d witnesses are given", policy.Quorum, len(policy.Keys)).Hintf("name them with --require-witness")
	}
	return policy, nil
}

var errNoArchive = fault.Usage.Errorf("no archive is given").Hintf("add --archive DIR|URL or set FPM_ARCHIVE; \"fpm remote add\" saves one")

// open connects to the archive, with the user's key if the command signs. run closes it.
func (a *app) open(ctx context.Context, signs bool) (*client.Client, error) {
	if a.client != nil {
		return a.client, nil
	}
	options, err := a.options(ctx, signs)
	switch {
	case err != nil:
	case a.tree != "" && options.ID.IsZero():
		err = errNoArchiveID
	case a.tree != "":
		a.client, err = client.OpenTree(ctx, a.tree, options)
	case options.Archive == "":
		err = errNoArchive
	default:
		a.client, err = client.Open(ctx, options)
	}
	return a.client, err
}

var errNoArchiveID = fault.Usage.Errorf("anyone can make a tree or a proof, so the archive's id must come from you").
	Hintf("add --archive-id ID or set FPM_ARCHIVE_ID")

// withTree lets a command read a public tree in place of the archive.
func (a *app) withTree(command *cobra.Command) *cobra.Command {
	command.Flags().StringVar(&a.tree, "tree", "", "read this public tree, a `DIR|URL`, in place of the archive; needs --archive-id")
	return command
}

// Arguments of open and with.
const (
	reading = false
	signs   = true
)

// with makes an action that works on the archive.
func (a *app) with(signs bool, do func(ctx context.Context, c *client.Client, args []string) error) action {
	return func(ctx context.Context, args []string) error {
		c, err := a.open(ctx, signs)
		if err != nil {
			return err
		}
		return do(ctx, c, args)
	}
}

// withRefs is with for a command whose arguments are REFs.
func (a *app) withRefs(signs bool, do func(ctx context.Context, c *client.Client, refs []catalog.Ref) error) action {
	return func(ctx context.Context, args []string) error {
		refs := make([]catalog.Ref, len(args))
		for i, arg := range args {
			var err error
			if refs[i], err = catalog.ParseRef(arg); err != nil {
				return err
			}
		}
		return a.with(signs, func(ctx context.Context, c *client.Client, _ []string) error { return do(ctx, c, refs) })(ctx, nil)
	}
}

func (a *app) close(ctx context.Context) error {
	if a.bar != nil {
		_ = a.bar.Clear()
	}
	if a.client == nil {
		return nil
	}
	open := a.client
	a.client = nil
	return open.Close(ctx)
}

// progress draws a bar on a terminal, once the work has taken long enough to wonder about.
func (a *app) progress(what string) func(done, total int64) {
	start := time.Now()
	return func(done, total int64) {
		if a.bar == nil && time.Since(start) > 300*time.Millisecond && term.IsTerminal(int(os.Stderr.Fd())) {
			a.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionThrottle(100*time.Millisecond),
				progressbar.OptionShowCount(), progressbar.OptionClearOnFinish())
		}
		if a.bar != nil {
			a.bar.Describe(what)
			a.bar.ChangeMax64(total)
			_ = a.bar.Set64(done)
		}
	}
}

// readFile reads a file that the user named. Pipes work too, as in --key <(vault read ...).
func readFile(path string, limit int64) (*blob.File, error) {
	file, err := os.Open(path)
	var data []byte
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(file, limit+1))
		_ = file.Close()
	}
	if err != nil {
		return nil, fault.Refused.Errorf("cannot read %s: %v", path, errors.Unwrap(err)).Hintf("check the path")
	}
	if int64(len(data)) > limit {
		return nil, fault.Refused.Errorf("%s is larger than the limit of %d bytes", path, limit).Hintf("check that it is the right file")
	}
	return &blob.File{Blob: blob.FromBytes(data), Name: path}, nil
}

// parseFile names the file in what its parser refuses.
func parseFile[T any](path string, limit int64, parse func([]byte) (T, error)) (value T, _ error) {
	file, err := readFile(path, limit)
	if err != nil {
		return value, err
	}
	saved, _ := file.Bytes(limit)
	if value, err = parse(saved); err != nil {
		return value, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}

func readKeyFile[Key any](path string, parse func([]byte) (Key, error), hint string) (key Key, err error) {
	return parseFile(path, 1<<20, func(saved []byte) (Key, error) {
		if key, err = parse(saved); err != nil {
			return key, fault.Refused.Errorf("%v", err).Hintf("%s", hint)
		}
		return key, nil
	})
}
