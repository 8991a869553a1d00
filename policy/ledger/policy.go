package ledger

import "example.com/fpm/events"

func (d *decision) policy() error {
	if err := d.needAdmin("set policies"); err != nil {
		return err
	}
	p := d.event.Policy
	version := d.event.Target().Digest.SHA256
	before, inForce := d.state.Policy(p.Name)
	after := Policy{PolicyRef: events.PolicyRef{Name: p.Name}, Index: d.index}
	switch {
	case len(p.Source) == 0 && before.SHA256 != version:
		return refuse(CodePolicyNotInForce, "version %s of the policy %s is not in force", version.Short(), p.Name)
	case len(p.Source) > 0 && inForce && before.SHA256 == version:
		return d.repeats(before.Index)
	case len(p.Source) > 0:
		after.SHA256 = version
	}
	if err := d.underCurrentPolicies(); err != nil {
		return err
	}
	d.Policies = []Policy{after}
	d.Archive.PolicySet = d.index
	d.record(Act{Policy: &after})
	return nil
}

// underCurrentPolicies refuses an event if the admission policies have changed since it was signed.
func (d *decision) underCurrentPolicies() error {
	return d.fresh(d.Archive.PolicySet, "the admission policies")
}
