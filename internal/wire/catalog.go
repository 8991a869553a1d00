package wire

import (
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
)

// The operations that read the catalog.
const (
	FindEvents Operation[catalog.Ref, []int64]                  = "find-events"
	Find       Operation[catalog.Lookup, catalog.Found]         = "find"
	List       Operation[catalog.Query, catalog.Page]           = "list"
	Overview   Operation[OverviewRequest, projections.Overview] = "overview"
	Endings    Operation[None, []projections.Ending]            = "endings"
	Sources    Operation[catalog.Cursor, SourcesReply]          = "sources"
	Members    Operation[None, []ledger.Member]                 = "members"
	Policies   Operation[catalog.Moment, []projections.Policy]  = "policies"
	Specs      Operation[int64, hardware.Registry]              = "specs" // takes a size of the log
	Systems    Operation[catalog.SystemsQuery, SystemsReply]    = "systems"
	SizeAt     Operation[catalog.Moment, int64]                 = "size-at"
)

// OverviewRequest selects from the catalog. Since and Until bound the time of submission.
type OverviewRequest struct {
	projections.Search
	At, Until catalog.Moment
	Since     *catalog.Moment
	Before    ledger.Number
}

// SourcesReply is a page of REVIEWED and WITHDRAWN.
type SourcesReply struct {
	Sources []Source
	Next    *catalog.Cursor
}

// Source is an entry of either set, with the bytes of its review record.
type Source struct {
	projections.Source
	RecordBytes []byte
}

// SystemsReply is a page of attestations.
type SystemsReply struct {
	Systems []catalog.Attested
	More    bool
}
