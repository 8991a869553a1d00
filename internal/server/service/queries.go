package service

import (
	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/server/access"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store"
)

// query builds a reply from the projections. It may run twice, so it starts from an empty reply each time.
func query[Reply any](s *Service, fill func(*kv.Tx, *projections.State, *Reply) error) (reply *Reply, err error) {
	err = s.view(func(tx *kv.Tx, state *projections.State) error {
		reply = new(Reply)
		return fill(tx, state, reply)
	})
	return reply, err
}

func (s *Service) hello(r wire.HelloRequest) (*wire.HelloReply, error) {
	return query(s, func(tx *kv.Tx, state *projections.State, reply *wire.HelloReply) error {
		reply.Genesis, reply.Checkpoint = s.genesis, store.ReadHead(tx).Checkpoint.Note
		reply.TrustedRoot = state.Archive().TrustedRoot
		reply.Rules, reply.Time = state.Archive().Rules, state.Time()
		if name, enrolled := state.KeyOwner(r.Key.Fingerprint()); enrolled {
			reply.Member, _ = state.Member(name)
		}
		return nil
	})
}

func (s *Service) consistency(r wire.Range) (*tlog.TreeProof, error) {
	return query(s, func(_ *kv.Tx, state *projections.State, proof *tlog.TreeProof) (err error) {
		*proof, err = state.Tree.ProveConsistency(r.From, r.To)
		return err
	})
}

func (s *Service) prove(r wire.ProveRequest) (*wire.ProvenEntry, error) {
	entries, err := s.readEntries(s.ctx, wire.Range{From: r.Index, To: r.Index + 1})
	if err != nil {
		return nil, err
	}
	return query(s, func(_ *kv.Tx, state *projections.State, proven *wire.ProvenEntry) (err error) {
		proven.Entry = entries[0]
		proven.Proof, err = state.Tree.ProveInclusion(r.Index, r.Size)
		return err
	})
}

func (s *Service) members(c *call, _ wire.None) (*[]ledger.Member, error) {
	return queryFor(c, func(_ *kv.Tx, state *projections.State, members *[]ledger.Member) error {
		*members = state.Members()
		return nil
	})
}

func (s *Service) policies(at catalog.Moment) (*[]projections.Policy, error) {
	return query(s, func(tx *kv.Tx, state *projections.State, list *[]projections.Policy) error {
		size, err := sizeAt(tx, state, at)
		*list = state.PoliciesAt(size)
		return err
	})
}

func (s *Service) foresee(c *call, r wire.ForeseeRequest) (*wire.None, error) {
	event := &events.Event{Predicate: events.Predicate{Submit: &r.Submit}, Subjects: r.Subjects}
	if own := event.OwnFiles(); own < 1 || own > len(r.Subjects) {
		return nil, fault.Refused.Errorf("a submission needs files")
	}
	return queryFor(c, func(_ *kv.Tx, state *projections.State, _ *wire.None) error {
		name, _ := state.KeyOwner(r.Key.Fingerprint())
		signer, _ := state.Member(name)
		return ledger.Foresee(state, event, signer)
	})
}

func (s *Service) findEvents(ref catalog.Ref) (*[]int64, error) {
	return query(s, func(_ *kv.Tx, state *projections.State, indexes *[]int64) error {
		ref, err := catalog.ParseRef(string(ref))
		if err == nil {
			*indexes = state.FindEvents(ref)
		}
		return err
	})
}

func (s *Service) find(c *call, r catalog.Lookup) (*catalog.Found, error) {
	ref, err := catalog.ParseRef(string(r.Ref))
	if err != nil {
		return nil, err
	}
	return queryFor(c, func(tx *kv.Tx, state *projections.State, found *catalog.Found) error {
		size, err := sizeAt(tx, state, r.At)
		if err != nil {
			return err
		}
		submission, matched, err := state.Resolve(ref, size, r.Intent)
		if matched {
			found.View, found.History = state.View(submission, size), state.History(submission)
		}
		if matched && r.Reproductions {
			found.Reproductions = state.Reproductions(submission, size)
		}
		return err
	})
}

func (s *Service) size(at catalog.Moment) (*int64, error) {
	return query(s, func(tx *kv.Tx, state *projections.State, size *int64) (err error) {
		*size, err = sizeAt(tx, state, at)
		return err
	})
}

func sizeAt(tx *kv.Tx, state *projections.State, at catalog.Moment) (int64, error) {
	switch size := state.Tree.Size(); {
	case at.Size != nil && (*at.Size < 0 || *at.Size > size):
		return 0, fault.Refused.Errorf("the log has %d events, so it never had %d", size, *at.Size).Hintf(`"fpm log" shows its history`)
	case at.Size != nil:
		return *at.Size, nil
	case at.Time != nil:
		return store.SizeAt(tx, *at.Time), nil
	default:
		return size, nil
	}
}

func (s *Service) catalogRoutes(r router) {
	handle(r, access.Readers, wire.Hello, s.hello)
	handle(r, access.Readers, wire.Consistency, s.consistency)
	handle(r, access.Readers, wire.Prove, s.prove)
	handle(r, access.Readers, wire.FindEvents, s.findEvents)
	handleCall(r, access.Readers, wire.Find, s.find)
	handleCall(r.searching(), access.Readers, wire.List, s.list)
	handleCall(r.searching(), access.Readers, wire.Overview, s.overview)
	handleCall(r, access.Readers, wire.Endings, s.endings)
	handleCall(r.searching(), access.Readers, wire.Sources, s.sources)
	handleCall(r, access.Readers, wire.Members, s.members)
	handle(r, access.Readers, wire.Policies, s.policies)
	handle(r, access.Readers, wire.Specs, s.specs)
	handleCall(r.searching(), access.Readers, wire.Systems, s.systems)
	handle(r, access.Readers, wire.SizeAt, s.size)
	handleCall(r, access.Readers, wire.Foresee, s.foresee)
	handle(r, access.Readers, wire.Entries, s.entries)
}
