package ledger

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
)

func (d *decision) settings() error {
	if err := d.needAdmin("change the settings"); err != nil {
		return err
	}
	s, a, before := d.event.Settings, &d.Archive, d.Archive
	a.AdminThreshold = cmp.Or(s.AdminThreshold, a.AdminThreshold)
	if s.Access != "" {
		a.Public = s.Access == events.Public
	}
	if len(s.TrustedRoot) > 0 {
		a.TrustedRoot = digest.Of(s.TrustedRoot)
	}
	if len(s.RecoveryKey) > 0 {
		if _, taken := d.state.KeyOwner(s.RecoveryKey.Fingerprint()); taken {
			return errSharedRecoveryKey
		}
		a.RecoveryKey = s.RecoveryKey
	}
	if len(s.LogKey) > 0 && !bytes.Equal(s.LogKey, a.LogKey()) {
		if slices.ContainsFunc(a.LogKeys, func(old events.LogKey) bool { return bytes.Equal(old.Key, s.LogKey) }) {
			return refuse("key %s was the log key before", s.LogKey.Fingerprint().Short()).Hintf("rotate to a new key")
		}
		a.LogKeys = append(slices.Clone(a.LogKeys), events.LogKey{From: d.index, Key: s.LogKey})
	}
	if reflect.DeepEqual(*a, before) {
		return d.repeats(before.SettingsSet)
	}
	a.SettingsSet = d.index
	if err := d.fresh(before.SettingsSet, "the archive's settings"); err != nil {
		return err
	}
	stated := SettingsAct{Access: s.Access, AdminThreshold: s.AdminThreshold, RecoveryKey: s.RecoveryKey, HasLogKey: len(s.LogKey) > 0}
	if len(s.TrustedRoot) > 0 {
		stated.TrustedRoot = a.TrustedRoot
	}
	d.record(Act{Settings: &stated})
	return d.enoughAdmins()
}
