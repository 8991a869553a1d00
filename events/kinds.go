package events

import (
	"slices"

	"example.com/fpm/fault"
)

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

// Role is something that a member may do.
type Role string

// The roles of members.
const (
	Admin    Role = "admin"
	Auditor  Role = "auditor"
	Lab      Role = "lab"
	Reviewer Role = "reviewer"
)

// Roles lists every role, sorted.
var Roles = []Role{Admin, Auditor, Lab, Reviewer}

// Tier says what a reviewed table is fit for.
type Tier string

// The admission tiers.
const (
	Development Tier = "development"
	Serving     Tier = "serving"
)

// Tiers lists every tier.
var Tiers = []Tier{Serving, Development}

// Ban says what may not return after a withdrawal.
type Ban string

// The bans.
const (
	BanNone         Ban = "none"         // only this claim ends
	BanBytes        Ban = "bytes"        // this digest
	BanMeasurements Ban = "measurements" // these numbers, in any file
)

// Bans lists every ban, weakest first.
var Bans = []Ban{BanNone, BanBytes, BanMeasurements}

// Covers reports whether b forbids at least what other does.
func (b Ban) Covers(other Ban) bool { return slices.Index(Bans, b) >= slices.Index(Bans, other) }

// Review is one reviewer's verdict on a submission. An approval has a tier, and its record as a second subject.
type Review struct {
	Accepted         []string `json:"accepted,omitempty"` // the Acceptance of each warning that an approver was shown
	Admission        Tier     `json:"admission,omitzero"`
	AdmissionVersion int64    `json:"admission_version,omitzero"` // of the checks that an approval passed
	Approve          bool     `json:"approve"`
	Reason           string   `json:"reason,omitzero"`
}

func (*Review) kind() Kind { return KindReview }

func (r *Review) validate(subjects []Subject) error {
	approval := len(subjects) == 2 && subjects[1].Annotations.Role == RoleRecord && slices.Contains(Tiers, r.Admission) && isCount(r.AdmissionVersion)
	rejection := len(subjects) == 1 && r.Admission == "" && len(r.Accepted) == 0 && r.AdmissionVersion == 0
	if !mentions(subjects[:1], AboutSubmission) || (r.Approve && !approval) || (!r.Approve && !rejection) {
		return malformed("a review names one submission; an approval alone has a tier and a record")
	}
	return checkReason(r.Reason, false)
}

// Supersede is one reviewer's vote to replace its first subject by its second.
type Supersede struct {
	AllowCoverageLoss bool     `json:"allow_coverage_loss,omitzero"`
	Coverage          Coverage `json:"coverage"`
	Reason            string   `json:"reason"`
}

// Coverage counts coordinates: only in the new table, in both, and only in the old one.
type Coverage struct {
	Added int64 `json:"added"`
	Kept  int64 `json:"kept"`
	Lost  int64 `json:"lost"`
}

func (*Supersede) kind() Kind { return KindSupersede }

func (s *Supersede) validate(subjects []Subject) error {
	if len(subjects) != 2 || !mentions(subjects[:1], AboutSubmission, AboutTable) ||
		!mentions(subjects[1:], AboutSuccessor) || !isCount(s.Coverage.Added, s.Coverage.Kept, s.Coverage.Lost) {
		return malformed("a supersession names a submission or a table, then its successor")
	}
	if subjects[0].Digest == subjects[1].Digest {
		return fault.Refused.Errorf("a submission cannot supersede itself").Hintf("name the old one first, then the new one")
	}
	return checkReason(s.Reason, true)
}

// Reinstate reverses the withdrawal or supersession of its subjects.
type Reinstate struct {
	Reason string `json:"reason"`
}

func (*Reinstate) kind() Kind { return KindReinstate }

func (r *Reinstate) validate(subjects []Subject) error {
	if !mentions(subjects, AboutSubmission, AboutTable) {
		return malformed("a reinstatement names distinct submissions or tables")
	}
	return checkReason(r.Reason, true)
}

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
