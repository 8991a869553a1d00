// Package ledger decides who may do what, and what each event changes. It reads no clock, disk or network,
// so the server, a rebuild and an auditor years later all reach the same verdict.
//
// Each event is decided under the version of the rules that the archive had at its time. A change that would alter the
// outcome of any logged event needs a new version.
//
// Decide is the way in. kinds.go has a row for each kind of event, whose rule is in the file of the kind's name.
// refusals.go has the code of each refusal.
package ledger

import (
	"example.com/fpm/digest"
	"example.com/fpm/events"
)

// State is what the log has established before an event.
type State interface {
	Archive() Archive
	// Root is the Merkle root that the log had at a size.
	Root(size int64) (digest.Digest, bool)
	// Member ignores letter case.
	Member(name string) (Member, bool)
	Members() []Member
	KeyOwner(fingerprint digest.Digest) (name string, found bool)
	// Motion returns the votes so far for an admin's act.
	Motion(act digest.Digest) []Signature
	// Acts lists what the admins have done, in log order.
	Acts() []*Act
	// Redaction returns the index of the event that redacted a file, or 0.
	Redaction(file digest.Digest) int64
	Submission(Number) Submission
	// NumberOf finds a submission by the id of its submit event.
	NumberOf(id digest.Digest) (Number, bool)
	// WithTable and WithMeasurements list submissions in log order.
	WithTable(table digest.Digest) []Number
	WithMeasurements(fingerprint digest.Digest) []Number
	// DerivedFrom lists the submissions that were cut from one.
	DerivedFrom(Number) []Number
	// Current returns 0 if no table is current under the key.
	Current(key digest.Digest) Number
	RejectedBy(member string) []Number
	// Policy finds the admission policy in force under a name.
	Policy(name string) (Policy, bool)
	Attestation(id digest.Digest) (Attestation, bool)
	AttestationAt(index int64) (Attestation, bool)
	Attestations() []Attestation
	LastAttestation(member, system string) (Attestation, bool)
	// Spec returns an added GPU spec, or nil, with the index of its last change.
	Spec(id string) (*events.Spec, int64)
}
