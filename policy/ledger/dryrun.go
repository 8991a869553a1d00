package ledger

import (
	"cmp"

	"example.com/fpm/events"
)

// Foresee is Decide for a submit event that is not signed. It leaves out the signer's role, and what turns on the
// signer if that is the zero Member.
func Foresee(state State, event *events.Event, signer Member) error {
	d := &decision{state: state, event: event, signer: signer, isNew: true, Change: Change{Archive: state.Archive()}}
	if err := d.notRedacted(); err != nil {
		return err
	}
	s := d.claim()
	s.ID = s.Table // it has no id yet, and is not a bare digest
	switch imported := event.Submit.Import; {
	case imported.IsHistory():
		s.Standing.Ban = imported.Ban
		// The import withdraws the claims on this digest first.
		if hit := d.hitByBan(s); hit != nil && hit.Table != s.Table {
			return historyHits(s, hit)
		}
		return nil
	case signer.Name == "":
		return cmp.Or(d.notBanned(s), d.takeSource(s))
	}
	if same := d.sameClaim(s); same != nil && !d.declaresMore(same) {
		return nil
	}
	return d.mayClaim(s)
}

// ForeseeChange returns what a revocation, a confirmation or an upgrade that is not signed would change, were it the
// deciding vote. The event may leave out who would sign it.
func ForeseeChange(state State, event *events.Event, index int64) (Change, error) {
	if event.Key == nil && event.Confirm == nil && event.Upgrade == nil {
		return Change{}, refuse("only a revocation, a confirmation or an upgrade can be foreseen")
	}
	d := &decision{state: state, event: event, index: index, isNew: true, Change: Change{Archive: state.Archive()}}
	d.signer.Roles = []events.Role{events.Admin}
	if signer, found := state.Member(event.Signer.Member); found && signer.KeyNumber(event.Signer.Credential) >= 0 {
		d.signer, d.key = signer, signer.KeyNumber(event.Signer.Credential)
	}
	err := d.dispatch()
	return d.Change, err
}
