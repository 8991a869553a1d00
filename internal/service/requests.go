package service

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/nats-io/nats.go"

	"example.com/fpm/digest"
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
	checks, inspections, queries := s.pool(cores, maxAppends), s.pool(2*cores, maxInspections), s.pool(4*cores, maxQueries)
	routes := map[string]nats.MsgHandler{api.Append.Subject(): func(m *nats.Msg) { s.receive(m, checks, inspections) }}
	q := router{s, routes, queries}
	handle(q, api.Hello, s.hello)
	handle(q, api.BeginUpload, s.beginUpload)
	handle(q, api.UploadPiece, s.uploads.write)
	handle(q, api.Consistency, s.consistency)
	handle(q, api.Prove, s.prove)
	handle(q, api.FindEvents, s.findEvents)
	handle(q, api.Find, s.find)
	handle(q, api.List, s.list)
	handle(q, api.Sources, s.sources)
	handle(q, api.Members, s.members)
	handle(q, api.Policies, s.policies)
	handle(q, api.Specs, s.specs)
	handle(q, api.Systems, s.systems)
	handle(q, api.Sharers, s.sharing)
	handle(q, api.SizeAt, s.size)
	handle(q, api.Claims, s.claims)
	handle(q, api.Foresee, s.foresee)
	handle(q, api.Entries, func(r api.Range) (*[]store.Entry, error) {
		entries, err := s.readEntries(s.ctx, r)
		return &entries, err
	})
	handle(q, api.Read, s.piece)
	handle(q, api.Governance, s.governance)
	handle(q, api.TrustedRoot, func(root digest.Digest) (*[]byte, error) { return new(s.trustedRoot(root)), nil })
	handle(q, api.NextLogKey, s.nextLogKey)
	handle(q, api.Revocation, s.revocation)
	handle(q, api.Cosigned, s.cosigned)
	handle(q, api.Vouch, s.vouch)
	handle(q, api.Repair, s.Scrub)
	handle(q, api.Erase, func(api.None) (*api.None, error) { return &api.None{}, s.erase() })
	handle(q, api.Rebuild, func(api.None) (*api.None, error) { return &api.None{}, s.rebuildAfter(-1) })

	subscription, err := s.config.Clients.Subscribe(api.Subjects, func(m *nats.Msg) {
		if route := routes[m.Subject]; route != nil {
			route(m)
		} else {
			refuse(m, fault.Refused.Errorf("this server does not know the request").Hintf("upgrade the server's fpm"))
		}
	})
	if err != nil {
		return err
	}
	s.subscription = subscription
	s.workers.Go(s.expireUploads)
	return s.config.Clients.Flush()
}

// refuse answers any request with an error, which has the same form for every operation.
func refuse(m *nats.Msg, err error) { api.Hello.Respond(m, nil, err) }

type router struct {
	service *Service
	routes  map[string]nats.MsgHandler
	queue   chan<- func()
}

func handle[Request, Reply any](r router, op api.Operation[Request, Reply], answer func(Request) (*Reply, error)) {
	r.routes[op.Subject()] = func(m *nats.Msg) {
		work := func() {
			defer r.service.survive(m)
			var reply *Reply
			request, err := op.Decode(m)
			if err == nil {
				reply, err = answer(request)
			}
			op.Respond(m, reply, err)
		}
		select {
		case r.queue <- work:
		default:
			refuse(m, errBusy)
		}
	}
}

// survive keeps one request's panic from ending the server.
func (s *Service) survive(m *nats.Msg) {
	if cause := recover(); cause != nil {
		s.config.Log.Error("a request failed", "subject", m.Subject, "panic", cause, "stack", string(debug.Stack()))
		refuse(m, fmt.Errorf("internal error: %v", cause))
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
