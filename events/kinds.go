package events

import "example.com/fpm/digest"

// To add a kind of event, write its body in a file of its own, and give it a field in Predicate and a row in kindTable.
// The compiler then asks for the body's methods, and the tests of this package and of policy/ledger for the rest.

// Kind names what an event does.
type Kind string

// PredicateType is the in-toto predicate type of the kind.
func (k Kind) PredicateType() string { return "urn:fpm:" + string(k) + ":v1" }

// Predicate says who signs, for which archive, and what. Exactly one of its pointer fields, the body, is set.
type Predicate struct {
	Archive   digest.Digest `json:"archive,omitzero"`
	Attest    *Attest       `json:"attest,omitzero"`
	Confirm   *Confirm      `json:"confirm,omitzero"`
	Dispute   *Dispute      `json:"dispute,omitzero"`
	Expires   int64         `json:"expires,omitzero"` // Unix milliseconds
	Genesis   *Genesis      `json:"genesis,omitzero"`
	Key       *KeyChange    `json:"key,omitzero"`
	Login     *Login        `json:"login,omitzero"`
	Member    *Member       `json:"member,omitzero"`
	Policy    *Policy       `json:"policy,omitzero"`
	Redact    *Redact       `json:"redact,omitzero"`
	Reinstate *Reinstate    `json:"reinstate,omitzero"`
	Review    *Review       `json:"review,omitzero"`
	Seen      Seen          `json:"seen,omitzero"`
	Settings  *Settings     `json:"settings,omitzero"`
	Signer    Signer        `json:"signer"`
	Spec      *Spec         `json:"spec,omitzero"`
	Submit    *Submit       `json:"submit,omitzero"`
	Supersede *Supersede    `json:"supersede,omitzero"`
	Upgrade   *Upgrade      `json:"upgrade,omitzero"`
	Withdraw  *Withdraw     `json:"withdraw,omitzero"`
}

// kindTable has each kind of event, with its field of the predicate.
var kindTable = []struct {
	kind Kind
	// field returns the kind's body, and whether the predicate has it.
	field func(*Predicate) (body, bool)
}{
	{KindGenesis, func(p *Predicate) (body, bool) { return p.Genesis, p.Genesis != nil }},
	{KindMember, func(p *Predicate) (body, bool) { return p.Member, p.Member != nil }},
	{KindAttest, func(p *Predicate) (body, bool) { return p.Attest, p.Attest != nil }},
	{KindSpec, func(p *Predicate) (body, bool) { return p.Spec, p.Spec != nil }},
	{KindKey, func(p *Predicate) (body, bool) { return p.Key, p.Key != nil }},
	{KindSettings, func(p *Predicate) (body, bool) { return p.Settings, p.Settings != nil }},
	{KindUpgrade, func(p *Predicate) (body, bool) { return p.Upgrade, p.Upgrade != nil }},
	{KindConfirm, func(p *Predicate) (body, bool) { return p.Confirm, p.Confirm != nil }},
	{KindRedact, func(p *Predicate) (body, bool) { return p.Redact, p.Redact != nil }},
	{KindPolicy, func(p *Predicate) (body, bool) { return p.Policy, p.Policy != nil }},
	{KindSubmit, func(p *Predicate) (body, bool) { return p.Submit, p.Submit != nil }},
	{KindReview, func(p *Predicate) (body, bool) { return p.Review, p.Review != nil }},
	{KindWithdraw, func(p *Predicate) (body, bool) { return p.Withdraw, p.Withdraw != nil }},
	{KindSupersede, func(p *Predicate) (body, bool) { return p.Supersede, p.Supersede != nil }},
	{KindReinstate, func(p *Predicate) (body, bool) { return p.Reinstate, p.Reinstate != nil }},
	{KindDispute, func(p *Predicate) (body, bool) { return p.Dispute, p.Dispute != nil }},
	{KindLogin, func(p *Predicate) (body, bool) { return p.Login, p.Login != nil }},
}

// Kinds lists every kind of event.
var Kinds = listKinds()

func listKinds() []Kind {
	kinds := make([]Kind, len(kindTable))
	for i, row := range kindTable {
		kinds[i] = row.kind
	}
	return kinds
}

// body is what a kind of event adds to the common fields.
type body interface {
	// validate checks the body and its subjects, of which there is at least one. It knows nothing of the log.
	validate(subjects []Subject) error
	// reason is the cause that the signer gave. It is empty if the kind has none.
	reason() string
	// summary says what the signer of a valid event did, in the past tense.
	summary(e *Event) string
}

// body returns nil unless the predicate has exactly one.
func (p *Predicate) body() (Kind, body) {
	var kind Kind
	var found body
	for _, row := range kindTable {
		candidate, isSet := row.field(p)
		if !isSet {
			continue
		}
		if found != nil {
			return "", nil
		}
		kind, found = row.kind, candidate
	}
	return kind, found
}

// Kind is empty for a malformed event.
func (e *Event) Kind() Kind {
	kind, _ := e.body()
	return kind
}

// Reason is what the signer gave as the cause, if the kind has one.
func (e *Event) Reason() string {
	_, b := e.body()
	if b == nil {
		return ""
	}
	return b.reason()
}

// Summary says for people what the signer did, as in "approved 3f80617c for serving". It is empty for a malformed event.
func (e *Event) Summary() string {
	_, b := e.body()
	if b == nil {
		return ""
	}
	return b.summary(e)
}
