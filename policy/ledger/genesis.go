package ledger

import (
	"example.com/fpm/events"
)

func (d *decision) genesis() error {
	g, signer := d.event.Genesis, d.event.Signer
	if d.index != 0 {
		return refuse(CodeSecondGenesis, "this is archive %s, and it has its genesis event already", d.Archive.ID)
	}
	if g.Rules < 1 || g.Rules > Version {
		return unknownRules(g.Rules)
	}
	if signer.Is(events.Credential{Key: g.RecoveryKey}) {
		return errSharedRecoveryKey
	}
	d.Archive = Archive{
		ID:             d.event.ID,
		Rules:          g.Rules,
		LogKeys:        []events.LogKey{{Key: g.LogKey}},
		RecoveryKey:    g.RecoveryKey,
		Quorum:         g.Quorum,
		AdminThreshold: 1,
	}
	first := d.editMember(Member{
		Name:  signer.Member,
		Org:   g.Org,
		Roles: []events.Role{events.Admin},
		Keys:  []Key{{Credential: signer.Credential}},
	})
	first.Changes = []Signature{d.signature()}
	d.record(Act{Member: d.difference(Member{}, first), Settings: &SettingsAct{RecoveryKey: g.RecoveryKey}})
	return nil
}
