package client_test

import (
	"context"
	"testing"
	"time"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/wire"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/signing"
)

// fixture is a real archive with a liar in front. Every client goes through the liar, which starts out honest.
type fixture struct {
	*testing.T
	*fpmtest.Archive
	ctx     context.Context
	liar    *fpmtest.Liar
	clients map[string]*client.Client
	seed    uint64
}

// hangTime ends a test whose client would never stop. No honest run comes near it.
const hangTime = 5 * time.Minute

func newFixture(t *testing.T, quorum int64) *fixture {
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.Background(), hangTime)
	f := &fixture{T: t, Archive: fpmtest.New(t.TempDir(), quorum).Serve(), ctx: ctx, clients: map[string]*client.Client{}}
	f.liar = f.Liar()
	f.URL = f.liar.URL
	t.Cleanup(func() {
		if ctx.Err() != nil {
			t.Error("the client went on until it was stopped")
		}
		f.liar.Reset()
		for _, c := range f.clients {
			_ = c.Close(ctx)
		}
		cancel()
		f.liar.Stop()
		f.Stop()
	})
	return f
}

func must[T any](value T, err error) T { return synthetic.Must(value, err) }

// as returns a member's client, which has seen the newest checkpoint.
func (f *fixture) as(member string) *client.Client {
	if f.clients[member] == nil {
		f.clients[member] = f.Connect(member)
	}
	must(f.clients[member].Refresh(f.ctx))
	return f.clients[member]
}

// submit adds a synthetic table with new measurements.
func (f *fixture) submit() *catalog.Submission {
	f.seed++
	lab := f.as("lab-a")
	receipt := must(fpmtest.Submit(f.ctx, lab, synthetic.Table{Seed: f.seed}.Files()))
	return must(lab.Catalog.Show(f.ctx, receipt.Event))
}

func (f *fixture) approve(reviewer string, view *catalog.Submission) (client.Receipt, error) {
	return f.as(reviewer).Review(f.ctx, view, events.Review{Approve: true}, nil)
}

func (f *fixture) withdraw(ban events.Ban, views ...*catalog.Submission) (client.Receipt, error) {
	return f.as("reviewer-1").Lifecycle.Withdraw(f.ctx, views, events.Withdraw{Ban: ban, Reason: "synthetic"})
}

func (f *fixture) reinstate(view *catalog.Submission) (client.Receipt, error) {
	return f.as("admin").Admin.Reinstate(f.ctx, []*catalog.Submission{view}, "synthetic")
}

func (f *fixture) settings(settings events.Settings) (client.Receipt, error) {
	return f.as("admin").Admin.SetSettings(f.ctx, settings)
}

// enrol gives a member one role, and makes their key on first use.
func (f *fixture) enrol(name string, role events.Role) (client.Receipt, error) {
	if f.Keys[name] == nil {
		f.Keys[name] = must(signing.Generate(signing.Ed25519))
	}
	member := events.Member{Name: name, Org: name, Roles: []events.Role{role}, Keys: []events.PublicKey{f.Keys[name].Public()}}
	return f.as("admin").Admin.SetMember(f.ctx, member)
}

// needTwoAdmins enrols the admin "second", and raises the threshold.
func (f *fixture) needTwoAdmins() {
	must(f.enrol("second", events.Admin))
	must(f.settings(events.Settings{AdminThreshold: 2}))
}

// found is the archive's honest answer for a submission.
func (f *fixture) found(view *catalog.Submission) *catalog.Found {
	return must(fpmtest.Ask(f.liar, wire.Find, catalog.Lookup{Ref: refOf(view)}))
}

func idOf(view *catalog.Submission) digest.Digest { return view.Subject().Digest.SHA256 }

func refOf(view *catalog.Submission) catalog.Ref { return catalog.Ref(idOf(view).String()) }

// caught fails the test unless the error says that the archive cannot be trusted.
func (f *fixture) caught(lie string, err error) {
	f.Helper()
	if !fault.Is(err, fault.Integrity) {
		f.Errorf("%s: got %v, want an integrity failure", lie, err)
	}
}

// failure drops a result.
func failure[T any](_ T, err error) error { return err }
