package service

import (
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/trace"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/store/blob"
)

// copyGuard carries a search for copies to the sequencer. The search opens files, so it runs beforehand, and the
// sequencer makes sure that nothing which matters to it has been logged since. The zero value guards nothing.
type copyGuard struct {
	trace   trace.Trace // of a table that is submitted or approved
	lastBan *int64      // the index of the last ban that it was compared with
	search  *copySearch // for the copies of what the event bans
}

// check sends an outdated event back to its client, which tries again by itself.
func (g copyGuard) check(state *projections.State) error {
	if g.lastBan != nil && *g.lastBan != state.LastBan() {
		return wire.ErrBusy
	}
	if g.search != nil && !g.search.isCurrent(state) {
		return wire.ErrBusy
	}
	return nil
}

// record indexes a submitted table along with its event, so that nobody has to read it again.
func (g copyGuard) record(state *projections.State, event *events.Event, change ledger.Change) {
	if event.Submit == nil {
		return
	}
	if submission := change.Submissions[0]; submission.IsRun || g.trace != nil {
		state.PutTrace(submission.Number, g.trace)
	}
}

// needsFiles reports whether an event has to go through checkFiles.
func needsFiles(event *events.Event) bool { return inspect.Concerns(event) || event.Redact != nil }

// checkFiles adds the checks to the door's that an audit cannot repeat: the warnings, which a later fpm may word
// otherwise, the rows in common with what the archive holds at this moment, and the traces of what is to be erased.
func (s *Service) checkFiles(event *events.Event, files []blob.File) (copyGuard, error) {
	if event.Redact != nil {
		return copyGuard{}, s.checkTraces(event)
	}
	report, err := inspect.Inspect(s.ctx, s, event, files)
	if err != nil || report == nil {
		return copyGuard{}, err
	}
	submit := event.Submit
	if submit == nil { // an approval, since a ban may have come after the submission
		return s.checkCopies(inspect.Newcomer{Report: report, Self: event.Subjects[0].Digest.SHA256, BansOnly: true})
	}
	if !slices.Equal(submit.Findings, report.Findings) {
		return copyGuard{}, fault.Refused.Errorf("the event does not state the warnings that its files give: %v", report.Findings).
			Hintf("submit with the same version of fpm as the archive runs")
	}
	if submit.Import.IsHistory() {
		return s.checkHistory(report, submit.Import.Ban)
	}
	bansOnly := submit.Source.Relation == events.Derived || submit.Import != nil
	return s.checkCopies(inspect.Newcomer{Report: report, Source: submit.Source.Submission, BansOnly: bansOnly})
}

func (s *Service) checkCopies(newcomer inspect.Newcomer) (guard copyGuard, err error) {
	err = s.view(func(_ *kv.Tx, state *projections.State) error {
		guard.lastBan = new(state.LastBan())
		return nil
	})
	if err != nil {
		return guard, err
	}
	guard.trace, err = newcomer.Check(s.ctx, s)
	return guard, err
}

// checkHistory lets in a table that has ended, whatever it is a copy of, unless its own ban leaves a copy live.
func (s *Service) checkHistory(report *admission.Report, ban events.Ban) (copyGuard, error) {
	guard := copyGuard{trace: trace.Of(report.Points)}
	if ban != events.BanMeasurements {
		return guard, nil
	}
	guard.search = s.searchOutside(guard.trace)
	if err := guard.search.runToEnd(); err != nil {
		return guard, err
	}
	return guard, guard.search.refusal()
}

// bansMeasurements reports whether an event has to go through screen.
func bansMeasurements(event *events.Event) bool {
	return event.Withdraw != nil && event.Withdraw.Ban == events.BanMeasurements
}

// screen proposes a withdrawal that names or spares every live copy, and refuses any other.
func (s *Service) screen(p *proposal, guard *copyGuard) {
	search, err := s.searchFor(p.event)
	if err != nil {
		p.answer(nil, err)
		return
	}
	err = search.runToEnd()
	if err == nil {
		err = search.refusal()
	}
	if err == nil {
		guard.search = search
		s.propose(p)
		return
	}
	// What the ledger has to say comes first, unless that is a part of the same list.
	repeat, refusal := s.preview(p.event)
	if repeat != nil || (refusal != nil && !search.isPlain) {
		p.answer(repeat, refusal)
		return
	}
	p.answer(nil, err)
}

// searchFor leaves what is wrong with a withdrawal's subjects to the ledger.
func (s *Service) searchFor(event *events.Event) (*copySearch, error) {
	if err := s.Sync(event.Seen.Size); err != nil {
		return nil, err
	}
	withdraw := event.Withdraw
	var targets, settled []ledger.Number
	err := s.view(func(_ *kv.Tx, state *projections.State) error {
		targets = selected(withdraw.Selection, state.Archive().Submissions)
		settled = selected(withdraw.Spared, state.Archive().Submissions)
		for i, subject := range event.Subjects {
			n, found := state.NumberOf(subject.Digest.SHA256)
			switch {
			case !found:
			case i > 0 && len(withdraw.Rows) > 0: // of these, only the bytes are banned
				settled = append(settled, n)
			default:
				targets = append(targets, n)
			}
		}
		return nil
	})
	search := s.newCopySearch(targets, withdraw.Ban, withdraw.Rows)
	for _, n := range settled {
		search.examined[n] = true
	}
	return search, err
}

// checkTraces refuses a redaction unless it leaves the true trace of each table that it erases, and no other.
func (s *Service) checkTraces(event *events.Event) error {
	for _, erased := range event.Erased() {
		table := erased.Digest.SHA256
		want, err := s.traceSubject(table)
		if err != nil {
			return err
		}
		stated := event.TraceOf(table)
		if stated == want {
			continue
		}
		return fault.Refused.Errorf("the redaction does not leave the trace that the file %s gives", table.Short()).
			Hintf(`use "fpm redact", in the same version as the archive runs`)
	}
	return nil
}

// traceSubject returns the zero Subject for a file that leaves no trace.
func (s *Service) traceSubject(table digest.Digest) (events.Subject, error) {
	var id digest.Digest
	err := s.view(func(_ *kv.Tx, state *projections.State) error {
		for _, n := range state.WithTable(table) {
			if submission := state.Submission(n); hasTable(submission) {
				id = submission.ID
			}
		}
		return nil
	})
	if err != nil || id.IsZero() {
		return events.Subject{}, err
	}
	file, err := inspect.TraceFile(s.ctx, s, id, table)
	if err != nil || file == nil {
		return events.Subject{}, err
	}
	return file.Subject(), nil
}
