package service

import (
	"slices"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/server/access"
	"example.com/fpm/internal/wire"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/proof"
	"example.com/fpm/store/merkle"
)

func (s *Service) governance(wire.None) (*wire.GovernanceReply, error) {
	return query(s, func(_ *kv.Tx, state *projections.State, reply *wire.GovernanceReply) error {
		reply.Archive, reply.Motions = state.Archive(), state.Motions(voteTime(state))
		reply.Suspended = state.Suspended()
		return nil
	})
}

// voteTime is the time that a vote would get now. Version 1 of the rules holds it in the future after a wrong clock.
func voteTime(state *projections.State) int64 {
	if state.Archive().Rules == 1 {
		return max(time.Now().UnixMilli(), state.Time())
	}
	return time.Now().UnixMilli()
}

// vouch signs what the projections say of a submission, as of the newest checkpoint that has been cosigned.
func (s *Service) vouch(ref catalog.Ref) (*wire.Vouched, error) {
	ref, err := catalog.ParseRef(string(ref))
	if err != nil {
		return nil, err
	}
	now := time.Now().UnixMilli() // before the checkpoint, so that the word is no newer than what it knows
	note, err := s.cosigned(wire.None{})
	if err != nil {
		return nil, err
	}
	checkpoint, err := merkle.Claimed(*note)
	if err != nil {
		return nil, err
	}
	return query(s, func(_ *kv.Tx, state *projections.State, a *wire.Vouched) error {
		submission, found, err := state.Resolve(ref, checkpoint.Size, catalog.ToRead)
		switch {
		case err != nil:
			return err
		case !found:
			return catalog.NoMatch(ref)
		case submission.IsBare():
			return fault.Refused.Errorf("table %s was withdrawn without being submitted, so it has no provenance to prove", submission.Table.Short()).
				Hintf(`"fpm show %s" gives the reason`, submission.Ref())
		}
		signers := []string{submission.Submitter}
		a.Indexes = []int64{submission.Index}
		for _, verdict := range submission.Standing.Verdicts {
			signers, a.Indexes = append(signers, verdict.Member), append(a.Indexes, verdict.Index)
		}
		a.Indexes = slices.Compact(slices.Sorted(slices.Values(append(a.Indexes, state.Authority(signers...)...))))
		a.Indexes = slices.DeleteFunc(a.Indexes, func(index int64) bool { return index >= checkpoint.Size })
		signer, err := s.keys.signerFor(state.Archive())
		if err != nil {
			return err
		}
		word := proof.Word{Size: checkpoint.Size, Root: checkpoint.Root, Time: now, Standing: proof.StandingOf(state, submission, checkpoint.Size)}
		a.Checkpoint = checkpoint.Note
		a.Word, err = signer.SignNote(word.Text(s.id))
		return err
	})
}

func (s *Service) governanceRoutes(r router) {
	handle(r, access.Readers, wire.Governance, s.governance)
	handle(r, access.Readers, wire.TrustedRoot, func(root digest.Digest) (*[]byte, error) { return new(s.trustedRoot(root)), nil })
	handle(r, access.Readers, wire.Cosigned, s.cosigned)
	handle(r, access.Readers, wire.Vouch, s.vouch)
	handle(r, access.Admins, wire.NextLogKey, s.nextLogKey)
}
