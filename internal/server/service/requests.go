package service

import (
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"example.com/fpm/fault"
	"example.com/fpm/internal/server/access"
	"example.com/fpm/internal/wire"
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
	cancelled atomic.Bool
	budget    *budget // set once its turn has come, unless it is an event
}

// answer takes any operation, since a failure has the same form for all.
func answer[Request, Reply any](c *call, op wire.Operation[Request, Reply], reply *Reply, err error) {
	if c.answered.Swap(true) {
		return
	}
	s := c.service
	s.config.Gate.Leave(c.who, c.size)
	op.Respond(c.Msg, reply, err)
	s.observe(c.operation, c.who, time.Since(c.start), err)
	s.inProgress.Add(-1)
}

func (c *call) refuse(err error) { answer(c, wire.Hello, nil, err) }

// codeInternal marks a refusal whose cause is a bug in fpm.
const codeInternal = "internal"

// survive keeps one request's panic from ending the server.
func (c *call) survive() {
	if cause := recover(); cause != nil {
		c.service.config.Log.Error("a request failed", "operation", c.operation, "panic", cause, "stack", string(debug.Stack()))
		c.refuse(fault.Refused.Errorf("internal error: %v", cause).WithCode(codeInternal).
			Hintf("tell the archive's operator"))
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
	// searches is the pool of the reads that may take long. However many there are, they leave the other pool free for
	// the small reads that a client makes before it writes.
	searches *access.Pool
}

// searching returns the router for reads that may take long.
func (r router) searching() router {
	r.pool = r.searches
	return r
}

func handle[Request, Reply any](r router, level access.Level, op wire.Operation[Request, Reply], serve func(Request) (*Reply, error)) {
	handleCall(r, level, op, func(_ *call, request Request) (*Reply, error) { return serve(request) })
}

func handleCall[Request, Reply any](r router, level access.Level, op wire.Operation[Request, Reply], serve func(*call, Request) (*Reply, error)) {
	r.routes[string(op)] = route{level, func(c *call) {
		key := requestKey{c.session.ID, wire.RequestNumber(c.Msg)}
		c.service.cancellable.Store(key, c)
		r.pool.Go(c.who, func() {
			defer c.survive()
			defer c.service.cancellable.CompareAndDelete(key, c)
			c.budget = newBudget(c)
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
	if err := c.unwanted(); err != nil {
		return err
	}
	if err := s.Sync(wire.Seen(c.Msg)); err != nil {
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
	routes := s.routes()
	s.subscription, err = s.config.Clients.Subscribe(wire.Subjects, func(m *nats.Msg) { s.dispatch(routes, m) })
	if err != nil {
		return err
	}
	return s.config.Clients.Flush()
}

func (s *Service) dispatch(routes map[string]route, m *nats.Msg) {
	operation, connection, honest := wire.Route(m)
	if operation == wire.Cancel {
		s.cancelRequest(requestKey{connection, string(m.Data)})
		return
	}
	session := s.config.Gate.Session(connection)
	if !honest || session == nil {
		return
	}
	route, known := routes[operation]
	if !known {
		operation = "unknown" // so that no client can add labels to the metrics
	}
	c := &call{Msg: m, service: s, operation: operation, session: session, size: len(m.Data), start: time.Now()}
	s.inProgress.Add(1)
	if err := s.admit(c, route.level, known); err != nil {
		wire.Hello.Respond(m, nil, err)
		s.observe(operation, c.who, 0, err)
		s.inProgress.Add(-1)
		return
	}
	route.serve(c)
}

// admit finds whom a request counts against, and counts it, unless it is refused.
func (s *Service) admit(c *call, level access.Level, known bool) error {
	var refusal error
	c.who, refusal = s.config.Gate.Allow(c.session, level)
	if err := wire.CheckProtocol(c.Msg); err != nil {
		return err
	}
	switch {
	case !known:
		return fault.Refused.Errorf("this server does not know the request").Hintf("upgrade the server's fpm")
	case s.stopping.Load():
		return errStopping
	case refusal != nil:
		return refusal
	}
	return s.config.Gate.Enter(c.who, c.size)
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
	r := router{
		pool: access.NewPool(8*cores, &s.workers), searches: access.NewPool(4*cores, &s.workers),
		routes: map[string]route{string(wire.Append): {access.Readers, func(c *call) { s.receive(c, stages) }}},
	}
	s.loginRoutes(r)
	s.catalogRoutes(r)
	s.copyRoutes(r)
	s.storageRoutes(r)
	s.governanceRoutes(r)
	s.refuseWrites(r)
	return r.routes
}
