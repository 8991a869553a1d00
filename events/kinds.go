package events

import "example.com/fpm/digest"

// Kind names what an event does.
type Kind string

// The kinds of event.
const (
	KindGenesis   Kind = "genesis"
	KindMember    Kind = "member"
	KindAttest    Kind = "attest"
	KindSpec      Kind = "spec"
	KindKey       Kind = "key"
	KindSettings  Kind = "settings"
	KindUpgrade   Kind = "upgrade"
	KindConfirm   Kind = "confirm"
	KindRedact    Kind = "redact"
	KindPolicy    Kind = "policy"
	KindSubmit    Kind = "submit"
	KindReview    Kind = "review"
	KindWithdraw  Kind = "withdraw"
	KindSupersede Kind = "supersede"
	KindReinstate Kind = "reinstate"
	KindDispute   Kind = "dispute"
	KindLogin     Kind = "login"
)

// PredicateType is the in-toto predicate type of the kind.
func (k Kind) PredicateType() string { return "urn:fpm:" + string(k) + ":v1" }

// Reason is what the signer gave as the cause, if the kind has one.
func (e *Event) Reason() string {
	switch {
	case e.Review != nil:
		return e.Review.Reason
	case e.Withdraw != nil:
		return e.Withdraw.Reason
	case e.Supersede != nil:
		return e.Supersede.Reason
	case e.Reinstate != nil:
		return e.Reinstate.Reason
	case e.Dispute != nil:
		return e.Dispute.Reason
	case e.Key != nil:
		return e.Key.Reason
	case e.Confirm != nil:
		return e.Confirm.Reason
	case e.Redact != nil:
		return e.Redact.Reason
	case e.Submit != nil && e.Submit.Import != nil:
		return e.Submit.Import.Reason
	}
	return ""
}

// Predicate says who signs, for which archive, and what. Exactly one of its pointer fields is set.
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

// body is what a kind of event adds to the common fields.
type body interface {
	kind() Kind
	validate(subjects []Subject) error
}

// body returns nil unless there is exactly one.
func (p *Predicate) body() body {
	var found body
	for _, candidate := range []struct {
		body body
		set  bool
	}{
		{p.Genesis, p.Genesis != nil}, {p.Member, p.Member != nil}, {p.Submit, p.Submit != nil},
		{p.Review, p.Review != nil}, {p.Withdraw, p.Withdraw != nil}, {p.Supersede, p.Supersede != nil},
		{p.Reinstate, p.Reinstate != nil}, {p.Policy, p.Policy != nil}, {p.Key, p.Key != nil},
		{p.Settings, p.Settings != nil}, {p.Redact, p.Redact != nil}, {p.Attest, p.Attest != nil}, {p.Spec, p.Spec != nil},
		{p.Dispute, p.Dispute != nil}, {p.Login, p.Login != nil}, {p.Upgrade, p.Upgrade != nil}, {p.Confirm, p.Confirm != nil},
	} {
		if candidate.set {
			if found != nil {
				return nil
			}
			found = candidate.body
		}
	}
	return found
}

// Kind is empty for a malformed event.
func (e *Event) Kind() Kind {
	if b := e.body(); b != nil {
		return b.kind()
	}
	return ""
}
