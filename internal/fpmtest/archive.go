// Package fpmtest sets up real archives for tests and benchmarks. It panics where a machine cannot do that.
package fpmtest

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/server/host"
	"example.com/fpm/internal/server/local"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/admission"
	"example.com/fpm/signing"
	"example.com/fpm/store/blob"
)

// Archive is a folder with an admin, two labs and three reviewers, each of their own organisation,
// and "colleague", who reviews for lab-a's organisation.
type Archive struct {
	Root string // holds the archive's folder and each client's home
	Dir  string
	ID   digest.Digest
	Keys map[string]*signing.Key
	// Server is set while the archive is served.
	Server *host.Archive
	// URL, if set, is where clients go in place of the folder.
	URL string
}

var quiet = slog.New(slog.DiscardHandler)

// New starts an archive under root.
func New(root string, quorum int64) *Archive {
	ctx := context.Background()
	a := &Archive{Root: root, Dir: filepath.Join(root, "archive"), Keys: map[string]*signing.Key{}}
	a.Keys["admin"] = synthetic.Must(signing.Generate(signing.Ed25519))
	founding := local.Founding{Admin: "admin", Genesis: events.Genesis{Org: "admin", Quorum: quorum}}
	admin := synthetic.Must(local.Init(ctx, a.Dir, founding, a.Options("admin"), quiet))
	for _, m := range []struct {
		name, org string
		role      events.Role
	}{
		{"lab-a", "a", events.Lab}, {"lab-b", "b", events.Lab}, {"colleague", "a", events.Reviewer},
		{"reviewer-1", "r1", events.Reviewer}, {"reviewer-2", "r2", events.Reviewer}, {"reviewer-3", "r3", events.Reviewer},
	} {
		a.Keys[m.name] = synthetic.Must(signing.Generate(signing.Ed25519))
		member := events.Member{Name: m.name, Org: m.org, Roles: []events.Role{m.role}, Keys: []events.PublicKey{a.Keys[m.name].Public()}}
		synthetic.Must(admin.Admin.SetMember(ctx, member))
	}
	a.ID = admin.ID
	synthetic.Must(0, admin.Close(ctx))
	return a
}

// Options are a member's way into the archive, with a home of their own.
func (a *Archive) Options(member string) client.Options {
	options := client.Options{Home: filepath.Join(a.Root, "home-"+member)}
	if key := a.Keys[member]; key != nil {
		options.Signer = key
	}
	return options
}

// Location is where clients go.
func (a *Archive) Location() string { return cmp.Or(a.URL, a.Dir) }

// Open connects a client to the archive.
func (a *Archive) Open(ctx context.Context, options client.Options) (*client.Client, error) {
	return OpenAt(ctx, a.Location(), options)
}

// OpenAt connects a client to a folder or a server.
func OpenAt(ctx context.Context, location string, options client.Options) (*client.Client, error) {
	return local.Open(ctx, location, options, quiet)
}

// Serve lets several clients use the archive at once, until Stop.
func (a *Archive) Serve() *Archive {
	a.Server = synthetic.Must(host.Open(context.Background(), a.Dir, host.Options{Listen: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}, Log: quiet}))
	return a
}

// Link is a bare connection to the served archive, as its operator.
func (a *Archive) Link() *wire.Link {
	other := synthetic.Must(host.Open(context.Background(), a.Dir, host.Options{Log: quiet}))
	link := synthetic.Must(other.Conn.Link())
	synthetic.Must(0, other.Conn.Login(context.Background(), link))
	return link
}

// Stop ends Serve.
func (a *Archive) Stop() {
	if a.Server != nil {
		synthetic.Must(0, a.Server.Close())
		a.Server = nil
	}
}

// Connect opens a client for a member.
func (a *Archive) Connect(member string) *client.Client {
	return synthetic.Must(a.Open(context.Background(), a.Options(member)))
}

// Submit checks files and submits them.
func Submit(ctx context.Context, c *client.Client, files []blob.File) (client.Receipt, error) {
	policies, err := c.Catalog.InForce(ctx)
	if err != nil {
		return client.Receipt{}, err
	}
	report := admission.Check(files).Under(policies)
	if err := report.Findings.Err(); err != nil {
		return client.Receipt{}, err
	}
	return c.Publish(ctx, report.Event(), files)
}

// Command is a member's command line.
func (a *Archive) Command(binary, member string, args ...string) *exec.Cmd {
	command := exec.Command(binary, args...)
	command.Env = append(os.Environ(), "FPM_ARCHIVE="+a.Location(), "FPM_HOME="+a.Options(member).Home)
	if key := a.Keys[member]; key != nil {
		file := filepath.Join(a.Root, member+".key")
		synthetic.Must(0, os.WriteFile(file, synthetic.Must(key.PEM()), 0o600))
		command.Env = append(command.Env, "FPM_KEY="+file)
	}
	return command
}

// ShareTokens lets a client's home into the loopback servers that run with another home, as their owner. It does
// nothing where that home runs none, or where the client's cannot be written.
func ShareTokens(owners, home string) {
	tokens := filepath.Join(owners, host.ServersFolder)
	entries, _ := os.ReadDir(tokens)
	for _, entry := range entries {
		token, _ := os.ReadFile(filepath.Join(tokens, entry.Name()))
		_ = os.MkdirAll(filepath.Join(home, host.ServersFolder), 0o700)
		_ = os.WriteFile(filepath.Join(home, host.ServersFolder, entry.Name()), token, 0o600)
	}
}
