package wire

import (
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
)

// The operations that read the catalog.
const (
	FindEvents Operation[projections.Ref, []int64]              = "find-events"
	Find       Operation[FindRequest, Found]                    = "find"
	List       Operation[ListRequest, ListReply]                = "list"
	Overview   Operation[OverviewRequest, projections.Overview] = "overview"
	Endings    Operation[None, []projections.Ending]            = "endings"
	Sources    Operation[Cursor, SourcesReply]                  = "sources"
	Members    Operation[None, []ledger.Member]                 = "members"
	Policies   Operation[Moment, []projections.Policy]          = "policies"
	Specs      Operation[int64, hardware.Registry]              = "specs" // takes a size of the log
	Systems    Operation[SystemsRequest, SystemsReply]          = "systems"
	SizeAt     Operation[Moment, int64]                         = "size-at"
)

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
	Spent int64 // of a filter's budget, by the pages before
}

// ListRequest selects submissions.
type ListRequest struct {
	Cursor
	Statuses []ledger.Status
	Where    string
	Awaiting string // only those that wait for this reviewer
}

// ListReply is a page of submissions.
type ListReply struct {
	Views   []*projections.View
	Numbers []ledger.Number // of every match; only a client's Gather sets it
	Current int             // how many of those are current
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
