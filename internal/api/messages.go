package api

import (
	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/fault"
	"example.com/fpm/internal/hardware"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/store"
)

// The operations.
const (
	Hello       Operation[HelloRequest, HelloReply]              = "hello"
	Challenge   Operation[None, ChallengeReply]                  = "challenge"
	Login       Operation[LoginRequest, None]                    = "login"
	Ticket      Operation[None, Tickets]                         = "ticket"
	Append      Operation[AppendRequest, Receipt]                = "append"
	BeginUpload Operation[[]byte, Upload]                        = "begin-upload" // takes the signed event
	UploadPiece Operation[Piece, None]                           = "upload-piece"
	Consistency Operation[Range, tlog.TreeProof]                 = "consistency"
	Prove       Operation[ProveRequest, ProvenEntry]             = "prove"
	Entries     Operation[Range, []store.Entry]                  = "entries" // returns the first page of the range
	Read        Operation[ReadRequest, []byte]                   = "read"
	FindEvents  Operation[projections.Ref, []int64]              = "find-events"
	Find        Operation[FindRequest, Found]                    = "find"
	List        Operation[ListRequest, ListReply]                = "list"
	Overview    Operation[OverviewRequest, projections.Overview] = "overview"
	Endings     Operation[None, []projections.Ending]            = "endings"
	Sources     Operation[Cursor, SourcesReply]                  = "sources"
	Members     Operation[None, []ledger.Member]                 = "members"
	Policies    Operation[Moment, []projections.Policy]          = "policies"
	Specs       Operation[int64, hardware.Registry]              = "specs" // takes a size of the log
	Systems     Operation[SystemsRequest, SystemsReply]          = "systems"
	Sharers     Operation[[]uint64, []ledger.Submission]         = "sharers" // takes a table's smallest row hashes
	SizeAt      Operation[Moment, int64]                         = "size-at"
	Claims      Operation[digest.Digest, []*projections.View]    = "claims" // takes a table's digest
	Foresee     Operation[ForeseeRequest, None]                  = "foresee"
	Governance  Operation[None, GovernanceReply]                 = "governance"
	TrustedRoot Operation[digest.Digest, []byte]                 = "trusted-root"
	NextLogKey  Operation[None, events.PublicKey]                = "next-log-key"
	Revocation  Operation[RevocationRequest, Touched]            = "revocation"
	Cosigned    Operation[None, []byte]                          = "cosigned" // gives the newest checkpoint, with what cosignatures can be had
	Vouch       Operation[projections.Ref, Vouched]              = "vouch"
	Repair      Operation[RepairRequest, RepairReply]            = "repair"
	Erase       Operation[None, None]                            = "erase" // returns once no redacted bytes are left
	Rebuild     Operation[None, None]                            = "rebuild"
)

// None is an empty message.
type None struct{}

// HelloRequest may name the client's key.
type HelloRequest struct{ Key events.Credential }

// HelloReply is all that a client needs to check the archive and to sign for it.
type HelloReply struct {
	Genesis     []byte // the bundle
	Checkpoint  []byte
	TrustedRoot digest.Digest
	Member      ledger.Member // the owner of the key, if it has one
}

// ChallengeReply is what a login needs, and all that a private archive tells a stranger.
type ChallengeReply struct{ Archive, TrustedRoot digest.Digest }

// LoginRequest has a signed login, or the token that the server left in its folder.
type LoginRequest struct {
	Bundle []byte
	Token  string
}

// Tickets let a member in over HTTP.
type Tickets struct {
	Site  string // the address of the pages. Its host is left out where the server does not know its own name
	Link  string // for a browser, briefly
	Token string // for a program, for longer
}

// AppendRequest carries an event with its files, or with the token of their upload.
type AppendRequest struct {
	_      struct{} `cbor:",toarray"`
	Bundle []byte
	Files  [][]byte
	Upload string
	// Since, if set, is a size from which the receipt should prove consistency. That saves a second request.
	Since int64
}

// ForeseeRequest asks whether the ledger would take a submit event. It is not signed, so the archive cannot log it.
type ForeseeRequest struct {
	Subjects []events.Subject
	Submit   events.Submit
	Key      events.Credential // the submitter's, if known
}

// Receipt proves that an event is in the log.
type Receipt struct {
	_     struct{} `cbor:",toarray"`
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

// Upload is the permission to send an event's files. The token is empty if they are not needed.
type Upload struct {
	Token string
	Have  []int64 // the bytes of each file that an earlier try left
}

// ErrUploadGone has the client begin its upload again.
var ErrUploadGone = fault.Refused.Errorf("the upload has expired, or was made to another server").Hintf("run the command again")

// Piece is a part of one file of an upload.
type Piece struct {
	Token  string
	File   int
	Offset int64
	Data   []byte
}

// Range is two sizes of the log, or the events between them.
type Range struct{ From, To int64 }

// ProveRequest asks for an entry and its place in the tree of a size.
type ProveRequest struct{ Index, Size int64 }

// ProvenEntry is an entry with its inclusion proof.
type ProvenEntry struct {
	Entry store.Entry
	Proof tlog.RecordProof
}

// ReadRequest asks for a piece of an object, counted from 0.
type ReadRequest struct {
	Object digest.Digest
	Piece  int
	Mend   bool // the client was given wrong bytes, so the archive should look at its copies first
}

// FindRequest names a submission.
type FindRequest struct {
	Reproductions bool
	Ref           projections.Ref
	At            Moment
	Intent        projections.Intent
}

// Found is a submission with the indexes of its events. The view is nil if nothing matches.
type Found struct {
	View          *projections.View
	History       []int64
	Reproductions []*projections.View
}

// Cursor is where a page of a listing starts. Each reply gives the next, which keeps to the same moment.
type Cursor struct {
	At    Moment
	After ledger.Number
}

// ListRequest selects submissions.
type ListRequest struct {
	Cursor
	Statuses []ledger.Status
	Where    string
	Awaiting string // only those that wait for this reviewer
	// Full, if set, is how many views are wanted. Every match then gives its number too.
	Full *int
}

// ListReply is a page of submissions.
type ListReply struct {
	Views   []*projections.View
	Numbers []ledger.Number
	Current int // how many of those are current
	Next    *Cursor
	Decided bool   // the filter gave an answer for some submission
	Missing string // a field that the filter needs and that some submission lacks
}

// OverviewRequest selects from the catalog. Since and Until bound the time of submission.
type OverviewRequest struct {
	projections.Search
	At, Until Moment
	Since     *Moment
	Before    ledger.Number
}

// SourcesReply is a page of REVIEWED and WITHDRAWN.
type SourcesReply struct {
	Sources []Source
	Next    *Cursor
}

// Source is an entry of either set, with the bytes of its review record.
type Source struct {
	projections.Source
	RecordBytes []byte
}

// SystemsRequest selects attestations: a member's, an organisation's or everyone's.
type SystemsRequest struct {
	Member, Org string
	History     bool  // and not only the latest of each system
	After       int64 // the index at which the page before ended
}

// SystemsReply is a page of attestations.
type SystemsReply struct {
	Systems []projections.Attested
	More    bool
}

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

// RepairRequest has the archive compare its two copies. With Deep it hashes every file in both.
type RepairRequest struct{ Deep bool }

// RepairReply says what was put right, and what could not be.
type RepairReply struct {
	Repaired []string `json:"repaired"`
	Lost     []string `json:"lost"`
}
