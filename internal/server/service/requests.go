package service

import (
	"context"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"example.com/fpm/fault"
	"example.com/fpm/internal/retry"
	"example.com/fpm/internal/server/access"
	"example.com/fpm/internal/server/queries"
	"example.com/fpm/internal/server/worker"
	"example.com/fpm/internal/wire"
)

// drainPause is how often a stop looks whether the last request has ended.
const drainPause = 5 * time.Millisecond

var errAbandoned = fault.Unavailable.Errorf("the client no longer waits for the answer").WithCode("abandoned").
	Hintf("send the request again")

// dispatcher takes requests from NATS, asks the gate about each, and counts it until it is answered.
type dispatcher struct {
	workers  *worker.Group
	gate     *access.Gate
	observer func(operation, who string, took time.Duration, err error) // may be nil
	sync     func(seen int64) error
	cores    queries.Cores

	subscription *nats.Subscription
	stopping     atomic.Bool
	inProgress   atomic.Int64
	cancellable  sync.Map // requestKey → *call
}

// route is who may ask for an operation, and what starts the work on it. serve must not wait.
type route struct {
	level access.Level
	serve func(*call)
}

// requestKey names a request that its client can cancel.
type requestKey struct{ connection, number string }

// subscribe answers or queues each request without waiting for anything, so that NATS never has to drop one.
func (d *dispatcher) subscribe(conn *nats.Conn, routes map[string]route) (err error) {
	d.subscription, err = conn.Subscribe(wire.Subjects, func(m *nats.Msg) { d.dispatch(routes, m) })
	if err != nil {
		return err
	}
	return conn.Flush()
}

func (d *dispatcher) drain(patience time.Duration) {
	d.stopping.Store(true)
	ctx, cancel := context.WithTimeout(d.workers.Context(), patience)
	defer cancel()
	retry.Policy{Pause: drainPause}.Until(ctx, func() bool { return d.inProgress.Load() == 0 })
}

func (d *dispatcher) close() {
	d.stopping.Store(true)
	if d.subscription != nil {
		_ = d.subscription.Unsubscribe()
	}
}

func (d *dispatcher) dispatch(routes map[string]route, m *nats.Msg) {
	operation, connection, honest := wire.Route(m)
	if operation == wire.Cancel {
		d.cancel(requestKey{connection: connection, number: string(m.Data)})
		return
	}
	session := d.gate.Session(connection)
	if !honest || session == nil {
		return
	}
	route, known := routes[operation]
	if !known {
		operation = "unknown" // so that no client can add labels to the metrics
	}
	c := &call{Msg: m, dispatcher: d, operation: operation, session: session, size: len(m.Data), start: time.Now()}
	d.inProgress.Add(1)
	if err := d.admit(c, route.level, known); err != nil {
		wire.Hello.Respond(m, nil, err)
		d.end(c, 0, err)
		return
	}
	route.serve(c)
}

// cancel ignores a request that has been answered.
func (d *dispatcher) cancel(key requestKey) {
	if found, isOpen := d.cancellable.Load(key); isOpen {
		found.(*call).cancelled.Store(true)
	}
}

// admit finds whom a request counts against, and counts it, unless it is refused.
func (d *dispatcher) admit(c *call, level access.Level, known bool) error {
	var refusal error
	c.who, refusal = d.gate.Allow(c.session, level)
	if err := wire.CheckProtocol(c.Msg); err != nil {
		return err
	}
	switch {
	case !known:
		return fault.Refused.Errorf("this server does not know the request").Hintf("upgrade the server's fpm")
	case d.stopping.Load():
		return worker.ErrStopping
	case refusal != nil:
		return refusal
	}
	return d.gate.Enter(c.who, c.size)
}

// end follows the answer to a request.
func (d *dispatcher) end(c *call, took time.Duration, err error) {
	if d.observer != nil {
		d.observer(c.operation, c.who, took, err)
	}
	d.inProgress.Add(-1)
}

