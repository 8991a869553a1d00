package wire

import (
	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/store/merkle"
)

// The operations on the log.
const (
	Hello       Operation[HelloRequest, HelloReply]  = "hello"
	Append      Operation[AppendRequest, Receipt]    = "append"
	Consistency Operation[Range, tlog.TreeProof]     = "consistency"
	Prove       Operation[ProveRequest, ProvenEntry] = "prove"
	Entries     Operation[Range, []merkle.Entry]     = "entries" // returns the first page of the range
	DryRun      Operation[DryRunRequest, None]       = "foresee"
)

// None is an empty message.
type None struct{}

// HelloRequest may name the client's key.
type HelloRequest struct{ Key events.Credential }

// HelloReply is all that a client needs to check the archive and to sign for it.
type HelloReply struct {
	Genesis     []byte // the bundle
	Checkpoint  []byte
	Rules       int64 // the version of the ledger rules in force
	Time        int64 // of the last event, in Unix milliseconds
	TrustedRoot digest.Digest
	Member      ledger.Member // the owner of the key, if it has one
}

// AppendRequest carries an event with its files, or with the token of their upload.
type AppendRequest struct {
	Bundle []byte
	Files  [][]byte
	Upload string
	// Since, if set, is a size from which the receipt should prove consistency. That saves a second request.
	Since int64
}

// DryRunRequest asks whether the ledger would take a submit event. It is not signed, so the archive cannot log it.
type DryRunRequest struct {
	Subjects []events.Subject
	Submit   events.Submit
	Key      events.Credential // the submitter's, if known
}

// Receipt proves that an event is in the log.
type Receipt struct {
	Index int64
	// Lacks is the number of admins who have yet to sign the same act before it takes effect.
	Lacks int64
	// Repeat says that the event at Index says the same, so nothing was added. The rest is then unset.
	Repeat     bool
	Bundle     digest.Digest
	Time       int64
	Proof      tlog.RecordProof
	Checkpoint []byte
	Link       tlog.TreeProof
}

// Range is two sizes of the log, or the events between them.
type Range struct{ From, To int64 }

// ProveRequest asks for an entry and its place in the tree of a size.
type ProveRequest struct{ Index, Size int64 }

// ProvenEntry is an entry with its inclusion proof.
type ProvenEntry struct {
	Entry merkle.Entry
	Proof tlog.RecordProof
}
