package ledger

import (
	"slices"

	"example.com/fpm/events"
)

// mayConfirm refuses to confirm an event that is not suspended. unconfirmed is the authority without this confirmation.
func (d *decision) mayConfirm(unconfirmed *authority, acts []*Act, confirms []int64) error {
	for _, index := range confirms {
		act := actAt(acts, index)
		if act != nil && act.IsConfirmable() && (unconfirmed.void[index] || unconfirmed.confirmed[index]) {
			continue
		}
		attestation, found := d.state.AttestationAt(index)
		if found && !unconfirmed.allows(attestation.signature(), events.Lab) {
			continue
		}
		return refuse(CodeNotSuspended,
			"event %d is not a suspended change to a member, a setting, a policy, a spec or hardware", index)
	}
	return nil
}

func (d *decision) confirm() error {
	if err := d.needAdmin("confirm what a revoked key did"); err != nil {
		return err
	}
	if err := d.needRules2("a confirmation"); err != nil {
		return err
	}
	confirms := d.event.Confirm.Events
	if earlier := d.confirmation(confirms); earlier != nil && d.isNew {
		return d.repeats(earlier.Index)
	}
	return d.reconsider(d.record(Act{Confirms: confirms}))
}

// confirmation returns the last act that confirmed one of the events, if acts that count have confirmed them all.
func (d *decision) confirmation(indexes []int64) (last *Act) {
	left := slices.Clone(indexes)
	for _, act := range d.state.Acts() {
		before := len(left)
		if act.Suspended == 0 {
			left = slices.DeleteFunc(left, func(index int64) bool { return slices.Contains(act.Confirms, index) })
		}
		if len(left) < before {
			last = act
		}
	}
	if len(left) > 0 {
		return nil
	}
	return last
}
