package access

import (
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/policy/ledger"
)

// Roster is who may come in, as the log has it.
type Roster struct {
	Index  int64 // of the event that last changed it
	Public bool
	Keys   map[digest.Digest]ledger.Member // by fingerprint

	barred map[digest.Digest]error // why each other enrolled key is kept out; only its holder is told
}

// RosterOf lists the keys in use of the members who have a role. The recovery key counts as a member's, to do its job.
func RosterOf(archive ledger.Archive, members []ledger.Member, index int64) *Roster {
	r := &Roster{
		Index:  index,
		Public: archive.Public,
		Keys:   map[digest.Digest]ledger.Member{},
		barred: map[digest.Digest]error{},
	}
	if len(archive.RecoveryKey) > 0 {
		r.Keys[archive.RecoveryKey.Fingerprint()] = ledger.Member{Name: events.RecoverySigner}
	}
	for _, member := range members {
		for _, key := range member.Keys {
			if err := checkKey(member, key); err != nil {
				r.barred[key.Fingerprint()] = err
				continue
			}
			r.Keys[key.Fingerprint()] = member
		}
	}
	return r
}

func checkKey(member ledger.Member, key ledger.Key) error {
	if err := member.CheckKey(key); err != nil {
		return err
	}
	if len(member.Roles) == 0 {
		return fault.Refused.Errorf("%s is enrolled for %s, who has no role", key.Credential, member.Name).
			Hintf("ask an admin to give %s a role", member.Name)
	}
	return nil
}

// memberOf returns the member whom a credential lets in, or else why it does not.
func (r *Roster) memberOf(credential events.Credential) (ledger.Member, error) {
	if member, known := r.Keys[credential.Fingerprint()]; known {
		return member, nil
	}
	if reason, isBarred := r.barred[credential.Fingerprint()]; isBarred {
		return ledger.Member{}, reason
	}
	return ledger.Member{}, ledger.UnknownKey(credential, "")
}
