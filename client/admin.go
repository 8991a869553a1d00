package client

import (
	"context"
	"slices"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/projections/replay"
)

// Governance returns the archive's settings and the acts that wait for votes.
func (k Catalog) Governance(ctx context.Context) (*wire.GovernanceReply, error) {
	return wire.Governance.Call(ctx, k.client.conn, wire.None{})
}

// MayImport refuses early what the ledger would refuse half way.
func (k Catalog) MayImport(ctx context.Context) error {
	if k.client.Member.Name == "" {
		return k.client.Unknown()
	}
	governance, err := k.Governance(ctx)
	if err != nil {
		return err
	}
	return ledger.MayImport(governance.Archive, k.client.Member)
}

// SetSettings changes the settings that are given.
func (a Admin) SetSettings(ctx context.Context, settings events.Settings) (Receipt, error) {
	return a.client.Publish(ctx, a.AboutArchive(events.Predicate{Settings: &settings}), nil)
}

// AboutArchive makes an event whose subject is the archive as a whole.
func (a Admin) AboutArchive(predicate events.Predicate) *events.Event {
	return &events.Event{Predicate: predicate, Subjects: []events.Subject{events.About(events.AboutArchive, a.client.ID)}}
}

// RotateLogKey has the server make a new log key, and puts that in force.
func (a Admin) RotateLogKey(ctx context.Context) (Receipt, error) {
	if err := a.client.Member.Need(events.Admin, "rotate the log key"); err != nil {
		return Receipt{}, err
	}
	next, err := wire.NextLogKey.Call(ctx, a.client.conn, wire.None{})
	if err != nil {
		return Receipt{}, err
	}
	return a.SetSettings(ctx, events.Settings{LogKey: *next})
}

// MaySecond refuses an event that does not wait for votes.
func (a Admin) MaySecond(ctx context.Context, vote replay.Logged) error {
	governance, err := a.client.Catalog.Governance(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(governance.Motions, func(m ledger.Motion) bool { return m.Act == vote.Act() }) {
		return fault.Refused.Errorf("event %d is not an act that waits for votes", vote.Entry.Index).Hintf(`"fpm admin show" lists those that do`)
	}
	return nil
}

// Second signs again what another admin's event says, while that waits for votes.
func (a Admin) Second(ctx context.Context, vote replay.Logged) (Receipt, error) {
	if err := a.MaySecond(ctx, vote); err != nil {
		return Receipt{}, err
	}
	event := *vote.Event
	if event.Redact != nil {
		return a.client.publishRedaction(ctx, &event)
	}
	return a.client.Publish(ctx, &event, nil)
}

// FindKey returns the one key that matches: by the start of its fingerprint, or by the name of a member who has one.
func (r Replayed) FindKey(ctx context.Context, text string) (owner string, key ledger.Key, _ error) {
	members, err := r.client.verifiedMembers(ctx)
	if err != nil {
		return "", key, err
	}
	ref, _ := catalog.ParseRef(text)
	var found []string
	for _, m := range members {
		for _, k := range m.Keys {
			if (ref != "" && ref.Matches(k.Fingerprint())) || ledger.SameName(m.Name, text) {
				owner, key, found = m.Name, k, append(found, k.Fingerprint().Short())
			}
		}
	}
	if len(found) == 0 {
		err = fault.Refused.Errorf("no key or member matches %.80q", text).Hintf(`"fpm key list" shows the keys`)
	} else if len(found) > 1 {
		err = fault.Refused.Errorf("%.80q matches the keys %s", text, strings.Join(found, ", ")).Hintf("name one of them")
	}
	return owner, key, err
}

// KeyEvent makes the event that retires or revokes a key.
func KeyEvent(key digest.Digest, change events.KeyChange) *events.Event {
	return &events.Event{Predicate: events.Predicate{Key: &change}, Subjects: []events.Subject{events.About(events.AboutKey, key)}}
}

// ChangeKey retires or revokes a key.
func (a Admin) ChangeKey(ctx context.Context, key digest.Digest, change events.KeyChange) (Receipt, error) {
	return a.client.Publish(ctx, KeyEvent(key, change), nil)
}
