package projections

import (
	"encoding/binary"

	"github.com/go-json-experiment/json"

	"example.com/fpm/internal/kv"
	"example.com/fpm/policy/ledger"
)

// Layout must change with any record or table, here or in package store, so that an older file is rebuilt.
const Layout = "5"

// logged is what is kept of every event.
type logged struct {
	Index      int64
	Submission ledger.Number // the one that it made or was mainly about, or 0
}

// summary is what changes with every event.
type summary struct {
	Archive        ledger.Archive
	Time           int64 // of the last event
	LastBan        int64 // the index of the last event that banned measurements
	LastGovernance int64 // the index of the last event that changed a member or a setting
	Endings        int64 // the number of them
	Facets         int   // the number of distinct ones
}

// onlyKey is the key of a table that has one record.
var onlyKey = []byte{0}

// The log as a whole.
var (
	summaries    = kv.Scattered("archive", summaryFields)
	loggedEvents = kv.Scattered("events", loggedFields) // by event id
)

// Members and what the admins have done.
var (
	members    = kv.Scattered("members", memberFields)               // by folded name
	stored     = kv.Scattered("stored", kv.Int[int64])               // the bytes that a member has sent, by name
	keyOwners  = kv.Scattered("keys", kv.Text[string])               // by fingerprint
	policies   = kv.Ascending("policies", policyFields)              // by log index and name
	texts      = &kv.Table{Name: "texts"}                            // policies and trusted roots, by digest
	motions    = kv.Scattered("motions", kv.ListOf(signatureFields)) // by act
	redactions = kv.Scattered("redactions", kv.Int[int64])           // the event's index, by the file's digest
	acts       = &kv.Table{Name: "acts"}                             // JSON, by log index

	// governance lists the member, key and settings events by index, each with the member that it is about.
	governance = kv.Ascending("governance", kv.Text[string])
)

// Hardware.
var (
	specs        = &kv.Table{Name: "specs", Ascending: true}             // JSON, by log index and id
	attestations = kv.Ascending("attestations", attestedFields)          // by log index
	systems      = kv.Scattered("systems", kv.ListOf(kv.Int[int64]))     // attestations' indexes, by member and system
	devices      = kv.Scattered("devices", kv.ListOf(attestationFields)) // each member's first attestation of a card
)

// Submissions.
var (
	submissions     = kv.Ascending("submissions", submissionFields) // by number
	listings        = kv.Ascending("listings", listingFields)       // by number
	identities      = &kv.Table{Name: "identities"}                 // by digest
	derived         = kv.Scattered("derived", numberList)           // by the parent's number
	byConfiguration = kv.Scattered("configurations", kv.ListOf(peerFields))
	byTable         = kv.Scattered("tables", numberList)
	byMeasurements  = kv.Scattered("measurements", numberList)
	current         = kv.Scattered("current", kv.Int[ledger.Number]) // by configuration key
	rejections      = kv.Scattered("rejections", kv.Bool)            // by the digest of the reviewer's name, and number

	// earlier holds the standing that an event replaced, by that event's index and the submission's number.
	earlier = kv.Ascending("earlier", standingFields)
)

// firstIndex reads the log index that a key starts with.
func firstIndex(key []byte) int64 { return int64(binary.BigEndian.Uint64(key)) }

// lastNumber reads the submission's number that a key ends with.
func lastNumber(key []byte) ledger.Number {
	const numberSize = 8
	return ledger.Number(binary.BigEndian.Uint64(key[len(key)-numberSize:]))
}

// putJSON is for the rare records, where a codec of their own would not pay.
func (s *State) putJSON(table *kv.Table, key []byte, value any) {
	text, _ := json.Marshal(value) // the ledger's types have only valid text and finite numbers
	s.tx.Put(table, key, text)
}

func readJSON[T any](text []byte) (value T) {
	if json.Unmarshal(text, &value) != nil {
		kv.Damaged("a record is not JSON")
	}
	return value
}
