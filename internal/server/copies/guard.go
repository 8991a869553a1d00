package copies

import (
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/trace"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/server/guarded"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
)

// Guard carries a search for copies to the sequencer. The search opens files, so it runs beforehand, and the
// sequencer makes sure that nothing which matters to it has been logged since.
type Guard struct {
	// Trace is that of a table that is submitted or approved.
	Trace trace.Trace

	index   *Index
	lastBan *int64  // the index of the last ban that it was compared with
	search  *search // for the copies of what the event bans
}

// NewGuard makes a guard that guards nothing yet.
func (x *Index) NewGuard() *Guard { return &Guard{index: x} }

// NoteBans must come before a table is compared with the banned ones.
func (g *Guard) NoteBans() error {
	lastBan, err := guarded.Get(g.index.projections, (*projections.State).LastBan)
	g.lastBan = &lastBan
	return err
}

// Check sends an outdated event back to its client, which tries again by itself.
func (g *Guard) Check(state *projections.State) error {
	if g.lastBan != nil && *g.lastBan != state.LastBan() {
		return wire.ErrBusy
	}
	if g.search != nil && !g.search.isCurrent(state) {
		return wire.ErrBusy
	}
	return nil
}

// Record indexes a submitted table along with its event, so that nobody has to read it again.
func (g *Guard) Record(state *projections.State, event *events.Event, change ledger.Change) {
	if event.Submit == nil {
		return
	}
	if submission := change.Submissions[0]; !hasRows(*submission) || g.Trace != nil {
		state.PutTrace(submission.Number, g.Trace)
	}
}

// BansMeasurements reports whether an event is a withdrawal that needs GuardForBan.
func BansMeasurements(event *events.Event) bool {
	return event.Withdraw != nil && event.Withdraw.Ban == events.BanMeasurements
}

// ComesWithBan reports whether an event imports a table whose measurements were banned, and so needs ScreenOwnBan.
func ComesWithBan(event *events.Event) bool {
	return event.Submit != nil && event.Submit.Import.IsHistory() && event.Submit.Import.Ban == events.BanMeasurements
}

// GuardForBan prepares the search for what a withdrawal bans. It leaves what is wrong with its subjects to the ledger.
func (x *Index) GuardForBan(event *events.Event) (*Guard, error) {
	withdraw := event.Withdraw
	var targets, exempt []ledger.Number
	err := x.projections.View(func(_ *kv.Tx, state *projections.State) error {
		targets = selected(withdraw.Selection, state.Archive().Submissions)
		exempt = selected(withdraw.Spared, state.Archive().Submissions)
		for i, subject := range event.Subjects {
			n, found := state.NumberOf(subject.Digest.SHA256)
			switch {
			case !found:
			case i > 0 && len(withdraw.Rows) > 0: // bad rows are the first one's; of the others, the bytes are banned
				exempt = append(exempt, n)
			default:
				targets = append(targets, n)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	search := x.newSearch(targets, withdraw.Ban, withdraw.Rows)
	for _, n := range exempt {
		search.examined[n] = true
	}
	return &Guard{index: x, search: search}, nil
}

// Screen runs the search of GuardForBan, and refuses a ban that would leave a copy live.
func (g *Guard) Screen() error {
	if err := g.search.runToEnd(); err != nil {
		return err
	}
	return g.search.refusal()
}

// ScreenOwnBan is Screen for the table of Trace, which is not in the archive yet.
func (g *Guard) ScreenOwnBan() error {
	g.search = g.index.searchOutside(g.Trace)
	return g.Screen()
}

// FoundPlainCopy reports whether Screen found a copy that the log itself shows, so that the ledger refuses too.
func (g *Guard) FoundPlainCopy() bool { return g.search.isPlain }

// CheckTraces refuses a redaction unless it leaves the true trace of each table that it erases, and no other.
func (x *Index) CheckTraces(event *events.Event) error {
	for _, erased := range event.Erased() {
		table := erased.Digest.SHA256
		want, err := x.traceSubject(table)
		if err != nil {
			return err
		}
		if event.TraceOf(table) != want {
			return fault.Refused.Errorf("the redaction does not leave the trace that the file %s gives", table.Short()).
				Hintf(`use "fpm redact", in the same version as the archive runs`)
		}
	}
	return nil
}

// traceSubject returns the zero Subject for a file that leaves no trace.
func (x *Index) traceSubject(table digest.Digest) (events.Subject, error) {
	id, err := guarded.Get(x.projections, func(state *projections.State) (id digest.Digest) {
		for _, n := range state.WithTable(table) {
			if submission := state.Submission(n); hasTable(submission) {
				id = submission.ID
			}
		}
		return id
	})
	if err != nil || id.IsZero() {
		return events.Subject{}, err
	}
	file, err := inspect.TraceFile(x.workers.Context(), x, id, table)
	if err != nil || file == nil {
		return events.Subject{}, err
	}
	return file.Subject(), nil
}
