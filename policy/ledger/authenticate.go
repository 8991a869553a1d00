package ledger

import (
	"time"

	"example.com/fpm/events"
)

func (d *decision) authenticate() error {
	e := d.event
	if e.Archive != d.Archive.ID {
		return refuse("the event is for archive %s, and this is archive %s", e.Archive, d.Archive.ID).
			Hintf("check --archive, and sign the event for this archive")
	}
	if d.time > e.Expires {
		return refuse("the event expired at %s", time.UnixMilli(e.Expires).UTC().Format(time.RFC3339)).
			Hintf("check this machine's clock, then %s", signAgain)
	}
	if root, ok := d.state.Root(e.Seen.Size); !ok || e.Seen.Size > d.index || root != e.Seen.Root {
		return refuse("the event's signer saw a log of %d events that is no prefix of this one", e.Seen.Size).
			Hintf(`it was signed against another copy of the archive; run "fpm audit" on both`)
	}
	if e.Signer.IsKeyless() && e.Signer.Root != d.Archive.TrustedRoot {
		return refuse("the identity was checked against a trusted root that is not the archive's").Hintf("%s", signAgain)
	}
	if e.Member != nil && e.Member.Recovery {
		if e.Signer.Member != events.RecoverySigner || !e.Signer.Is(events.Credential{Key: d.Archive.RecoveryKey}) {
			return refuse("%s is not the archive's recovery key", e.Signer.Credential).Hintf(`"fpm admin show" names that key, if the archive has one`)
		}
		return nil
	}
	signer, found := d.state.Member(e.Signer.Member)
	if d.signer, d.key = signer, signer.KeyNumber(e.Signer.Credential); !found || signer.Name != e.Signer.Member || d.key < 0 {
		return UnknownKey(e.Signer.Credential, e.Signer.Member)
	}
	return signer.CheckKey(signer.Keys[d.key])
}

// CheckKey says why one of the member's keys may not sign or log in. It returns nil for a usable one.
func (m Member) CheckKey(key Key) error {
	if key.Retired != 0 {
		return refuse("%s of %s was retired or revoked at event %d", key.Credential, m.Name, key.Retired).
			Hintf(`sign with another key; an admin can enrol one with "fpm key add"`)
	}
	if key.Suspended != 0 {
		return refuse("%s of %s was enrolled through a revoked key, and has not counted since event %d", key.Credential, m.Name, key.Suspended).
			Hintf(`an admin who knows that it is yours can run "fpm admin confirm"`)
	}
	return nil
}

// UnknownKey is the refusal for a credential that is not enrolled, or not for the member that is named.
func UnknownKey(key events.Credential, member string) error {
	whose := "any member of this archive"
	if member != "" {
		whose = "the member " + member
	}
	return refuse("unknown key: %s is not enrolled for %s", key, whose).
		Hintf(`check --key, or ask an admin to run "fpm member add NAME --role ROLE --pubkey KEY.pub"`)
}

// Need refuses an action unless the member has a role.
func (m Member) Need(role events.Role, action string) error {
	if m.Has(role) {
		return nil
	}
	return refuse("%s may not %s: that takes the %s role, and they have %v", m.Name, action, role, m.Roles).
		Hintf(`use another --key, or ask an admin for the role ("fpm member set")`)
}
