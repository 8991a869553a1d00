package ledger

import "example.com/fpm/fault"

// Version is the newest version of the rules. New archives start with it, and an upgrade event moves older ones to it.
const Version = 2

// rules2 is the version of the rules under which a revocation also suspends all that its key had granted.
const rules2 = 2

// ErrNeedsUpgrade refuses an event that only the newest rules can record.
var ErrNeedsUpgrade = refuse(CodeNeedsUpgrade, "the archive follows version 1 of the ledger rules")

// underRules2 reports whether the event takes effect as version 2 says.
func (d *decision) underRules2() bool { return d.Archive.Rules >= rules2 }

// refusesAsRules2 reports whether the refusals of version 2 apply. They apply to each new event, even before the
// upgrade: a log that lacks such events is valid under either version.
func (d *decision) refusesAsRules2() bool { return d.isNew || d.underRules2() }

// needRules2 refuses what version 1 has no way to record.
func (d *decision) needRules2(what string) error {
	if d.underRules2() {
		return nil
	}
	refusal := *ErrNeedsUpgrade
	refusal.Message = what + " takes version 2 of the ledger rules, and the archive follows version 1"
	return &refusal
}

func unknownRules(version int64) *fault.Error {
	return refuse(CodeUnknownRules, "this fpm knows versions 1 to %d of the ledger rules, and not version %d",
		Version, version)
}

// firstStatedAdmission is the version of admission that came with version 2 of the rules.
const firstStatedAdmission = 2

// namesItsAdmission checks that a submission or an approval names the version of admission that it passed.
// Version 2 of the rules demands that field, and version 1 does not have it.
func (d *decision) namesItsAdmission() error {
	stated := d.event.StatedAdmission()
	switch {
	case stated == nil:
		return nil
	case *stated != 0 && !d.underRules2():
		return d.needRules2("naming the version of admission")
	case *stated < firstStatedAdmission && d.underRules2():
		return refuse(CodeNoAdmissionVersion,
			"the event does not name the version of admission that it passed, as the archive has asked since event %d",
			d.Archive.RulesSet)
	}
	return nil
}
