package ledger

import "example.com/fpm/events"

func (d *decision) policy() error {
	if err := d.needAdmin("set policies"); err != nil {
		return err
	}
	p, version := d.event.Policy, d.event.Subjects[0].Digest.SHA256
	before, inForce := d.state.Policy(p.Name)
	after := Policy{PolicyRef: events.PolicyRef{Name: p.Name}, Index: d.index}
	switch {
	case len(p.Source) == 0 && before.SHA256 != version:
		return refuse("version %s of the policy %s is not in force", version.Short(), p.Name).Hintf(`see "fpm policy show"`)
	case len(p.Source) > 0 && inForce && before.SHA256 == version:
		return d.repeats(before.Index)
	case len(p.Source) > 0:
		after.SHA256 = version
	}
	if err := d.underCurrentPolicies(); err != nil {
		return err
	}
	d.Policies, d.Archive.PolicySet = []Policy{after}, d.index
	d.record(Act{Policy: &after})
	return nil
}

// underCurrentPolicies makes the policies that an event's signer saw the ones in force where it lands.
func (d *decision) underCurrentPolicies() error {
	return d.fresh(d.Archive.PolicySet, "the admission policies")
}
