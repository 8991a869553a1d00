package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/events"
)

// voteLifetime keeps a forgotten vote from completing an act long after.
const voteLifetime = 7 * 24 * time.Hour

// Motion is an admin's act with the votes for it. It has none once the act is done.
type Motion struct {
	Act   digest.Digest
	Votes []Signature
}

// IsOpen reports whether a vote still counts at a time of the log. One that a wrong clock dated far ahead does not.
func (s Signature) IsOpen(now int64) bool {
	return max(now-s.Time, s.Time-now) <= voteLifetime.Milliseconds()
}

// needAdmin refuses a signer who is no admin, and marks the event as one that takes the admins' votes.
func (d *decision) needAdmin(action string) error {
	d.byAdmin = true
	return d.signer.Need(events.Admin, action)
}

// votes returns the earlier votes for this event's act that still count.
func (d *decision) votes() []Signature {
	before := d.state.Archive()
	if before.AdminThreshold <= 1 || d.event.Signer.Member == "" {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(d.state.Motion(d.event.Act())), func(v Signature) bool {
		voter, _ := d.state.Member(v.Member)
		key := voter.Keys[v.Key]
		isSound := key.RevokedFrom == 0 && key.Suspended == 0 && (!key.IsKeyless() || v.Index > before.RootRestored)
		return !v.IsOpen(d.time) || !voter.Has(events.Admin) || !isSound
	})
}

// vote holds back an act that the rules allow until enough admins have signed it.
func (d *decision) vote() Change {
	before := d.state.Archive()
	if before.AdminThreshold == 1 {
		return d.Change
	}
	act := d.event.Act()
	votes := d.votes()
	if i := slices.IndexFunc(votes, func(v Signature) bool { return v.Member == d.signer.Name }); i >= 0 {
		return Change{Repeats: &votes[i].Index, Motion: &Motion{Act: act, Votes: votes}}
	}
	if int64(len(votes))+1 < before.AdminThreshold {
		return Change{Archive: before, Motion: &Motion{Act: act, Votes: append(votes, d.signature())}}
	}
	for _, m := range d.Members {
		if m.lastChange() == d.index {
			m.Changes = append(m.Changes, votes...)
			slices.SortFunc(m.Changes, func(a, b Signature) int { return cmp.Compare(a.Index, b.Index) })
		}
	}
	d.Motion = &Motion{Act: act}
	return d.Change
}

// enoughAdmins refuses a change after which the admins could not act.
func (d *decision) enoughAdmins() error {
	usable := map[string]bool{}
	for _, m := range d.state.Members() {
		usable[m.Name] = m.isUsableAdmin()
	}
	for _, m := range d.Members {
		usable[m.Name] = m.isUsableAdmin()
	}
	maps.DeleteFunc(usable, func(_ string, isUsable bool) bool { return !isUsable })
	if int64(len(usable)) < d.Archive.AdminThreshold {
		return refuse(CodeTooFewAdmins, "that would leave %d admins with a key, and an admin's act takes %d",
			len(usable), d.Archive.AdminThreshold)
	}
	return nil
}
