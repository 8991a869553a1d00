package ledger

func (d *decision) upgrade() error {
	if err := d.needAdmin("upgrade the archive"); err != nil {
		return err
	}
	version := d.event.Upgrade.Rules
	if version > Version {
		return unknownRules(version)
	}
	if version <= d.Archive.Rules {
		return d.repeats(d.Archive.RulesSet)
	}
	d.Archive.Rules = version
	d.Archive.RulesSet = d.index
	// The revocations of version 1 left standing all that their keys had granted.
	return d.reconsider(d.record(Act{Confirms: d.event.Upgrade.Keep}))
}
