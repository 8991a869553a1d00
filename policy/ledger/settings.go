package ledger

import (
	"bytes"
	"reflect"
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
)

func (d *decision) settings() error {
	if err := d.needAdmin("change the settings"); err != nil {
		return err
	}
	s := d.event.Settings
	before := d.Archive
	if err := d.changeSettings(s); err != nil {
		return err
	}
	if reflect.DeepEqual(d.Archive, before) {
		return d.repeats(before.SettingsSet)
	}
	d.Archive.SettingsSet = d.index
	if err := d.fresh(before.SettingsSet, "the archive's settings"); err != nil {
		return err
	}
	stated := SettingsAct{
		Access:         s.Access,
		AdminThreshold: s.AdminThreshold,
		RecoveryKey:    s.RecoveryKey,
		HasLogKey:      len(s.LogKey) > 0,
	}
	if len(s.TrustedRoot) > 0 {
		stated.TrustedRoot = d.Archive.TrustedRoot
	}
	d.record(Act{Settings: &stated})
	return d.enoughAdmins()
}

// changeSettings puts in force those settings that the event states.
func (d *decision) changeSettings(s *events.Settings) error {
	a := &d.Archive
	if s.AdminThreshold != 0 {
		a.AdminThreshold = s.AdminThreshold
	}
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
		isSameKey := func(old events.LogKey) bool { return bytes.Equal(old.Key, s.LogKey) }
		if slices.ContainsFunc(a.LogKeys, isSameKey) {
			return refuse(CodeOldLogKey, "key %s was the log key before", s.LogKey.Fingerprint().Short())
		}
		a.LogKeys = append(slices.Clone(a.LogKeys), events.LogKey{From: d.index, Key: s.LogKey})
	}
	return nil
}
