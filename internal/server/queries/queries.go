// Package queries answers questions about an archive, and changes nothing.
//
// To add one, declare its operation in package wire, write a method here, and give it a line in service/routes.go.
package queries

import (
	"context"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/server/guarded"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store"
	"example.com/fpm/store/blob"
	"example.com/fpm/store/merkle"
)

// Log is the stored log, and the files that it names.
type Log interface {
	Genesis() []byte
	ID() digest.Digest
	// Entries returns the first page of a range, with at least one entry.
	Entries(ctx context.Context, from, to int64) ([]merkle.Entry, error)
	Holds(object digest.Digest) bool
	Object(ctx context.Context, object digest.Digest) (*blob.Blob, error)
	File(ctx context.Context, file events.Subject) (*blob.Blob, error)
}

// Queries reads an archive. Each read has a snapshot of its own, so it needs no lock.
type Queries struct {
	ctx         context.Context
	projections *guarded.Projections
	log         Log
}

// New makes the queries of a server that runs until ctx ends.
func New(ctx context.Context, projections *guarded.Projections, log Log) *Queries {
	return &Queries{ctx: ctx, projections: projections, log: log}
}

// query builds a reply from the projections. It may run twice, so it starts from an empty reply each time.
func query[Reply any](q *Queries, fill func(*kv.Tx, *projections.State, *Reply) error) (reply *Reply, err error) {
	err = q.projections.View(func(tx *kv.Tx, state *projections.State) error {
		reply = new(Reply)
		return fill(tx, state, reply)
	})
	return reply, err
}

// queryWithin is query within the budget of a request.
func queryWithin[Reply any](
	q *Queries, b *Budget, fill func(*kv.Tx, *projections.State, *Reply) error,
) (reply *Reply, err error) {
	err = q.projections.Use(func() error {
		defer b.releaseCore()
		return q.projections.DB.ViewWhile(b.proceed, func(tx *kv.Tx) error {
			reply = new(Reply)
			return fill(tx, projections.Open(tx), reply)
		})
	})
	return reply, err
}

// Hello says which archive this is, where its log ends, and who owns a key.
func (q *Queries) Hello(r wire.HelloRequest) (*wire.HelloReply, error) {
	return query(q, func(tx *kv.Tx, state *projections.State, reply *wire.HelloReply) error {
		reply.Genesis, reply.Checkpoint = q.log.Genesis(), store.ReadHead(tx).Checkpoint.Note
		reply.TrustedRoot = state.Archive().TrustedRoot
		reply.Rules, reply.Time = state.Archive().Rules, state.Time()
		if name, enrolled := state.KeyOwner(r.Key.Fingerprint()); enrolled {
			reply.Member, _ = state.Member(name)
		}
		return nil
	})
}

// Consistency proves that the log at one size is a prefix of the log at another.
func (q *Queries) Consistency(r wire.Range) (*tlog.TreeProof, error) {
	return query(q, func(_ *kv.Tx, state *projections.State, proof *tlog.TreeProof) (err error) {
		*proof, err = state.Tree.ProveConsistency(r.From, r.To)
		return err
	})
}

// Prove gives an entry with the proof of its inclusion.
func (q *Queries) Prove(r wire.ProveRequest) (*wire.ProvenEntry, error) {
	entries, err := q.log.Entries(q.ctx, r.Index, r.Index+1)
	if err != nil {
		return nil, err
	}
	return query(q, func(_ *kv.Tx, state *projections.State, proven *wire.ProvenEntry) (err error) {
		proven.Entry = entries[0]
		proven.Proof, err = state.Tree.ProveInclusion(r.Index, r.Size)
		return err
	})
}

// Entries returns the first page of a range of the log.
func (q *Queries) Entries(r wire.Range) (*[]merkle.Entry, error) {
	entries, err := q.log.Entries(q.ctx, r.From, r.To)
	return &entries, err
}

// Members lists everyone who is enrolled.
func (q *Queries) Members(b *Budget, _ wire.None) (*[]ledger.Member, error) {
	return queryWithin(q, b, func(_ *kv.Tx, state *projections.State, members *[]ledger.Member) error {
		*members = state.Members()
		return nil
	})
}

// PoliciesAt lists the admission policies that were in force at a moment.
func (q *Queries) PoliciesAt(at catalog.Moment) (*[]projections.Policy, error) {
	return query(q, func(tx *kv.Tx, state *projections.State, list *[]projections.Policy) error {
		size, err := sizeAt(tx, state, at)
		*list = state.PoliciesAt(size)
		return err
	})
}

// DryRun says whether the ledger would take a submission that is not signed yet.
func (q *Queries) DryRun(b *Budget, r wire.DryRunRequest) (*wire.None, error) {
	event := &events.Event{Predicate: events.Predicate{Submit: &r.Submit}, Subjects: r.Subjects}
	if own := event.OwnFiles(); own < 1 || own > len(r.Subjects) {
		return nil, fault.Refused.Errorf("a submission needs files")
	}
	return queryWithin(q, b, func(_ *kv.Tx, state *projections.State, _ *wire.None) error {
		name, _ := state.KeyOwner(r.Key.Fingerprint())
		signer, _ := state.Member(name)
		return ledger.DryRunSubmit(state, event, signer)
	})
}

// FindEvents lists the indexes of the events that a reference matches.
func (q *Queries) FindEvents(ref catalog.Ref) (*[]int64, error) {
	return query(q, func(_ *kv.Tx, state *projections.State, indexes *[]int64) error {
		ref, err := catalog.ParseRef(string(ref))
		if err != nil {
			return err
		}
		*indexes = state.FindEvents(ref)
		return nil
	})
}

// Find looks up one submission, with its history.
func (q *Queries) Find(b *Budget, r catalog.Lookup) (*catalog.Found, error) {
	ref, err := catalog.ParseRef(string(r.Ref))
	if err != nil {
		return nil, err
	}
	return queryWithin(q, b, func(tx *kv.Tx, state *projections.State, found *catalog.Found) error {
		size, err := sizeAt(tx, state, r.At)
		if err != nil {
			return err
		}
		submission, matched, err := state.Resolve(ref, size, r.Intent)
		if !matched {
			return err
		}
		found.View = state.View(submission, size)
		found.History = state.History(submission)
		if r.Reproductions {
			found.Reproductions = state.Reproductions(submission, size)
		}
		return err
	})
}

// SizeAt gives the size of the log at a moment.
func (q *Queries) SizeAt(at catalog.Moment) (*int64, error) {
	return query(q, func(tx *kv.Tx, state *projections.State, size *int64) (err error) {
		*size, err = sizeAt(tx, state, at)
		return err
	})
}

func sizeAt(tx *kv.Tx, state *projections.State, at catalog.Moment) (int64, error) {
	switch size := state.Tree.Size(); {
	case at.Size != nil && (*at.Size < 0 || *at.Size > size):
		return 0, fault.Refused.Errorf("the log has %d events, so it never had %d", size, *at.Size).
			Hintf(`"fpm log" shows its history`)
	case at.Size != nil:
		return *at.Size, nil
	case at.Time != nil:
		return store.SizeAt(tx, *at.Time), nil
	default:
		return size, nil
	}
}
