package projections

import (
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/kv"
	"example.com/fpm/policy/ledger"
)

// recorder stores what the event at an index changes. It implements ledger.Writer, so a new part of ledger.Change
// does not compile until it is stored here.
type recorder struct {
	*State
	event *events.Event
	index int64
	time  int64
}

func (r *recorder) PutArchive(archive ledger.Archive) { r.summary.Archive = archive }

func (r *recorder) PutMember(member *ledger.Member) {
	r.summary.LastGovernance = r.index
	name := ledger.FoldName(member.Name)
	r.members[name] = *member
	members.Put(r.tx, []byte(name), *member)
	for _, key := range member.Keys {
		fingerprint := key.Fingerprint()
		keyOwners.Put(r.tx, fingerprint[:], member.Name)
	}
}

// PutMotion forgets a motion that has been enacted, and so has no votes left.
func (r *recorder) PutMotion(m *ledger.Motion) {
	if m.Votes == nil {
		motions.Delete(r.tx, m.Act[:])
		return
	}
	motions.Put(r.tx, m.Act[:], m.Votes)
}

func (r *recorder) PutRedaction(file digest.Digest) { redactions.Put(r.tx, file[:], r.index) }

func (r *recorder) PutAct(act *ledger.Act) {
	r.summary.LastGovernance = r.index
	r.putJSON(acts, kv.Number(act.Index), act)
}

// PutPolicy needs no source for a policy that comes back, since every version stays.
func (r *recorder) PutPolicy(p ledger.Policy) {
	policies.Put(r.tx, append(kv.Number(p.Index), p.Name...), p)
	if r.event.Policy != nil && len(r.event.Policy.Source) > 0 {
		r.tx.Put(texts, p.SHA256[:], r.event.Policy.Source)
	}
}

func (r *recorder) PutAttestation(a ledger.Attestation) {
	if a.Index == r.index {
		r.addAttestation(&a, r.event, r.time)
		return
	}
	changed := attestations.Need(r.tx, kv.Number(a.Index))
	changed.Attestation = a
	attestations.Put(r.tx, kv.Number(a.Index), changed)
}

func (r *recorder) PutSpec(spec ledger.SpecChange) {
	r.putJSON(specs, append(kv.Number(r.index), spec.ID...), spec)
}

func (r *recorder) PutSubmission(submission *ledger.Submission) { r.putSubmission(submission, r.index) }
