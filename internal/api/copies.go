package api

import "example.com/fpm/policy/ledger"

// The operations that find copies of a table.
const (
	Sharers Operation[[]uint64, []ledger.Submission] = "sharers" // takes a table's smallest row hashes
)
