package ledger

import (
	"time"

	"example.com/fpm/events"
)

// authenticate checks that the event is meant for this log at this time, and finds its signer.
func (d *decision) authenticate() error {
	e := d.event
	if e.Archive != d.Archive.ID {
		return refuse(CodeOtherArchive, "the event is for archive %s, and this is archive %s", e.Archive, d.Archive.ID)
	}
	if d.time > e.Expires {
		return refuse(CodeExpired, "the event expired at %s", time.UnixMilli(e.Expires).UTC().Format(time.RFC3339))
	}
	root, known := d.state.Root(e.Seen.Size)
	if !known || e.Seen.Size > d.index || root != e.Seen.Root {
		return refuse(CodeOtherHistory, "the event's signer saw a log of %d events that is no prefix of this one",
			e.Seen.Size)
	}
	if e.Signer.IsKeyless() && e.Signer.Root != d.Archive.TrustedRoot {
		return refuse(CodeOtherTrustedRoot,
			"the identity was checked against a trusted root that is not the archive's")
	}
	if e.Member != nil && e.Member.Recovery {
		if e.Signer.Member != events.RecoverySigner || !e.Signer.Is(events.Credential{Key: d.Archive.RecoveryKey}) {
			return refuse(CodeNotRecoveryKey, "%s is not the archive's recovery key", e.Signer.Credential)
		}
		return nil
	}
	signer, found := d.state.Member(e.Signer.Member)
	key := signer.KeyNumber(e.Signer.Credential)
	if !found || signer.Name != e.Signer.Member || key < 0 {
		return UnknownKey(e.Signer.Credential, e.Signer.Member)
	}
	d.signer, d.key = signer, key
	return signer.CheckKey(signer.Keys[key])
}

// CheckKey says why one of the member's keys may not sign or log in. It returns nil for a usable one.
func (m Member) CheckKey(key Key) error {
	if key.Retired != 0 {
		return refuse(CodeRetiredKey, "%s of %s was retired or revoked at event %d",
			key.Credential, m.Name, key.Retired)
	}
	if key.Suspended != 0 {
		return refuse(CodeSuspendedKey, "%s of %s was enrolled through a revoked key, and has not counted since event %d",
			key.Credential, m.Name, key.Suspended)
	}
	return nil
}

// UnknownKey is the refusal for a credential that is not enrolled, or not for the member that is named.
func UnknownKey(key events.Credential, member string) error {
	whose := "any member of this archive"
	if member != "" {
		whose = "the member " + member
	}
	return refuse(CodeUnknownKey, "unknown key: %s is not enrolled for %s", key, whose)
}

// Need refuses an action unless the member has a role.
func (m Member) Need(role events.Role, action string) error {
	if m.Has(role) {
		return nil
	}
	return refuse(CodeLacksRole, "%s may not %s: that takes the %s role, and they have %v",
		m.Name, action, role, m.Roles)
}
