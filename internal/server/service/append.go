package service

import (
	"cmp"
	"time"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/server/access"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/privacy"
	"example.com/fpm/projections"
	"example.com/fpm/signing"
	"example.com/fpm/store/blob"
)

// maxTurns is more events than the gate lets in.
const maxTurns = 1 << 13

// stages are what an event goes through before the sequencer. Storing waits on the disk, so it holds up no inspector.
type stages struct {
	checks              chan<- func()
	inspectors, storers *access.Pool
}

// receive gives a request its turn, and has its signature checked meanwhile.
func (s *Service) receive(c *call, stages stages) {
	t := make(turn, 1)
	select {
	case s.turns <- t:
	default:
		c.refuse(wire.ErrBusy)
		return
	}
	select {
	case stages.checks <- func() { defer close(t); defer c.survive(); t <- s.open(c, stages) }:
	case <-s.ctx.Done():
	}
}

// open returns the proposal in a request if that is ready for the ledger. An event with files to read goes to the
// inspectors and takes a later turn, so that a large table never holds up a withdrawal.
func (s *Service) open(c *call, stages stages) *proposal {
	p := &proposal{answer: func(receipt *wire.Receipt, err error) { answer(c, wire.Append, receipt, err) }}
	request, err := wire.Append.Decode(c.Msg)
	c.Data = nil
	if p.bundle, p.since = request.Bundle, request.Since; err == nil {
		p.event, err = signing.Roots(s.trustedRoot).Open(p.bundle)
	}
	if err == nil {
		err = privacy.CheckEvent(p.event)
	}
	switch {
	case err != nil:
		p.answer(nil, err)
	case bansMeasurements(p.event):
		stages.storers.Go(c.who, func() { defer c.survive(); s.screen(p, &p.copies) })
	case !needsFiles(p.event):
		return p
	default:
		stages.inspectors.Go(c.who, func() { defer c.survive(); s.inspect(c, p, request, stages.storers) })
	}
	return nil
}

// preview asks the ledger before any file is looked at or stored. It returns a receipt if the event is a repeat.
func (s *Service) preview(event *events.Event) (repeat *wire.Receipt, err error) {
	if err := cmp.Or(s.stopped(), s.Sync(event.Seen.Size)); err != nil {
		return nil, err
	}
	err = s.view(func(_ *kv.Tx, state *projections.State) error {
		change, err := s.foretell(state, event, logTime(state, event, time.Now()))
		if change.Repeats != nil {
			repeat = receiptFor(state, change)
		}
		return err
	})
	return repeat, err
}

func (s *Service) inspect(c *call, p *proposal, request wire.AppendRequest, storers *access.Pool) {
	repeat, err := s.preview(p.event)
	if fault.Is(err, fault.Unavailable) { // the upload stays for the next try
		p.answer(nil, err)
		return
	}
	staged := s.uploads.take(request.Upload, s.config.Scratch)
	var files []blob.File
	if err == nil && (repeat == nil || staged != nil || len(request.Files) > 0) {
		if files, err = received(p.event, request, staged); err == nil && repeat == nil {
			p.copies, err = s.checkFiles(p.event, files)
		} else if err == nil {
			err = s.mendWith(files)
		}
	}
	if err != nil || repeat != nil {
		staged.remove()
		p.answer(repeat, err)
		return
	}
	storers.Go(c.who, func() {
		defer c.survive()
		err := s.keep(p, files)
		if staged.remove(); err == nil {
			s.propose(p)
			return
		}
		p.dropStaged()
		p.answer(nil, err)
	})
}

// received returns the files that came with an event, if they are the ones that it describes.
func received(event *events.Event, request wire.AppendRequest, staged *upload) ([]blob.File, error) {
	subjects := event.Files()
	if request.Upload == "" && len(request.Files) != len(subjects) {
		return nil, fault.Refused.Errorf("the event names %d files, and %d came with it", len(subjects), len(request.Files)).
			Hintf("send every file with its event")
	}
	files := make([]blob.File, len(subjects))
	for i, subject := range subjects {
		files[i] = blob.File{Name: subject.Name, Role: subject.Annotations.Role}
		var err error
		if request.Upload == "" {
			files[i].Blob = blob.FromBytes(request.Files[i])
		} else if files[i].Blob, err = staged.file(i); err != nil {
			return nil, err
		}
		if err := files[i].Check(subject, fault.Refused); err != nil && staged != nil && staged.resumed {
			return nil, wire.ErrUploadGone // what a crash left may be anything
		} else if err != nil {
			return nil, err
		}
	}
	return files, nil
}
