package ledger

import (
	"example.com/fpm/events"
	"example.com/fpm/fault"
)

// rule is what the ledger knows of one kind of event.
type rule struct {
	// decide refuses the event, or fills in the change. It is in the file that is named for the kind.
	decide func(*decision) error
	// byAdmins reports whether an event of the kind is an act of the admins, which takes their threshold of votes.
	byAdmins func(*events.Event) bool
}

// rules has a row for each of events.Kinds. A test holds it to that.
var rules = map[events.Kind]rule{
	events.KindGenesis:   {decide: (*decision).genesis, byAdmins: never},
	events.KindMember:    {decide: (*decision).member, byAdmins: always},
	events.KindAttest:    {decide: (*decision).attest, byAdmins: never},
	events.KindSpec:      {decide: (*decision).spec, byAdmins: always},
	events.KindKey:       {decide: (*decision).changeKey, byAdmins: keyChangeTakesAdmins},
	events.KindSettings:  {decide: (*decision).settings, byAdmins: always},
	events.KindUpgrade:   {decide: (*decision).upgrade, byAdmins: always},
	events.KindConfirm:   {decide: (*decision).confirm, byAdmins: always},
	events.KindRedact:    {decide: (*decision).redact, byAdmins: always},
	events.KindPolicy:    {decide: (*decision).policy, byAdmins: always},
	events.KindSubmit:    {decide: (*decision).submit, byAdmins: never},
	events.KindReview:    {decide: (*decision).review, byAdmins: never},
	events.KindWithdraw:  {decide: (*decision).withdraw, byAdmins: never},
	events.KindSupersede: {decide: (*decision).supersede, byAdmins: never},
	events.KindReinstate: {decide: (*decision).reinstate, byAdmins: always},
	events.KindDispute:   {decide: (*decision).dispute, byAdmins: never},
	events.KindLogin:     {decide: (*decision).noRule, byAdmins: never},
}

func always(*events.Event) bool { return true }
func never(*events.Event) bool  { return false }

// MayNeedVotes reports whether an event could be logged as one admin's vote, and take effect only with further ones.
func MayNeedVotes(event *events.Event) bool {
	rule, known := rules[event.Kind()]
	return !known || rule.byAdmins(event)
}

func (d *decision) dispatch() error {
	rule, known := rules[d.event.Kind()]
	if !known {
		return d.noRule()
	}
	return rule.decide(d)
}

// noRule refuses an event that no log takes.
func (d *decision) noRule() error {
	return fault.Refused.Errorf("version %d of the rules has no %q event", d.Archive.Rules, d.event.Kind())
}
