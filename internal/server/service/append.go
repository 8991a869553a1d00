package service

import (
	"slices"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/server/access"
	"example.com/fpm/internal/server/copies"
	"example.com/fpm/internal/server/guarded"
	"example.com/fpm/internal/server/sequencer"
	"example.com/fpm/internal/server/storage"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/privacy"
	"example.com/fpm/projections"
	"example.com/fpm/signing"
	"example.com/fpm/store/blob"
)

// stages are what an event goes through before the sequencer. Storing waits on the disk, so it holds up no inspector.
type stages struct {
	checks              chan<- func()
	inspectors, storers *access.Pool
}

// startCheckers starts the workers that verify signatures, in the order of arrival.
func (s *Service) startCheckers(count int) chan<- func() {
	queue := make(chan func(), sequencer.MaxTurns)
	for range count {
		s.workers.Go(func() {
			for {
				select {
				case work := <-queue:
					work()
				case <-s.workers.Context().Done():
					return
				}
			}
		})
	}
	return queue
}

// receive gives a request its turn, and has its signature checked meanwhile.
func (s *Service) receive(c *call, stages stages) {
	turn := s.sequencer.TakeTurn()
	if turn == nil {
		c.refuse(wire.ErrBusy)
		return
	}
	check := func() {
		defer close(turn)
		defer c.survive()
		turn <- s.open(c, stages)
	}
	select {
	case stages.checks <- check:
	case <-s.workers.Context().Done():
	}
}

// open returns the proposal in a request if that is ready for the ledger. An event with files to read goes to the
// inspectors and takes a later turn, so that a large table never holds up a withdrawal.
func (s *Service) open(c *call, stages stages) *sequencer.Proposal {
	request, err := wire.Append.Decode(c.Msg)
	c.Data = nil // the request has its own copy, and may wait for long
	if err != nil {
		c.refuse(err)
		return nil
	}
	event, err := s.openBundle(request.Bundle)
	if err != nil {
		c.refuse(err)
		return nil
	}
	if err := privacy.CheckEvent(event); err != nil {
		c.refuse(err)
		return nil
	}

	p := &sequencer.Proposal{
		Event:  event,
		Bundle: request.Bundle,
		Since:  request.Since,
		Answer: func(receipt *wire.Receipt, err error) { answer(c, wire.Append, receipt, err) },
	}
	switch {
	case copies.BansMeasurements(event):
		c.runIn(stages.storers, func() { s.screenBan(p) })
	case needsFiles(event):
		c.runIn(stages.inspectors, func() { s.takeFiles(c, p, request, stages.storers) })
	default:
		return p
	}
	return nil
}

// openBundle verifies a bundle's signature.
func (s *Service) openBundle(bundle []byte) (*events.Event, error) {
	return signing.Roots(s.queries.TrustedRoot).Open(bundle)
}

// dryRun asks the ledger before any file is looked at or stored. It returns a receipt if the event is a repeat.
func (s *Service) dryRun(event *events.Event) (repeat *wire.Receipt, _ error) {
	if err := s.workers.Stopped(); err != nil {
		return nil, err
	}
	if err := s.Sync(event.Seen.Size); err != nil {
		return nil, err
	}
	return s.sequencer.DryRun(event)
}

// takeFiles inspects an event's files, and passes them on to be stored.
func (s *Service) takeFiles(c *call, p *sequencer.Proposal, request wire.AppendRequest, storers *access.Pool) {
	repeat, err := s.dryRun(p.Event)
	if fault.Is(err, fault.Unavailable) { // the upload stays for the next try
		p.Answer(nil, err)
		return
	}
	upload := s.storage.Uploads.Take(request.Upload)
	finish := func(err error) {
		upload.Remove()
		p.Answer(repeat, err)
	}
	isBareRepeat := repeat != nil && upload == nil && len(request.Files) == 0
	if err != nil || isBareRepeat {
		finish(err)
		return
	}
	files, err := received(p.Event, request, upload)
	if err != nil {
		finish(err)
		return
	}
	if repeat != nil {
		finish(s.storage.MendWith(files))
		return
	}
	p.Guard, err = s.inspect(p.Event, files)
	if err != nil {
		finish(err)
		return
	}
	c.runIn(storers, func() { s.storeAndPropose(p, files, upload) })
}

func (s *Service) storeAndPropose(p *sequencer.Proposal, files []blob.File, upload *storage.Upload) {
	kept, err := s.storage.Keep(files)
	upload.Remove()
	if err != nil {
		p.Answer(nil, err)
		return
	}
	p.Placed, p.Staged = kept.Placed, kept.Staged
	answer := p.Answer
	p.Answer = func(receipt *wire.Receipt, err error) {
		kept.Release()
		answer(receipt, err)
	}
	s.sequencer.Propose(p)
}

// received returns the files that came with an event, if they are the ones that it describes.
func received(event *events.Event, request wire.AppendRequest, upload *storage.Upload) ([]blob.File, error) {
	subjects := event.Files()
	content := upload.File
	if request.Upload == "" {
		if len(request.Files) != len(subjects) {
			return nil, fault.Refused.
				Errorf("the event names %d files, and %d came with it", len(subjects), len(request.Files)).
				Hintf("send every file with its event")
		}
		content = func(i int) (*blob.Blob, error) { return blob.FromBytes(request.Files[i]), nil }
	}
	files := make([]blob.File, len(subjects))
	for i, subject := range subjects {
		bytes, err := content(i)
		if err != nil {
			return nil, err
		}
		files[i] = blob.File{Blob: bytes, Name: subject.Name, Role: subject.Annotations.Role}
		err = files[i].Check(subject, fault.Refused)
		if err != nil && upload.WasResumed() {
			return nil, wire.ErrUploadGone // what a crash left may be anything
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// beginUpload takes files only for an event that the ledger would accept, or to repair those of one that it has.
func (s *Service) beginUpload(bundle []byte) (*wire.Upload, error) {
	event, err := s.openBundle(bundle)
	if err != nil {
		return nil, err
	}
	repeat, err := s.dryRun(event)
	if err != nil {
		return nil, err
	}
	if repeat != nil && !slices.ContainsFunc(event.Files(), s.storage.WantsAgain) {
		return &wire.Upload{}, nil
	}
	if err := storage.CheckUploadSizes(event); err != nil {
		return nil, err
	}
	member := event.Signer.Member
	stored, err := guarded.Get(s.projections, func(state *projections.State) int64 { return state.Stored(member) })
	if err != nil {
		return nil, err
	}
	mayStore := func(pending int64) error { return s.config.Gate.MayStore(member, stored, pending) }
	return s.storage.Uploads.Begin(event, mayStore)
}
