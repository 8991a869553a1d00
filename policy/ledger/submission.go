package ledger

import (
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
)

// Number counts submissions from 1, in log order.
type Number int64

// Status is a submission's place in the lifecycle.
type Status string

// The statuses.
const (
	Submitted  Status = "submitted"
	Reviewed   Status = "reviewed"
	Rejected   Status = "rejected"
	Withdrawn  Status = "withdrawn"
	Superseded Status = "superseded"
)

// Statuses lists every status.
var Statuses = []Status{Submitted, Reviewed, Rejected, Withdrawn, Superseded}

// LiveStatuses lists the statuses of a submission that has not been ended.
var LiveStatuses = []Status{Submitted, Reviewed, Rejected}

// IsLive reports whether a submission of this status has not been ended.
func (s Status) IsLive() bool { return s != Withdrawn && s != Superseded }

// Submission is one member's claim on a table. A digest that was withdrawn without its bytes is kept as a
// bare submission, which has only a table and a standing.
type Submission struct {
	Number        Number
	Index         int64 // of the event that made it
	ID            digest.Digest
	Table         digest.Digest
	Fingerprint   digest.Digest
	Work          digest.Digest   // its labels and coordinates
	Files         digest.Digest   // tells whether two submissions hold the same files
	Configuration []digest.Digest // the keys under which it can be current; it needs all of them free
	Submitter     string
	Key           int // which of the submitter's keys signed
	Org           string
	Attestation   digest.Digest
	Source        Number // the submission that its measurements come from, or 0
	Relation      events.Relation
	Borrowed      bool // from its source, or by its source in turn
	Rows          int64
	Imported      bool
	IsRun         bool // Table is then the digest of its result file
	Standing      Standing
}

// IsBare reports whether this is a digest alone.
func (s *Submission) IsBare() bool { return s.ID.IsZero() }

// isGoverned reports whether the admission policies apply to the submission. They judge tables only.
func (s *Submission) isGoverned() bool { return !s.IsBare() && !s.IsRun }

// Subject is how an event names the submission.
func (s *Submission) Subject() events.Subject {
	if s.IsBare() {
		return events.About(events.AboutTable, s.Table)
	}
	return events.About(events.AboutSubmission, s.ID)
}

func (s *Submission) String() string {
	subject := s.Subject()
	return subject.Name + " " + subject.Digest.SHA256.Short()
}

// Ref is what a user types to name the submission.
func (s *Submission) Ref() string { return s.Subject().Digest.SHA256.Short() }

// Standing is the part of a submission that later events change.
type Standing struct {
	Changed          int64 // the index of the last event that changed it
	Opened           int64 // the index of the submit event, or of the last reinstatement
	Ended            int64 // the index of the withdrawal or supersession
	Status           Status
	Current          bool
	Tier             events.Tier // set while it is reviewed, and kept when it ends
	Verdicts         []Verdict   // each reviewer's latest, in log order
	SetAside         []Verdict   // those that do not count now, and may again
	Votes            []Vote      // for a successor, while they fall short of the quorum
	Reason           string
	EndedBy          string
	EndedKey         int
	EndSigned        int64 // the index of the event that EndedBy signed, which may lie before Ended
	Ban              events.Ban
	Successor        Number
	Replaces         []Number
	Doubts           []string // what revoked keys had a hand in
	Unconfirmed      []string // what rests on suspended events, until those are confirmed
	Reversals        []Reversal
	BadRows          events.RowList // named by its withdrawal
	Disputes         []Dispute      // those that are open
	DeclaredBorrowed bool           // its lab has submitted the same files again, as borrowed
	SparedFrom       []Number       // the banned submissions that it is a known copy of, and was left standing beside
}

// Verdict is one reviewer's approval or rejection of a submission.
type Verdict struct {
	Index    int64
	Member   string
	Key      int
	Approve  bool
	Tier     events.Tier
	Reason   string
	Record   digest.Digest
	Accepted string // the warnings, one on each line
	Imported bool   // made elsewhere, and passed on by the admin in Member
}

func (v Verdict) signature() Signature {
	return Signature{Index: v.Index, Member: v.Member, Key: v.Key}
}

// Dispute is one reviewer's doubt about a submission, or about rows of it.
type Dispute struct {
	Index  int64          `json:"index"`
	Member string         `json:"reviewer"`
	Reason string         `json:"reason"`
	Rows   events.RowList `json:"rows"`
}

// Vote is one reviewer's request that a submission be superseded.
type Vote struct {
	Index     int64
	Member    string
	Key       int
	Successor Number
}

// BansTable reports whether the submission keeps its table's digest in WITHDRAWN.
func (s Standing) BansTable() bool {
	return s.Ban == events.BanBytes || s.Ban == events.BanMeasurements
}

// AllDoubts says all that revoked keys had a hand in, directly or not.
func (s Standing) AllDoubts() []string { return slices.Concat(s.Doubts, s.Unconfirmed) }

// Record is the review record of a reviewed submission: that of the first approval at its tier.
func (s Standing) Record() digest.Digest {
	for _, verdict := range s.Verdicts {
		if verdict.Approve && verdict.Tier == s.Tier {
			return verdict.Record
		}
	}
	return digest.Digest{}
}

func (v Vote) signature() Signature {
	return Signature{Index: v.Index, Member: v.Member, Key: v.Key}
}

// signature is that of the submit event.
func (s *Submission) signature() Signature {
	return Signature{Index: s.Index, Member: s.Submitter, Key: s.Key}
}
