package wire

import (
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// The operations on keys, settings and proofs.
const (
	Governance  Operation[None, GovernanceReply]  = "governance"
	TrustedRoot Operation[digest.Digest, []byte]  = "trusted-root"
	NextLogKey  Operation[None, events.PublicKey] = "next-log-key"
	Cosigned    Operation[None, []byte]           = "cosigned" // gives the newest checkpoint, with what cosignatures can be had
	Vouch       Operation[catalog.Ref, Vouched]   = "vouch"
)

// GovernanceReply is the archive's settings, and the admins' acts that wait for votes.
type GovernanceReply struct {
	Archive   ledger.Archive
	Motions   []ledger.Motion
	Suspended []int64 // the indexes of the events that wait to be confirmed
}

// Vouched is the log's signed status note on a submission, with the events that a proof of it needs.
type Vouched struct {
	Checkpoint, Word []byte
	Indexes          []int64
}
