package ledger

import (
	"reflect"

	"example.com/fpm/digest"
	"example.com/fpm/events"
)

// Attestation is a member's signed claim to have a machine.
type Attestation struct {
	Index  int64
	Member string
	Org    string
	Act    digest.Digest // the same for two attestations that say the same
}

func (d *decision) attest() error {
	if err := d.signer.Need(events.Lab, "attest hardware"); err != nil {
		return err
	}
	d.Attestation = &Attestation{Index: d.index, Member: d.signer.Name, Org: d.signer.Org, Act: d.event.Act()}
	if last, found := d.state.LastAttestation(d.signer.Name, d.event.Attest.System); found && last.Act == d.Attestation.Act && last.Org == d.signer.Org {
		return d.repeats(last.Index)
	}
	return nil
}

func (d *decision) citesOwnHardware() error {
	id := d.event.Submit.Attestation
	if id.IsZero() {
		return nil
	}
	if cited, found := d.state.Attestation(id); !found || !SameName(cited.Org, d.signer.Org) {
		return refuse("event %s is not an attestation from %s", id.Short(), d.signer.Org).Hintf(`cite one of your own; "fpm hardware list" shows them`)
	}
	return nil
}

func (d *decision) spec() error {
	if err := d.needAdmin("add GPU specs"); err != nil {
		return err
	}
	before, index := d.state.Spec(d.event.Spec.ID)
	if reflect.DeepEqual(before, *d.event.Spec) {
		return d.repeats(index)
	}
	d.Spec = d.event.Spec
	return d.fresh(index, "the spec of "+d.Spec.ID)
}
