package service

import (
	"example.com/fpm/events"
	"example.com/fpm/internal/server/copies"
	"example.com/fpm/internal/server/sequencer"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/store/blob"
)

// needsFiles reports whether an event has to be inspected.
func needsFiles(event *events.Event) bool { return inspect.Concerns(event) || event.Redact != nil }

// inspect runs the inspection that a dry run and an audit also make. It adds what only the server can check, at
// this moment: the traces of what is to be erased, and the live copies of a table that is imported with its ban.
func (s *Service) inspect(event *events.Event, files []blob.File) (sequencer.Guard, error) {
	if event.Redact != nil {
		return nil, s.copies.CheckTraces(event)
	}
	guard := s.copies.NewGuard()
	request := inspect.Request{Event: event, Files: files, BeforeCopies: guard.NoteBans}
	result, err := inspect.Run(s.workers.Context(), s.copies, request)
	if err != nil {
		return nil, err
	}
	guard.Trace = result.Trace
	if copies.ComesWithBan(event) {
		return guard, guard.ScreenOwnBan()
	}
	return guard, nil
}

// screenBan proposes a withdrawal that names or spares every live copy, and refuses any other.
func (s *Service) screenBan(p *sequencer.Proposal) {
	if err := s.Sync(p.Event.Seen.Size); err != nil {
		p.Answer(nil, err)
		return
	}
	guard, err := s.copies.GuardForBan(p.Event)
	if err != nil {
		p.Answer(nil, err)
		return
	}
	screenErr := guard.Screen()
	if screenErr == nil {
		p.Guard = guard
		s.sequencer.Propose(p)
		return
	}
	// What the ledger has to say comes first, unless that is a part of the same list.
	repeat, refusal := s.dryRun(p.Event)
	if repeat != nil || (refusal != nil && !guard.FoundPlainCopy()) {
		p.Answer(repeat, refusal)
		return
	}
	p.Answer(nil, screenErr)
}
