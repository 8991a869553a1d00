package projections

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/kv"
	"example.com/fpm/policy/ledger"
)

// listing is what the catalog keeps from a submit event.
type listing struct {
	Time            int64
	Identity        digest.Digest // many submissions share one
	Origin          []byte
	Prefill, Decode int64 // rows
	Pace            int64
	SchemaVersion   int64
	Policies        []events.PolicyRef
	Files           []File
	Findings        []events.Finding
}

func (s *State) putListing(submission *ledger.Submission, event *events.Event, time int64) {
	facts := event.Submit.Facts
	l := listing{
		Time: time, Identity: digest.Of(facts.Identity), Origin: facts.Origin, Prefill: facts.Rows.Prefill, Decode: facts.Rows.Decode,
		Pace: facts.Pace, SchemaVersion: facts.SchemaVersion, Policies: facts.Policies, Findings: event.Submit.Findings,
	}
	for _, file := range event.Files() {
		l.Files = append(l.Files, File{Name: file.Name, Role: file.Annotations.Role, SHA256: file.Digest.SHA256, Size: file.Annotations.Size})
	}
	if s.tx.Get(identities, l.Identity[:]) == nil {
		s.tx.Put(identities, l.Identity[:], facts.Identity)
	}
	listings.Put(s.tx, kv.Number(int64(submission.Number)), l)
	s.putPeer(submission, facts)
	s.putSketch(submission.Number, facts.Sketch)
}

// View is a submission as "fpm show" gives it, and as a --where expression sees it.
type View struct {
	_             struct{}           `cbor:",toarray"`
	ID            string             `json:"id"` // empty for a digest that was withdrawn without its bytes
	SHA256        digest.Digest      `json:"sha256"`
	Kind          string             `json:"kind"` // table or run
	Status        ledger.Status      `json:"status"`
	Current       bool               `json:"current"`
	Admission     events.Tier        `json:"admission"`
	Submitter     string             `json:"submitter"`
	Org           string             `json:"org"`
	Imported      bool               `json:"imported"`
	Index         int64              `json:"index"`
	Number        ledger.Number      `json:"number"` // counts submissions
	SubmittedAt   string             `json:"submitted_at"`
	Reason        string             `json:"reason"`
	Ban           events.Ban         `json:"ban"`
	Successor     string             `json:"successor"`
	Replaces      []string           `json:"replaces"`
	BadRows       events.RowList     `json:"bad_rows"`
	Disputed      bool               `json:"disputed"`
	Disputes      []ledger.Dispute   `json:"disputes"`
	Borrowed      bool               `json:"borrowed"`
	Source        Lineage            `json:"source"`
	Reviews       []Review           `json:"reviews"`
	Votes         []Vote             `json:"supersede_votes"`
	OtherClaims   []string           `json:"other_claims"`
	Identity      jsontext.Value     `json:"identity"`
	Origin        jsontext.Value     `json:"origin"`
	Hardware      Cited              `json:"hardware"`
	Rows          events.Rows        `json:"rows"`
	SchemaVersion int64              `json:"schema_version"`
	Fingerprint   string             `json:"fingerprint"`
	Policies      []events.PolicyRef `json:"policies"` // those that admitted it
	Files         []File             `json:"files"`
	Findings      []events.Finding   `json:"findings"`
}

// Lineage names the submission that another's measurements come from. It is empty for its own.
type Lineage struct {
	Relation   events.Relation `json:"relation"`
	Submission string          `json:"submission"`
}

// File is one file of a submission.
type File struct {
	_        struct{}      `cbor:",toarray"`
	Name     string        `json:"name"`
	Role     string        `json:"role"`
	SHA256   digest.Digest `json:"sha256"`
	Size     int64         `json:"size"`
	Redacted bool          `json:"redacted"` // now, whatever moment the view is of
}

// Review is a reviewer's standing verdict.
type Review struct {
	Reviewer  string        `json:"reviewer"`
	Approve   bool          `json:"approve"`
	Admission events.Tier   `json:"admission"`
	Reason    string        `json:"reason"`
	Index     int64         `json:"index"`
	Record    digest.Digest `json:"record,omitzero"`
	Imported  bool          `json:"imported"` // made elsewhere; the reviewer is the admin who passed it on
	Accepted  []string      `json:"accepted"` // the rules of the warnings that they were shown
}

// Vote is a reviewer's vote for a successor that has no quorum yet.
type Vote struct {
	Reviewer  string `json:"reviewer"`
	Successor string `json:"successor"`
}

// Subject is how an event names the submission.
func (v *View) Subject() events.Subject {
	id, err := digest.Parse(v.ID)
	if err != nil {
		return events.About(events.AboutTable, v.SHA256)
	}
	return events.About(events.AboutSubmission, id)
}

// IsRedacted reports whether the submission has a file with this digest whose bytes have been erased.
func (v *View) IsRedacted(file digest.Digest) bool {
	return slices.ContainsFunc(v.Files, func(f File) bool { return f.SHA256 == file && f.Redacted })
}

