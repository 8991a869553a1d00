package ledger

import (
	"fmt"
	"slices"

	"example.com/fpm/events"
)

var errSharedRecoveryKey = refuse(CodeSharedRecoveryKey, "the recovery key cannot also be a member's key")

// changeKey lets members retire their own keys. Revoking undoes others' reliance on a key, so that is for admins.
func (d *decision) changeKey() error {
	k := d.event.Key
	fingerprint := d.event.Target().Digest.SHA256
	if k.From != 0 || k.Member != d.signer.Name {
		if err := d.needAdmin("revoke keys, or retire those of others"); err != nil {
			return err
		}
	}
	owner, _ := d.state.Member(k.Member)
	number := slices.IndexFunc(owner.Keys, func(key Key) bool { return key.Fingerprint() == fingerprint })
	if number < 0 || owner.Name != k.Member {
		return refuse(CodeNoSuchKey, "%q has no key %s", k.Member, fingerprint.Short())
	}
	before := owner.Keys[number]
	if k.From > d.index {
		return refuse(CodeRevokesFromFuture, "the log has %d events, so a key cannot be revoked from event %d",
			d.index, k.From)
	}
	isRevokedAlready := before.RevokedFrom != 0 && before.RevokedFrom <= k.From
	if before.Retired != 0 && (k.From == 0 || isRevokedAlready) {
		return d.repeats(before.Retired)
	}
	key := &d.changeMember(owner).Keys[number]
	key.Retired = d.index
	act := Act{Key: &KeyAct{Member: owner.Name, Key: number}, Confirms: k.Keep}
	if k.From == 0 {
		if d.byAdmin {
			d.record(act)
		}
		return d.enoughAdmins()
	}
	// Version 1 would leave standing all that the key has granted.
	if d.isNew || len(k.Keep)+len(k.Copies) > 0 {
		if err := d.needRules2("revoking a key"); err != nil {
			return err
		}
	}
	key.RevokedFrom = k.From
	revocation{decision: d, member: owner.Name, number: number, before: before}.distrust()
	if !d.underRules2() {
		d.record(act)
		return d.enoughAdmins()
	}
	return d.reconsider(d.record(act))
}

// keyChangeTakesAdmins is false only where members retire their own keys.
func keyChangeTakesAdmins(event *events.Event) bool {
	return event.Key.From != 0 || event.Key.Member != event.Signer.Member
}

// revocation is a decision that revokes one key.
type revocation struct {
	*decision
	member string
	number int // the key's place among the member's keys
	before Key // the key as it was before this event
}

// distrust drops the verdicts and votes that the key signed from the revocation's index on, and marks all else that it
// had a hand in. Revocations are rare, so it looks at everything, and no other event has to keep an index for it.
func (r revocation) distrust() {
	for _, m := range r.state.Members() {
		for _, change := range m.Changes {
			if change.Index != r.index && r.covers(change) {
				edited := r.editMember(m)
				edited.Doubts = append(edited.Doubts, r.doubt("a change to this member", change))
			}
		}
	}
	for n := Number(1); n <= r.Archive.Submissions; n++ {
		r.distrustSubmission(r.read(n))
	}
}

func (r revocation) distrustSubmission(s *Submission) {
	standing := &s.Standing
	var doubts []string
	if !s.IsBare() && r.covers(s.signature()) {
		doubts = append(doubts, r.doubt("its submission", s.signature()))
	}
	ender := standing.ending().By
	if !r.underRules2() {
		ender.Index = standing.Ended
	}
	if !standing.Status.IsLive() && r.covers(ender) {
		doubts = append(doubts, r.doubt("its withdrawal or supersession", ender))
	}
	for _, verdict := range standing.Verdicts {
		if r.covers(verdict.signature()) {
			doubts = append(doubts, r.doubt("a review", verdict.signature())+noLongerCounts)
		}
	}
	for _, vote := range standing.Votes {
		if r.covers(vote.signature()) {
			doubts = append(doubts, r.doubt("a vote to supersede it", vote.signature())+noLongerCounts)
		}
	}
	if len(doubts) == 0 {
		return
	}

	r.edit(s)
	standing.Doubts = append(standing.Doubts, doubts...)
	standing.Verdicts = slices.DeleteFunc(standing.Verdicts, func(v Verdict) bool { return r.covers(v.signature()) })
	standing.Votes = slices.DeleteFunc(standing.Votes, func(v Vote) bool { return r.covers(v.signature()) })
	if standing.Status.IsLive() {
		r.dropLostQuorum(s)
		r.tally(s)
	}
}

// covers reports whether this revocation, and no earlier one, takes the trust from a signature.
func (r revocation) covers(s Signature) bool {
	if s.Member != r.member || s.Key != r.number || s.Index < r.event.Key.From {
		return false
	}
	return r.before.RevokedFrom == 0 || s.Index < r.before.RevokedFrom
}

// noLongerCounts ends a doubt about something that has lost its effect.
const noLongerCounts = ", and no longer counts"

func (r revocation) doubt(what string, s Signature) string {
	return fmt.Sprintf("%s at event %d was signed by %s with %s, which event %d revoked",
		what, s.Index, r.member, r.before.Credential, r.index)
}
