package ledger

import "example.com/fpm/digest"

// Writer keeps what events change, so that it can be the State of later ones.
// It has a method for each field of Change, so a store that misses a new field fails to compile.
type Writer interface {
	PutArchive(Archive)
	PutMember(*Member)
	PutMotion(*Motion)
	PutRedaction(file digest.Digest)
	PutAct(*Act)
	PutPolicy(Policy)
	PutAttestation(Attestation)
	PutSpec(SpecChange)
	PutSubmission(*Submission)
}

// Apply hands each new value to a writer, in the order of Writer's methods. A change that Repeats has none.
func (c Change) Apply(w Writer) {
	if c.Repeats != nil {
		return
	}
	w.PutArchive(c.Archive)
	for _, member := range c.Members {
		w.PutMember(member)
	}
	if c.Motion != nil {
		w.PutMotion(c.Motion)
	}
	for _, file := range c.Redacted {
		w.PutRedaction(file)
	}
	for _, act := range c.Acts {
		w.PutAct(act)
	}
	for _, policy := range c.Policies {
		w.PutPolicy(policy)
	}
	for _, attestation := range c.Attestations {
		w.PutAttestation(attestation)
	}
	for _, spec := range c.Specs {
		w.PutSpec(spec)
	}
	for _, submission := range c.Submissions {
		w.PutSubmission(submission)
	}
}

// Change is the new value of everything that an event alters.
type Change struct {
	Archive      Archive
	Members      []*Member
	Motion       *Motion
	Redacted     []digest.Digest
	Acts         []*Act
	Policies     []Policy
	Attestations []Attestation
	Specs        []SpecChange
	Submissions  []*Submission // the one that the event is mainly about comes first
	// Repeats is set if the log says this already, and nothing then changes. It is the index of the event that does.
	Repeats *int64
}
