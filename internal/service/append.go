package service

import (
	"io"
	"slices"

	"github.com/nats-io/nats.go"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/api"
	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/door"
	"example.com/fpm/internal/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/projections"
	"example.com/fpm/signing"
	"example.com/fpm/store"
)

// receive gives a request its turn, and has its signature checked meanwhile.
func (s *Service) receive(message *nats.Msg, checks, inspections chan<- func()) {
	t := make(turn, 1)
	select {
	case s.turns <- t:
	default:
		refuse(message, errBusy)
		return
	}
	select {
	case checks <- func() { defer close(t); defer s.survive(message); t <- s.open(message, inspections) }:
	case <-s.ctx.Done():
	}
}

// open returns the proposal in a request if that is ready for the ledger. An event with files to read goes to the
// inspectors and takes a later turn, so that a large table never holds up a withdrawal.
func (s *Service) open(message *nats.Msg, inspections chan<- func()) *proposal {
	p := &proposal{answer: func(receipt *api.Receipt, err error) { api.Append.Respond(message, receipt, err) }}
	request, err := api.Append.Decode(message)
	message.Data = nil
	if p.bundle = request.Bundle; err == nil {
		p.event, err = signing.Open(p.bundle)
	}
	switch {
	case err != nil:
		p.answer(nil, err)
	case !door.Concerns(p.event):
		return p
	default:
		select {
		case inspections <- func() { defer s.survive(message); s.inspect(p, request) }:
		default:
			p.answer(nil, errBusy)
		}
	}
	return nil
}

// preview asks the ledger before any file is looked at or stored. It returns a receipt if the event is a repeat.
func (s *Service) preview(event *events.Event) (repeat *api.Receipt, err error) {
	err = s.view(func(_ *kv.Tx, state *projections.State) error {
		change, err := state.Decide(event, logTime(state))
		if change.Repeats != nil {
			repeat = &api.Receipt{Index: *change.Repeats, Repeat: true}
		}
		return err
	})
	return repeat, err
}

func (s *Service) inspect(p *proposal, request api.AppendRequest) {
	staged := s.uploads.take(request.Upload)
	repeat, err := s.preview(p.event)
	if err == nil && repeat == nil {
		var files []blob.File
		if files, err = received(p.event, request, staged); err == nil {
			p.placed, err = s.admit(p.event, files)
		}
	}
	staged.remove()
	if err != nil || repeat != nil {
		p.answer(repeat, err)
		return
	}
	t := make(turn, 1)
	t <- p
	select {
	case s.turns <- t:
	case <-s.ctx.Done():
	}
}

// admit checks an event against its files, and stores those that the archive lacks.
func (s *Service) admit(event *events.Event, files []blob.File) (_ []store.Placement, err error) {
	if event.Submit == nil {
		err = door.Inspect(s.ctx, s, event, files)
	} else {
		err = s.inspectSubmit(event, files)
	}
	if err != nil {
		return nil, err
	}
	var missing []store.Object
	seen := map[digest.Digest]bool{}
	for _, file := range files {
		placement, held, err := s.locate(file.SHA256)
		if err != nil {
			return nil, err
		}
		if !seen[file.SHA256] && (!held || !s.store.IsIntact(s.ctx, placement)) {
			missing = append(missing, store.Object{Digest: file.SHA256, Size: file.Size, Open: func() (io.ReadCloser, error) { return file.Open() }})
		}
		seen[file.SHA256] = true
	}
	return s.store.PutObjects(s.ctx, missing)
}

// inspectSubmit also holds the lab to the warnings, which an audit under a later fpm could not do.
func (s *Service) inspectSubmit(event *events.Event, files []blob.File) error {
	report, err := door.InspectSubmit(s.ctx, s, event, files)
	if err == nil && !slices.Equal(event.Submit.Findings, report.Findings) {
		return fault.Refused.Errorf("the event does not state the warnings that its files give: %v", report.Findings).
			Hintf("submit with the same version of fpm as the archive runs")
	}
	return err
}

// received returns the files that came with an event, if they are the ones that it describes.
func received(event *events.Event, request api.AppendRequest, staged *upload) ([]blob.File, error) {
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
		if err := files[i].Check(subject, fault.Refused); err != nil {
			return nil, err
		}
	}
	return files, nil
}
