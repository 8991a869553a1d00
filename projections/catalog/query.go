package catalog

import "example.com/fpm/policy/ledger"

// Lookup names a submission.
type Lookup struct {
	Reproductions bool // asks for them too
	Ref           Ref
	At            Moment
	Intent        Intent
}

// Found is the answer to a Lookup.
type Found struct {
	View          *Submission   // nil if nothing matches
	History       []int64       // the indexes of the events that made and changed it
	Reproductions []*Submission // other organisations' measurements of its configuration
}

// Cursor is where a page of a listing starts. Each reply gives the next, which keeps to the same moment.
type Cursor struct {
	At    Moment
	After ledger.Number
	Spent int64 // of a filter's budget, by the pages before
}

// Query selects submissions.
type Query struct {
	Cursor
	Statuses []ledger.Status
	Where    string // a CEL expression over the fields of a Submission
	Awaiting string // only those that wait for this reviewer
}

// Page is a page of submissions.
type Page struct {
	Views   []*Submission
	Numbers []ledger.Number // of every match; only a client's Gather sets it
	Current int             // how many of those are current
	Next    *Cursor
	Decided bool   // the filter gave an answer for some submission
	Missing string // a field that the filter needs and that some submission lacks
}

// SystemsQuery selects attestations: a member's, an organisation's or everyone's.
type SystemsQuery struct {
	Member, Org string
	History     bool  // and not only the latest of each system
	After       int64 // the index at which the page before ended
}
