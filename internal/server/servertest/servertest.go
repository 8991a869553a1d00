// Package servertest has what a test needs to build one part of the server without the others: real streams and
// projections, synthetic members, and the plainest way to log their events.
package servertest

import (
	"context"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/server/guarded"
	"example.com/fpm/internal/server/worker"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/signing"
	"example.com/fpm/store"
	"example.com/fpm/store/blob"
	"example.com/fpm/store/merkle"
)

// The members of each archive.
const (
	Admin    = "admin"
	Lab      = "lab"
	Reviewer = "reviewer"
)

// Rig is the ground that a part stands on. It is taken down when the test ends.
type Rig struct {
	Dir         string
	Conn        *nats.Conn // to a JetStream inside this process
	Workers     *worker.Group
	Projections *guarded.Projections
	// Rebuild is what damaged projections call.
	Rebuild func() error

	LogKey  *signing.Key
	Keys    map[string]*signing.Key
	Genesis Signed

	tb testing.TB
}

// Signed is an event with its bundle.
type Signed struct {
	Event  *events.Event
	Bundle []byte
}

// New makes a rig whose genesis is signed and not yet logged.
func New(tb testing.TB) *Rig {
	tb.Helper()
	quiet := slog.New(slog.DiscardHandler)
	r := &Rig{Dir: tb.TempDir(), Workers: worker.NewGroup(context.Background(), quiet), tb: tb}
	r.startJetStream()
	var err error
	r.Projections, err = guarded.Open(filepath.Join(r.Dir, "projections.db"), quiet, func() error { return r.Rebuild() })
	r.Check(err)
	tb.Cleanup(r.Projections.Close)
	tb.Cleanup(r.Workers.Stop)

	r.LogKey = r.newKey()
	r.Keys = map[string]*signing.Key{Admin: r.newKey(), Lab: r.newKey(), Reviewer: r.newKey()}
	genesis := &events.Genesis{Org: Admin, Quorum: 1, Rules: ledger.Version, LogKey: r.LogKey.Public()}
	event := &events.Event{Predicate: events.Predicate{Genesis: genesis}, Subjects: events.KeySubjects(genesis.LogKey)}
	r.Genesis = r.seal(Admin, event)
	return r
}

// Check ends the test at an error.
func (r *Rig) Check(err error) {
	r.tb.Helper()
	if err != nil {
		r.tb.Fatal(err)
	}
}

func (r *Rig) startJetStream() {
	broker, err := server.NewServer(&server.Options{
		DontListen: true,
		NoSigs:     true,
		JetStream:  true,
		StoreDir:   r.Dir,
		MaxPayload: store.MaxMessage,
	})
	r.Check(err)
	broker.Start()
	r.tb.Cleanup(broker.WaitForShutdown)
	r.tb.Cleanup(broker.Shutdown)
	if !broker.ReadyForConnections(time.Minute) {
		r.tb.Fatal("NATS did not start")
	}
	r.Conn, err = nats.Connect("", nats.InProcessServer(broker))
	r.Check(err)
	r.tb.Cleanup(r.Conn.Close)
}

func (r *Rig) newKey() *signing.Key {
	key, err := signing.Generate(signing.Ed25519)
	r.Check(err)
	return key
}

func (r *Rig) seal(member string, event *events.Event) Signed {
	r.tb.Helper()
	bundle, err := signing.Seal(event, member, r.Keys[member])
	r.Check(err)
	opened, err := signing.Reopen(bundle)
	r.Check(err)
	return Signed{Event: opened, Bundle: bundle}
}

// Newest is the checkpoint at which the projections end.
func (r *Rig) Newest() merkle.Checkpoint {
	r.tb.Helper()
	newest, err := r.Projections.Newest()
	r.Check(err)
	return newest
}

// Sign signs an event as a member who has seen the whole log.
func (r *Rig) Sign(member string, event *events.Event) Signed {
	r.tb.Helper()
	seen := r.Newest()
	event.Archive = r.Genesis.Event.ID
	event.Seen = events.Seen{Size: seen.Size, Root: seen.Root}
	event.Expires = time.Now().Add(events.Lifetime).UnixMilli()
	if stated := event.StatedAdmission(); stated != nil {
		*stated = admission.Version
	}
	return r.seal(member, event)
}

// Enrolments signs the events that enrol Lab and Reviewer.
func (r *Rig) Enrolments() (signed []Signed) {
	r.tb.Helper()
	for _, role := range []events.Role{events.Lab, events.Reviewer} {
		name := string(role)
		key := r.Keys[name].Public()
		member := &events.Member{Name: name, Org: name, Roles: []events.Role{role}, Keys: []events.PublicKey{key}}
		event := &events.Event{Predicate: events.Predicate{Member: member}, Subjects: events.KeySubjects(key)}
		signed = append(signed, r.Sign(Admin, event))
	}
	return signed
}

// Submission signs Lab's submission of some files.
func (r *Rig) Submission(files []blob.File) Signed {
	r.tb.Helper()
	return r.Sign(Lab, admission.Check(files).Event())
}

// BanOfBytes is a withdrawal of a table that was never submitted: the smallest event that a reviewer can make.
func BanOfBytes(label string) *events.Event {
	return &events.Event{
		Predicate: events.Predicate{Withdraw: &events.Withdraw{Ban: events.BanBytes, Reason: "synthetic"}},
		Subjects:  []events.Subject{events.About(events.AboutTable, digest.Of([]byte(label)))},
	}
}

// Appender is a log that takes packs.
type Appender interface {
	Append(*projections.State, merkle.Signer, []merkle.Entry, []store.Placement) (merkle.Checkpoint, error)
}

// Commit stands in for the sequencer: it logs one event, which the ledger must accept.
func (r *Rig) Commit(log Appender, signed Signed, placed ...store.Placement) merkle.Entry {
	r.tb.Helper()
	var entry merkle.Entry
	r.Check(r.Projections.DB.Update(func(tx *kv.Tx) error {
		state := projections.Open(tx)
		now := max(time.Now().UnixMilli(), state.Time())
		change, err := state.Decide(signed.Event, now)
		if err != nil {
			return err
		}
		leaf := merkle.Leaf{Event: signed.Event.ID, Bundle: digest.Of(signed.Bundle), Time: now}
		entry = merkle.Entry{Index: state.Tree.Size(), Leaf: leaf, Bundle: signed.Bundle}
		state.Record(signed.Event, leaf, change)
		_, err = log.Append(state, r.Signer(), []merkle.Entry{entry}, placed)
		return err
	}))
	return entry
}

// Signer signs with the archive's first log key.
func (r *Rig) Signer() merkle.Signer {
	verifier, err := merkle.VerifierOf(r.Genesis.Event.ID, []events.LogKey{{Key: r.LogKey.Public()}})
	r.Check(err)
	return merkle.Signer{Verifier: verifier, Key: r.LogKey}
}
