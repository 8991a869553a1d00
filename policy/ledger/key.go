package ledger

import (
	"fmt"
	"slices"

	"example.com/fpm/events"
)

var errSharedRecoveryKey = refuse("the recovery key cannot also be a member's key").
	Hintf(`make another with "fpm keygen FILE", and keep it offline`)

// changeKey lets members retire their own keys. Revoking undoes others' reliance on a key, so that is for admins.
func (d *decision) changeKey() error {
	k, fingerprint := d.event.Key, d.event.Subjects[0].Digest.SHA256
	if k.From != 0 || k.Member != d.signer.Name {
		if err := d.needAdmin("revoke keys, or retire those of others"); err != nil {
			return err
		}
	}
	owner, _ := d.state.Member(k.Member)
	number := slices.IndexFunc(owner.Keys, func(key Key) bool { return key.Fingerprint() == fingerprint })
	if number < 0 || owner.Name != k.Member {
		return refuse("%q has no key %s", k.Member, fingerprint.Short()).Hintf(`"fpm key list" shows the keys`)
	}
	before := owner.Keys[number]
	switch {
	case k.From > d.index:
		return refuse("the log has %d events, so a key cannot be revoked from event %d", d.index, k.From).Hintf(`see "fpm log"`)
	case before.Retired != 0 && (k.From == 0 || (before.RevokedFrom != 0 && before.RevokedFrom <= k.From)):
		return d.repeats(before.Retired)
	}
	key := &d.changeMember(owner).Keys[number]
	key.Retired = d.index
	act := Act{Key: &KeyAct{owner.Name, number}, Confirms: k.Keep}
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
	d.distrust(owner.Name, number, before)
	if !d.underRules2() {
		d.record(act)
		return d.enoughAdmins()
	}
	return d.reconsider(d.record(act))
}

// distrust drops the verdicts and votes that a key signed from the revocation's index on, and marks all else that it
// had a hand in. Revocations are rare, so it looks at everything, and no other event has to keep an index for it.
func (d *decision) distrust(member string, number int, before Key) {
	from := d.event.Key.From
	signed := func(index int64, by string, key int) bool {
		return by == member && key == number && index >= from && (before.RevokedFrom == 0 || index < before.RevokedFrom)
	}
	doubt := func(what string, index int64) string {
		return fmt.Sprintf("%s at event %d was signed by %s with %s, which event %d revoked", what, index, member, before.Credential, d.index)
	}
	for _, m := range d.state.Members() {
		for _, change := range m.Changes {
			if change.Index != d.index && signed(change.Index, change.Member, change.Key) {
				edited := d.editMember(m)
				edited.Doubts = append(edited.Doubts, doubt("a change to this member", change.Index))
			}
		}
	}
	for n := Number(1); n <= d.Archive.Submissions; n++ {
		s := d.read(n)
		standing, doubts := &s.Standing, len(s.Standing.Doubts)
		if !s.IsBare() && signed(s.Index, s.Submitter, s.Key) {
			standing.Doubts = append(standing.Doubts, doubt("its submission", s.Index))
		}
		ended := standing.Ended
		if d.underRules2() {
			ended = standing.EndSigned
		}
		if !standing.Status.IsLive() && signed(ended, standing.EndedBy, standing.EndedKey) {
			standing.Doubts = append(standing.Doubts, doubt("its withdrawal or supersession", ended))
		}
		void := func(what string, index int64, by string, key int) bool {
			if signed(index, by, key) {
				standing.Doubts = append(standing.Doubts, doubt(what, index)+", and no longer counts")
			}
			return signed(index, by, key)
		}
		standing.Verdicts = slices.DeleteFunc(standing.Verdicts, func(v Verdict) bool { return void("a review", v.Index, v.Member, v.Key) })
		standing.Votes = slices.DeleteFunc(standing.Votes, func(v Vote) bool { return void("a vote to supersede it", v.Index, v.Member, v.Key) })
		if len(standing.Doubts) > doubts {
			d.edit(s)
			if standing.Status.IsLive() {
				d.dropLostQuorum(s)
				d.tally(s)
			}
		}
	}
}

// keyChangeTakesAdmins is false only where members retire their own keys.
func keyChangeTakesAdmins(event *events.Event) bool {
	return event.Key.From != 0 || event.Key.Member != event.Signer.Member
}
