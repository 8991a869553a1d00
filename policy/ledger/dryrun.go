package ledger

import (
	"example.com/fpm/events"
	"example.com/fpm/fault"
)

// DryRunSubmit is a dry run of Decide for a submit event that is not signed. It does not check the signer's role.
// With the zero Member it leaves out all that depends on the signer.
func DryRunSubmit(state State, event *events.Event, signer Member) error {
	d := newDecision(state, event, Position{IsNew: true})
	d.signer = signer
	if err := d.notRedacted(); err != nil {
		return err
	}
	s := d.claim()
	s.ID = s.Table // it has no id yet, and is not a bare digest

	if imported := event.Submit.Import; imported.IsHistory() {
		s.Standing.Ban = imported.Ban
		// The import withdraws the claims on this digest first.
		if hit := d.hitByBan(s); hit != nil && hit.Table != s.Table {
			return historyHits(s, hit)
		}
		return nil
	}
	if signer.Name == "" {
		return d.mayAnyoneClaim(s)
	}
	if same := d.sameClaim(s); same != nil && !d.declaresMore(same) {
		return nil
	}
	return d.mayClaim(s)
}

// DryRunChange returns what a revocation, a confirmation or an upgrade that is not signed would change, were it the
// deciding vote. The event may leave out who would sign it.
func DryRunChange(state State, event *events.Event, index int64) (Change, error) {
	if event.Key == nil && event.Confirm == nil && event.Upgrade == nil {
		return Change{}, fault.Refused.Errorf("only a revocation, a confirmation or an upgrade can be foreseen")
	}
	d := newDecision(state, event, Position{Index: index, IsNew: true})
	d.signer.Roles = []events.Role{events.Admin}
	signer, found := state.Member(event.Signer.Member)
	key := signer.KeyNumber(event.Signer.Credential)
	if found && key >= 0 {
		d.signer, d.key = signer, key
	}
	err := d.dispatch()
	return d.Change, err
}
