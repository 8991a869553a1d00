package projections

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/kv"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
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
	Files           []catalog.File
	Findings        []events.Finding
}

func (s *State) putListing(submission *ledger.Submission, event *events.Event, time int64) {
	facts := event.Submit.Facts
	l := listing{
		Time: time, Identity: digest.Of(facts.Identity), Origin: facts.Origin, Prefill: facts.Rows.Prefill, Decode: facts.Rows.Decode,
		Pace: facts.Pace, SchemaVersion: facts.SchemaVersion, Policies: facts.Policies, Findings: event.Submit.Findings,
	}
	for _, file := range event.Files() {
		l.Files = append(l.Files, catalog.File{Name: file.Name, Role: file.Annotations.Role, SHA256: file.Digest.SHA256, Size: file.Annotations.Size})
	}
	if s.tx.Get(identities, l.Identity[:]) == nil {
		s.tx.Put(identities, l.Identity[:], facts.Identity)
	}
	listings.Put(s.tx, kv.Number(int64(submission.Number)), l)
	s.putPeer(submission, facts)
	s.putSketch(submission.Number, facts.Sketch)
}

// View describes a submission that was read at the given size of the log.
func (s *State) View(submission ledger.Submission, size int64) *catalog.Submission {
	v, pace := s.plainView(submission, size)
	if !submission.IsBare() {
		s.addRelatives(v, submission, size)
		s.addPace(v, submission, pace, size)
	}
	return v
}

// plainView leaves out what other submissions say of this one, which costs the most.
func (s *State) plainView(submission ledger.Submission, size int64) (_ *catalog.Submission, pace int64) {
	standing := submission.Standing
	v := &catalog.Submission{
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
		v.Reviews = append(v.Reviews, catalog.Review{
			Reviewer: verdict.Member, Approve: verdict.Approve, Admission: verdict.Tier, Reason: verdict.Reason,
			Index: verdict.Index, Record: verdict.Record, Imported: verdict.Imported,
			Accepted: events.AcceptedRules(strings.FieldsFunc(verdict.Accepted, func(r rune) bool { return r == '\n' })),
		})
	}
	for _, vote := range standing.Votes {
		v.Votes = append(v.Votes, catalog.Vote{Reviewer: vote.Member, Successor: s.nameOf(vote.Successor)})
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
		v.Source = catalog.Lineage{Relation: submission.Relation, Submission: s.nameOf(submission.Source)}
	}
	if submission.IsBare() {
		return v, 0
	}
	l := listings.Need(s.tx, kv.Number(int64(submission.Number)))
	identity := s.tx.Get(identities, l.Identity[:])
	if identity == nil {
		kv.Damaged("an identity is missing")
	}
	v.ID, v.Fingerprint, v.SubmittedAt = submission.ID.String(), submission.Fingerprint.String(), catalog.FormatTime(l.Time)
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
