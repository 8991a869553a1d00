package service

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/nats-io/nats.go"

	"example.com/fpm/internal/api"
	"example.com/fpm/internal/fault"
	"example.com/fpm/store"
)

// Queues, in requests. Past them a client is told to try again.
const (
	maxAppends     = 1 << 14
	maxInspections = 1024
	maxQueries     = 1 << 14
)

var errBusy = fault.Unavailable.Errorf("the archive is busy").Hintf("try again in a moment")

// subscribe starts a fixed number of workers for each kind of work, so that load queues instead of growing memory.
func (s *Service) subscribe() error {
	cores := runtime.GOMAXPROCS(0)
	appends, inspections, queries := s.pool(cores, maxAppends), s.pool(2*cores, maxInspections), s.pool(4*cores, maxQueries)
	routes := map[string]route{api.Append.Subject(): {appends, func(m *nats.Msg) { s.receive(m, inspections) }}}
	handle(routes, queries, api.Hello, s.hello)
	handle(routes, queries, api.BeginUpload, s.beginUpload)
	handle(routes, queries, api.UploadPiece, s.uploads.write)
	handle(routes, queries, api.Consistency, s.consistency)
	handle(routes, queries, api.Prove, s.prove)
	handle(routes, queries, api.FindEvents, s.findEvents)
	handle(routes, queries, api.Find, s.find)
	handle(routes, queries, api.List, s.list)
	handle(routes, queries, api.Sources, s.sources)
	handle(routes, queries, api.Members, s.members)
	handle(routes, queries, api.Entries, func(r api.Range) (*[]store.Entry, error) {
		entries, err := s.readEntries(s.ctx, r)
		return &entries, err
	})
	handle(routes, queries, api.Read, func(r api.ReadRequest) (*[]byte, error) {
		data, err := s.Piece(s.ctx, r.Object, r.Piece)
		return &data, err
	})
	handle(routes, queries, api.Rebuild, func(api.None) (*api.None, error) {
		if err := s.rebuildAfter(-1); err != nil {
			return nil, err
		}
		return &api.None{}, s.healing(s.db.Flush)
	})

	subscription, err := s.config.Clients.Subscribe(api.Subjects, func(m *nats.Msg) {
		r, known := routes[m.Subject]
		if !known {
			api.Hello.Respond(m, nil, fault.Refused.Errorf("this server does not know the request").Hintf("upgrade the server's fpm"))
			return
		}
		select {
		case r.queue <- func() { defer s.survive(m); r.answer(m) }:
		default:
			api.Hello.Respond(m, nil, errBusy) // an error has the same form for every operation
		}
	})
	if err != nil {
		return err
	}
	s.subscriptions = append(s.subscriptions, subscription)
	s.workers.Go(s.expireUploads)
	return s.config.Clients.Flush()
}

type route struct {
	queue  chan<- func()
	answer func(*nats.Msg)
}

func handle[Request, Reply any](routes map[string]route, queue chan<- func(), op api.Operation[Request, Reply], answer func(Request) (*Reply, error)) {
	routes[op.Subject()] = route{queue, func(m *nats.Msg) {
		var reply *Reply
		request, err := op.Decode(m)
		if err == nil {
			reply, err = answer(request)
		}
		op.Respond(m, reply, err)
	}}
}

// survive keeps one request's panic from ending the server.
func (s *Service) survive(m *nats.Msg) {
	if cause := recover(); cause != nil {
		s.config.Log.Error("a request failed", "subject", m.Subject, "panic", cause, "stack", string(debug.Stack()))
		api.Hello.Respond(m, nil, fmt.Errorf("internal error: %v", cause))
	}
}

func (s *Service) pool(workers, waiting int) chan<- func() {
	queue := make(chan func(), waiting)
	for range workers {
		s.workers.Go(func() {
			for {
				select {
				case work := <-queue:
					work()
				case <-s.ctx.Done():
					return
				}
			}
		})
	}
	return queue
}

func (s *Service) expireUploads() {
	for {
		select {
		case <-time.After(time.Minute):
			s.uploads.expire(uploadIdle)
		case <-s.ctx.Done():
			return
		}
	}
}
