package service

import (
	"cmp"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"example.com/fpm/internal/access"
	"example.com/fpm/internal/api"
	"example.com/fpm/internal/fault"
)

// call is a request that the gate has let in. It is answered exactly once.
type call struct {
	*nats.Msg
	service   *Service
	operation string
	session   *access.Session
	who       string
	size      int
	start     time.Time
	answered  atomic.Bool
}

// answer takes any operation, since a failure has the same form for all.
func answer[Request, Reply any](c *call, op api.Operation[Request, Reply], reply *Reply, err error) {
	if c.answered.Swap(true) {
		return
	}
	s := c.service
	s.config.Gate.Leave(c.who, c.size)
	op.Respond(c.Msg, reply, err)
	s.observe(c.operation, c.who, time.Since(c.start), err)
	s.inProgress.Add(-1)
}

func (c *call) refuse(err error) { answer(c, api.Hello, nil, err) }

// codeInternal marks a refusal whose cause is a bug in fpm.
const codeInternal = "internal"

// survive keeps one request's panic from ending the server.
func (c *call) survive() {
	if cause := recover(); cause != nil {
		c.service.config.Log.Error("a request failed", "operation", c.operation, "panic", cause, "stack", string(debug.Stack()))
		c.refuse(fault.Refused.Errorf("internal error: %v", cause).WithCode(codeInternal).Hintf("tell the archive's operator"))
	}
}

func (s *Service) observe(operation, who string, took time.Duration, err error) {
	if s.config.Observe != nil {
		s.config.Observe(operation, who, took, err)
	}
}

type route struct {
	level access.Level
	serve func(*call)
}

type router struct {
	routes map[string]route
	pool   *access.Pool
}

func handle[Request, Reply any](r router, level access.Level, op api.Operation[Request, Reply], serve func(Request) (*Reply, error)) {
	handleCall(r, level, op, func(_ *call, request Request) (*Reply, error) { return serve(request) })
}

func handleCall[Request, Reply any](r router, level access.Level, op api.Operation[Request, Reply], serve func(*call, Request) (*Reply, error)) {
	r.routes[string(op)] = route{level, func(c *call) {
		r.pool.Go(c.who, func() {
			defer c.survive()
			var reply *Reply
			request, err := op.Decode(c.Msg)
			if err == nil {
				err = c.service.ready(c, level)
			}
			if err == nil {
				reply, err = serve(c, request)
			}
			answer(c, op, reply, err)
		})
	}}
}

// ready catches up with the other servers, and then asks the gate again: one of them may have revoked the caller.
func (s *Service) ready(c *call, level access.Level) error {
	if err := cmp.Or(s.stopped(), s.Sync(api.Seen(c.Msg))); err != nil {
		return err
	}
	_, err := s.config.Gate.Allow(c.session, level)
	return err
}

var errStopping = fault.Unavailable.Errorf("the server is stopping").WithCode("stopping").
	Hintf("try again, or use another server")

func (s *Service) stopped() error {
	if s.ctx.Err() != nil {
		return errStopping
	}
	return nil
}

// subscribe answers or queues each request without waiting for anything, so that NATS never has to drop one.
func (s *Service) subscribe() (err error) {
	routes, gate := s.routes(), s.config.Gate
	s.subscription, err = s.config.Clients.Subscribe(api.Subjects, func(m *nats.Msg) {
		operation, connection, honest := api.Route(m)
		c := &call{Msg: m, service: s, operation: operation, session: gate.Session(connection), size: len(m.Data), start: time.Now()}
		if !honest || c.session == nil {
			return
		}
		s.inProgress.Add(1)
		route, known := routes[operation]
		var err error
		if c.who, err = gate.Allow(c.session, route.level); !known {
			operation, err = "unknown", fault.Refused.Errorf("this server does not know the request").Hintf("upgrade the server's fpm")
		} else if s.stopping.Load() {
			err = errStopping
		} else if err == nil {
			err = gate.Enter(c.who, c.size)
		}
		if err == nil {
			route.serve(c)
			return
		}
		api.Hello.Respond(m, nil, err)
		s.observe(operation, c.who, 0, err)
		s.inProgress.Add(-1)
	})
	if err != nil {
		return err
	}
	return s.config.Clients.Flush()
}

// checkers verify signatures on every core, in the order of arrival.
func (s *Service) checkers(workers int) chan<- func() {
	queue := make(chan func(), maxTurns)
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

func (s *Service) routes() map[string]route {
	cores := runtime.GOMAXPROCS(0)
	stages := stages{s.checkers(cores), access.NewPool(4*cores, &s.workers), access.NewPool(64, &s.workers)}
	r := router{pool: access.NewPool(8*cores, &s.workers), routes: map[string]route{
		string(api.Append): {access.Readers, func(c *call) { s.receive(c, stages) }},
	}}
	s.loginRoutes(r)
	s.catalogRoutes(r)
	s.copyRoutes(r)
	s.storageRoutes(r)
	s.governanceRoutes(r)
	s.refuseWrites(r)
	return r.routes
}
