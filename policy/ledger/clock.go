package ledger

import "example.com/fpm/events"

// EarliestTime is the earliest time that the log may give an event at an index, when the one before it has the time last.
//
// Time does not go back, or a server could log events that have expired. But a wrong clock must not hold the log in the
// future for good. So under version 2 it may go back to when the event was signed, if its signer had seen the whole log.
func EarliestTime(archive Archive, event *events.Event, index, last int64) int64 {
	if archive.Rules < rules2 || event.Seen.Size != index {
		return last
	}
	return min(last, event.Expires-events.Lifetime.Milliseconds())
}
