package queries

import (
	"slices"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/server/guarded"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/proof"
	"example.com/fpm/store/merkle"
)

// Governance gives the archive's settings, its open motions and who is suspended.
func (q *Queries) Governance(wire.None) (*wire.GovernanceReply, error) {
	return query(q, func(_ *kv.Tx, state *projections.State, reply *wire.GovernanceReply) error {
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

// TrustedRoot implements signing.Roots.
func (q *Queries) TrustedRoot(root digest.Digest) []byte {
	text, _ := guarded.Get(q.projections, func(state *projections.State) []byte { return state.TrustedRoot(root) })
	return text
}

// Vouch signs a status note: what the projections say of a submission, as of the checkpoint that cosigned gives.
func (q *Queries) Vouch(
	ref catalog.Ref, cosigned func() ([]byte, error), signerFor func(ledger.Archive) (merkle.Signer, error),
) (*wire.Vouched, error) {
	ref, err := catalog.ParseRef(string(ref))
	if err != nil {
		return nil, err
	}
	now := time.Now().UnixMilli() // before the checkpoint, so that the note is no newer than what it knows
	note, err := cosigned()
	if err != nil {
		return nil, err
	}
	checkpoint, err := merkle.Claimed(note)
	if err != nil {
		return nil, err
	}
	return query(q, func(_ *kv.Tx, state *projections.State, reply *wire.Vouched) error {
		submission, err := provable(state, ref, checkpoint.Size)
		if err != nil {
			return err
		}
		signer, err := signerFor(state.Archive())
		if err != nil {
			return err
		}
		status := proof.StatusNote{
			Size:     checkpoint.Size,
			Root:     checkpoint.Root,
			Time:     now,
			Standing: proof.StandingOf(state, submission, checkpoint.Size),
		}
		reply.Indexes = provenance(state, submission, checkpoint.Size)
		reply.Checkpoint = checkpoint.Note
		reply.Word, err = signer.SignNote(status.Text(q.log.ID()))
		return err
	})
}

func provable(state *projections.State, ref catalog.Ref, size int64) (ledger.Submission, error) {
	submission, found, err := state.Resolve(ref, size, catalog.ToRead)
	switch {
	case err != nil:
		return submission, err
	case !found:
		return submission, catalog.NoMatch(ref)
	case submission.IsBare():
		return submission, fault.Refused.
			Errorf("table %s was withdrawn without being submitted, so it has no provenance to prove",
				submission.Table.Short()).
			Hintf(`"fpm show %s" gives the reason`, submission.Ref())
	}
	return submission, nil
}

// provenance lists the indexes, below a size, of a submission, its verdicts and what gave their signers authority.
func provenance(state *projections.State, submission ledger.Submission, size int64) []int64 {
	signers := []string{submission.Submitter}
	indexes := []int64{submission.Index}
	for _, verdict := range submission.Standing.Verdicts {
		signers = append(signers, verdict.Member)
		indexes = append(indexes, verdict.Index)
	}
	indexes = append(indexes, state.Authority(signers...)...)
	slices.Sort(indexes)
	return slices.DeleteFunc(slices.Compact(indexes), func(index int64) bool { return index >= size })
}
