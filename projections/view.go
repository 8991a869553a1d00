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

// kind is the role of the main file, which a submit event lists first.
func (l *listing) kind() string { return l.Files[0].Role }

func (s *State) putListing(submission *ledger.Submission, event *events.Event, time int64) {
	facts := event.Submit.Facts
	l := listing{
		Time:          time,
		Identity:      digest.Of(facts.Identity),
		Origin:        facts.Origin,
		Prefill:       facts.Rows.Prefill,
		Decode:        facts.Rows.Decode,
		Pace:          facts.Pace,
		SchemaVersion: facts.SchemaVersion,
		Policies:      facts.Policies,
		Findings:      event.Submit.Findings,
	}
	for _, file := range event.Files() {
		l.Files = append(l.Files, catalog.File{
			Name: file.Name, Role: file.Annotations.Role, SHA256: file.Digest.SHA256, Size: file.Annotations.Size,
		})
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

// plainView leaves out what other submissions say of this one, which costs the most. It also returns the pace, which
// addPace needs from the same record.
func (s *State) plainView(submission ledger.Submission, size int64) (_ *catalog.Submission, pace int64) {
	v := &catalog.Submission{
		SHA256:    submission.Table,
		Kind:      events.RoleTable,
		Submitter: submission.Submitter,
		Org:       submission.Org,
		Imported:  submission.Imported,
		Index:     submission.Index,
		Number:    submission.Number,
		Borrowed:  submission.Borrowed || submission.Standing.DeclaredBorrowed,
		Identity:  jsontext.Value("{}"),
		Origin:    jsontext.Value("{}"),
	}
	s.addStanding(v, &submission.Standing)
	if submission.Source != 0 {
		v.Source = catalog.Lineage{Relation: submission.Relation, Submission: s.nameOf(submission.Source)}
	}
	if submission.IsBare() {
		return v, 0
	}
	v.ID = submission.ID.String()
	v.Fingerprint = submission.Fingerprint.String()
	l := listings.Need(s.tx, kv.Number(int64(submission.Number)))
	s.addListing(v, &l)
	s.addHardware(v, submission.Attestation, size)
	return v, l.Pace
}

// addStanding fills in what later events change.
func (s *State) addStanding(v *catalog.Submission, standing *ledger.Standing) {
	v.Status = standing.Status
	v.Current = standing.Current
	v.Admission = standing.Tier
	v.Reason = standing.Reason
	v.Ban = standing.Ban
	v.BadRows = standing.BadRows
	v.Disputed = standing.Disputes != nil
	v.Disputes = standing.Disputes
	if standing.Successor != 0 {
		v.Successor = s.nameOf(standing.Successor)
	}
	for _, n := range standing.Replaces {
		v.Replaces = append(v.Replaces, s.nameOf(n))
	}
	for _, verdict := range standing.Verdicts {
		v.Reviews = append(v.Reviews, reviewOf(verdict))
	}
	for _, vote := range standing.Votes {
		v.Votes = append(v.Votes, catalog.Vote{Reviewer: vote.Member, Successor: s.nameOf(vote.Successor)})
	}
	for _, doubt := range standing.AllDoubts() {
		v.Findings = append(v.Findings, revokedKey(doubt))
	}
	for _, dispute := range standing.Disputes {
		v.Findings = append(v.Findings, disputed(dispute))
	}
}

// addListing fills in what the submit event said.
func (s *State) addListing(v *catalog.Submission, l *listing) {
	identity := s.tx.Get(identities, l.Identity[:])
	if identity == nil {
		kv.Damaged("an identity is missing")
	}
	v.Kind = l.kind()
	v.SubmittedAt = catalog.FormatTime(l.Time)
	v.Identity = jsontext.Value(identity).Clone()
	v.Origin = l.Origin
	v.Policies = l.Policies
	v.Rows = events.Rows{Prefill: l.Prefill, Decode: l.Decode}
	v.SchemaVersion = l.SchemaVersion
	v.Findings = append(v.Findings, l.Findings...)
	v.Files = l.Files
	for i := range v.Files {
		v.Files[i].Redacted = s.Redaction(v.Files[i].SHA256) != 0
	}
}

func reviewOf(verdict ledger.Verdict) catalog.Review {
	accepted := strings.FieldsFunc(verdict.Accepted, func(r rune) bool { return r == '\n' })
	return catalog.Review{
		Reviewer:  verdict.Member,
		Approve:   verdict.Approve,
		Admission: verdict.Tier,
		Reason:    verdict.Reason,
		Index:     verdict.Index,
		Record:    verdict.Record,
		Imported:  verdict.Imported,
		Accepted:  events.AcceptedRules(accepted),
	}
}

func warning(rule, format string, args ...any) events.Finding {
	return events.Finding{Rule: rule, Severity: events.Warning, Message: fmt.Sprintf(format, args...)}
}

func note(rule, format string, args ...any) events.Finding {
	return events.Finding{Rule: rule, Severity: events.Note, Message: fmt.Sprintf(format, args...)}
}

func disputed(dispute ledger.Dispute) events.Finding {
	if dispute.Rows == nil {
		return warning("disputed", "%s disputes it: %s", dispute.Member, dispute.Reason)
	}
	return warning("disputed", "%s disputes the rows %s: %s", dispute.Member, dispute.Rows, dispute.Reason)
}

func revokedKey(doubt string) events.Finding {
	return events.Finding{Rule: "revoked-key", Severity: events.Warning, Message: doubt}
}

// nameOf returns a submission's id, or for a bare digest that digest.
func (s *State) nameOf(n ledger.Number) string {
	submission := s.Submission(n)
	return submission.Subject().Digest.SHA256.String()
}
