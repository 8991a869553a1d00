package api

import (
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
)

// The operations on keys, settings and proofs.
const (
	Governance  Operation[None, GovernanceReply]      = "governance"
	TrustedRoot Operation[digest.Digest, []byte]      = "trusted-root"
	NextLogKey  Operation[None, events.PublicKey]     = "next-log-key"
	Revocation  Operation[RevocationRequest, Touched] = "revocation"
	Cosigned    Operation[None, []byte]               = "cosigned" // gives the newest checkpoint, with what cosignatures can be had
	Vouch       Operation[projections.Ref, Vouched]   = "vouch"
)

// GovernanceReply is the archive's settings, and the admins' acts that wait for votes.
type GovernanceReply struct {
	Archive ledger.Archive
	Motions []ledger.Motion
}

// RevocationRequest asks what revoking a key would touch.
type RevocationRequest struct {
	events.KeyChange
	Fingerprint digest.Digest
}

// Touched is what a revocation would change, as it would then stand.
type Touched struct {
	Submissions []TouchedSubmission `json:"submissions"`
	Members     []TouchedMember     `json:"members"`
	Omitted     int                 `json:"omitted,omitzero"` // submissions that did not fit in the reply
}

// TouchedSubmission is a submission that a revoked key had a hand in.
type TouchedSubmission struct {
	ID     digest.Digest `json:"id"` // or the table's digest, if that is all there is
	SHA256 digest.Digest `json:"sha256"`
	Was    ledger.Status `json:"was"`
	Status ledger.Status `json:"status"`
	Doubts []string      `json:"doubts"`
}

// TouchedMember is a member whom a revoked key enrolled or changed.
type TouchedMember struct {
	Name   string   `json:"name"`
	Doubts []string `json:"doubts"`
}

// Vouched is the log's signed word on a submission, with the events that a proof of it needs.
type Vouched struct {
	Checkpoint, Word []byte
	Indexes          []int64
}
