package ledger

import (
	"example.com/fpm/digest"
	"example.com/fpm/events"
)

// Attestation is a member's signed claim to have a machine.
type Attestation struct {
	Index  int64
	Member string
	Key    int
	Org    string
	Act    digest.Digest // the same for two attestations that say the same
	// Suspended is the index of the event since which it does not count, or 0.
	Suspended int64
}

func (a Attestation) signature() Signature {
	return Signature{Index: a.Index, Member: a.Member, Key: a.Key}
}

func (d *decision) attest() error {
	if err := d.signer.Need(events.Lab, "attest hardware"); err != nil {
		return err
	}
	made := Attestation{Index: d.index, Member: d.signer.Name, Key: d.key, Org: d.signer.Org, Act: d.event.Act()}
	last, found := d.state.LastAttestation(made.Member, d.event.Attest.System)
	if found && last.Act == made.Act && last.Org == made.Org && last.Suspended == 0 {
		return d.repeats(last.Index)
	}
	d.Attestations = []Attestation{made}
	return nil
}

func (d *decision) citesOwnHardware() error {
	id := d.event.Submit.Attestation
	if id.IsZero() {
		return nil
	}
	cited, found := d.state.Attestation(id)
	if !found || !SameName(cited.Org, d.signer.Org) {
		return refuse(CodeOthersAttestation, "event %s is not an attestation from %s", id.Short(), d.signer.Org)
	}
	if cited.Suspended != 0 {
		return refuse(CodeSuspendedAttestation,
			"the attestation %s rests on a revoked key, and has not counted since event %d",
			id.Short(), cited.Suspended)
	}
	return nil
}
