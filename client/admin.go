package client

import (
	"context"
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/merkle"
)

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
func (a Admin) MaySecond(ctx context.Context, vote merkle.Logged) error {
	governance, err := a.client.Catalog.Governance(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(governance.Motions, func(m ledger.Motion) bool { return m.Act == vote.Act() }) {
		return fault.Refused.Errorf("event %d is not an act that waits for votes", vote.Entry.Index).
			Hintf(`"fpm admin show" lists those that do`)
	}
	return nil
}

// Second signs again what another admin's event says, while that waits for votes.
func (a Admin) Second(ctx context.Context, vote merkle.Logged) (Receipt, error) {
	if err := a.MaySecond(ctx, vote); err != nil {
		return Receipt{}, err
	}
	event := *vote.Event
	if event.Redact != nil {
		return a.client.publishRedaction(ctx, &event)
	}
	return a.client.Publish(ctx, &event, nil)
}

// KeyEvent makes the event that retires or revokes a key.
func KeyEvent(key digest.Digest, change events.KeyChange) *events.Event {
	return &events.Event{
		Predicate: events.Predicate{Key: &change},
		Subjects:  []events.Subject{events.About(events.AboutKey, key)},
	}
}

// ChangeKey retires or revokes a key.
func (a Admin) ChangeKey(ctx context.Context, key digest.Digest, change events.KeyChange) (Receipt, error) {
	return a.client.Publish(ctx, KeyEvent(key, change), nil)
}

// SetMember enrols a member, or restates one.
func (a Admin) SetMember(ctx context.Context, member events.Member) (Receipt, error) {
	slices.Sort(member.Roles)
	member.Roles = slices.Compact(member.Roles)
	event := &events.Event{Predicate: events.Predicate{Member: &member}, Subjects: member.Subjects()}
	return a.client.Publish(ctx, event, nil)
}

// Reinstate reverses the withdrawal or supersession of the targets in one event.
func (a Admin) Reinstate(ctx context.Context, targets []*catalog.Submission, reason string) (Receipt, error) {
	return a.client.publishAbout(ctx, events.Predicate{Reinstate: &events.Reinstate{Reason: reason}}, targets)
}