// Approval returns the review whose record stands for a reviewed submission.
func (v *View) Approval() Review {
	for _, review := range v.Reviews {
		if review.Approve && review.Admission == v.Admission {
			return review
		}
	}
	return Review{}
}

// FormatTime is how a time of the log is shown. --at reads it back exactly.
func FormatTime(unixMilli int64) string {
	return time.UnixMilli(unixMilli).UTC().Format("2006-01-02T15:04:05.000Z")
}

// View describes a submission that was read at the given size of the log.
func (s *State) View(submission ledger.Submission, size int64) *View {
	v, pace := s.plainView(submission, size)
	if !submission.IsBare() {
		s.addRelatives(v, submission, size)
		s.addPace(v, submission, pace, size)
	}
	return v
}

// plainView leaves out what other submissions say of this one, which costs the most.
func (s *State) plainView(submission ledger.Submission, size int64) (_ *View, pace int64) {
	standing := submission.Standing
	v := &View{
		SHA256: submission.Table, Kind: events.RoleTable, Status: standing.Status, Current: standing.Current, Admission: standing.Tier,
		Submitter: submission.Submitter, Org: submission.Org, Imported: submission.Imported, Index: submission.Index, Reason: standing.Reason,
		Number: submission.Number, BadRows: standing.BadRows, Disputed: standing.Disputes != nil, Disputes: standing.Disputes, Borrowed: submission.Borrowed || standing.DeclaredBorrowed,
		Ban: standing.Ban, Identity: jsontext.Value("{}"), Origin: jsontext.Value("{}"),
	}
	if standing.Successor != 0 {
		v.Successor = s.nameOf(standing.Successor)
	}
	for _, n := range standing.Replaces {
		v.Replaces = append(v.Replaces, s.nameOf(n))
	}
	for _, verdict := range standing.Verdicts {
		v.Reviews = append(v.Reviews, Review{verdict.Member, verdict.Approve, verdict.Tier, verdict.Reason, verdict.Index, verdict.Record, verdict.Imported,
			events.AcceptedRules(strings.FieldsFunc(verdict.Accepted, func(r rune) bool { return r == '\n' }))})
	}
	for _, vote := range standing.Votes {
		v.Votes = append(v.Votes, Vote{vote.Member, s.nameOf(vote.Successor)})
	}
	for _, doubt := range standing.AllDoubts() {
		v.Findings = append(v.Findings, revokedKey(doubt))
	}
	for _, dispute := range standing.Disputes {
		finding := events.Finding{Rule: "disputed", Severity: events.Warning, Message: dispute.Member + " disputes it: " + dispute.Reason}
		if dispute.Rows != nil {
			finding.Message = fmt.Sprintf("%s disputes the rows %s: %s", dispute.Member, dispute.Rows, dispute.Reason)
		}
		v.Findings = append(v.Findings, finding)
	}
	if submission.Source != 0 {
		v.Source = Lineage{submission.Relation, s.nameOf(submission.Source)}
	}
	if submission.IsBare() {
		return v, 0
	}
	l := listings.Need(s.tx, kv.Number(int64(submission.Number)))
	identity := s.tx.Get(identities, l.Identity[:])
	if identity == nil {
		kv.Damaged("an identity is missing")
	}
	v.ID, v.Fingerprint, v.SubmittedAt = submission.ID.String(), submission.Fingerprint.String(), FormatTime(l.Time)
	v.Identity, v.Origin, v.Policies = jsontext.Value(identity).Clone(), l.Origin, l.Policies
	v.Rows, v.SchemaVersion, v.Files, v.Findings = events.Rows{Prefill: l.Prefill, Decode: l.Decode}, l.SchemaVersion, l.Files, append(v.Findings, l.Findings...)
	for i := range v.Files {
		v.Files[i].Redacted = s.Redaction(v.Files[i].SHA256) != 0
	}
	v.Kind = l.Files[0].Role
	s.addHardware(v, submission.Attestation, size)
	return v, l.Pace
}

func revokedKey(doubt string) events.Finding {
	return events.Finding{Rule: "revoked-key", Severity: events.Warning, Message: doubt}
}

func (s *State) nameOf(n ledger.Number) string {
	submission := s.Submission(n)
	return submission.Subject().Digest.SHA256.String()
}

// Weight is roughly the size of the view in bytes.
func (v *View) Weight() int {
	weight := 512 + len(v.Identity) + len(v.Origin) + len(v.Reason) + 512*len(v.Hardware.GPUs) + 70*(len(v.Replaces)+len(v.OtherClaims))
	weight += 9 * len(v.BadRows)
	for _, dispute := range v.Disputes {
		weight += 128 + len(dispute.Reason) + 9*len(dispute.Rows)
	}
	for _, file := range v.Files {
		weight += 64 + len(file.Name) + len(file.Role)
	}
	for _, finding := range v.Findings {
		weight += 256 + len(finding.Message)
	}
	for _, review := range v.Reviews {
		weight += 128 + len(review.Reason)
	}
	return weight
}