// call is a request that the gate has let in. It is answered exactly once.
type call struct {
	*nats.Msg
	dispatcher *dispatcher
	operation  string
	session    *access.Session
	who        string
	size       int
	start      time.Time
	answered   atomic.Bool
	cancelled  atomic.Bool
	budget     *queries.Budget // set once its turn has come, unless it is an event
}

func answer[Request, Reply any](c *call, op wire.Operation[Request, Reply], reply *Reply, err error) {
	if c.answered.Swap(true) {
		return
	}
	c.dispatcher.gate.Leave(c.who, c.size)
	op.Respond(c.Msg, reply, err)
	c.dispatcher.end(c, time.Since(c.start), err)
}

// refuse can answer as any operation, since a failure has the same form for all.
func (c *call) refuse(err error) { answer(c, wire.Hello, nil, err) }

// survive keeps one request's panic from ending the server. It must be deferred.
func (c *call) survive() {
	cause := recover()
	if cause == nil {
		return
	}
	c.dispatcher.workers.Log.Error("a request failed",
		"operation", c.operation, "panic", cause, "stack", string(debug.Stack()))
	c.refuse(fault.Refused.Errorf("internal error: %v", cause).WithCode(worker.CodeInternal).
		Hintf("tell the archive's operator"))
}

// runIn queues work for a request in a pool.
func (c *call) runIn(pool *access.Pool, work func()) {
	pool.Go(c.who, func() {
		defer c.survive()
		work()
	})
}

// unwanted says why a read should not begin or go on.
func (c *call) unwanted() error {
	if c.dispatcher.stopping.Load() {
		return worker.ErrStopping
	}
	if c.cancelled.Load() || !c.session.IsOpen() {
		return errAbandoned
	}
	return nil
}

// mayBegin catches up with the other servers, and then asks the gate again: one of them may have revoked the caller.
func (c *call) mayBegin(level access.Level) error {
	if err := c.unwanted(); err != nil {
		return err
	}
	if err := c.dispatcher.sync(wire.Seen(c.Msg)); err != nil {
		return err
	}
	_, err := c.dispatcher.gate.Allow(c.session, level)
	return err
}

// router adds routes that are served by one pool.
type router struct {
	routes map[string]route
	pool   *access.Pool
}

// handle adds a route that needs nothing but its request.
func handle[Request, Reply any](
	r router, level access.Level, op wire.Operation[Request, Reply], serve func(Request) (*Reply, error),
) {
	handleCall(r, level, op, func(_ *call, request Request) (*Reply, error) { return serve(request) })
}

// handleRead adds a reader's route that may take long enough to need a budget.
func handleRead[Request, Reply any](
	r router, op wire.Operation[Request, Reply], serve func(*queries.Budget, Request) (*Reply, error),
) {
	handleCall(r, access.Readers, op, func(c *call, request Request) (*Reply, error) { return serve(c.budget, request) })
}

// handleCall adds a route that needs to know who asks.
func handleCall[Request, Reply any](
	r router, level access.Level, op wire.Operation[Request, Reply], serve func(*call, Request) (*Reply, error),
) {
	work := func(c *call) (*Reply, error) {
		c.budget = queries.NewBudget(c.dispatcher.cores, c.dispatcher.workers.Context().Done(), c.unwanted)
		request, err := op.Decode(c.Msg)
		if err != nil {
			return nil, err
		}
		if err := c.mayBegin(level); err != nil {
			return nil, err
		}
		return serve(c, request)
	}
	r.routes[string(op)] = route{level: level, serve: func(c *call) {
		key := requestKey{connection: c.session.ID, number: wire.RequestNumber(c.Msg)}
		c.dispatcher.cancellable.Store(key, c)
		c.runIn(r.pool, func() {
			defer c.dispatcher.cancellable.CompareAndDelete(key, c)
			reply, err := work(c)
			answer(c, op, reply, err)
		})
	}}
}
