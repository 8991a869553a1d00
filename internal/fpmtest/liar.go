package fpmtest

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/wire"
)

// Liar is a NATS server on loopback in front of a served archive. It passes each request on, and each reply back,
// until it is told to lie.
type Liar struct {
	// URL is where clients connect.
	URL string

	server  *server.Server
	clients *nats.Conn
	archive *wire.Link

	mu      sync.Mutex
	lies    map[string]func(*nats.Msg) // by operation
	garbles map[string]func([]byte) []byte
	calls   map[string]int
}

// Liar starts a Liar for an archive that is being served. The caller stops it.
func (a *Archive) Liar() *Liar {
	l := &Liar{archive: a.Link()}
	l.Reset()
	l.server = synthetic.Must(server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, NoLog: true, MaxPayload: wire.MaxMessage,
	}))
	l.server.Start()
	if !l.server.ReadyForConnections(time.Minute) {
		panic("the liar's NATS server did not start")
	}
	l.URL = l.server.ClientURL()
	l.clients = synthetic.Must(nats.Connect("", wire.InProcess(l.server)...))
	synthetic.Must(l.clients.Subscribe(wire.Subjects, func(request *nats.Msg) { go l.answer(request) }))
	synthetic.Must(l.clients.Subscribe(liesPrefix+"*", func(request *nats.Msg) { go l.tell(request) }))
	synthetic.Must(0, l.clients.Flush())
	return l
}

// Stop ends the server.
func (l *Liar) Stop() {
	l.clients.Close()
	l.archive.Close()
	l.server.Shutdown()
	l.server.WaitForShutdown()
}

// Reset ends every lie, and counts calls afresh.
func (l *Liar) Reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lies, l.garbles, l.calls = map[string]func(*nats.Msg){}, map[string]func([]byte) []byte{}, map[string]int{}
}

// Calls counts the requests for an operation.
func (l *Liar) Calls(operation string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.calls[operation]
}

func (l *Liar) answer(request *nats.Msg) {
	operation, _, _ := wire.Route(request)
	l.mu.Lock()
	l.calls[operation]++
	subject, garble := wire.Subject(operation, l.archive.ID), l.garbles[operation]
	conn := l.archive.Conn
	if l.lies[operation] != nil {
		subject, conn = liesPrefix+operation, l.clients
	}
	l.mu.Unlock()
	// Once either end has gone, nobody waits for the reply.
	reply, err := conn.RequestMsg(&nats.Msg{Subject: subject, Header: request.Header, Data: request.Data}, time.Minute)
	if err != nil {
		return
	}
	if garble != nil {
		reply.Data = garble(reply.Data)
	}
	_ = request.RespondMsg(&nats.Msg{Header: reply.Header, Data: reply.Data})
}

// liesPrefix starts the subjects on which the liar asks itself, so that a made-up reply can be garbled like any other.
const liesPrefix = "lies."

func (l *Liar) tell(request *nats.Msg) {
	l.mu.Lock()
	lie := l.lies[strings.TrimPrefix(request.Subject, liesPrefix)]
	l.mu.Unlock()
	if lie != nil { // it may have been reset meanwhile
		lie(request)
	}
}

// Garble has alter rewrite the bytes of each reply to an operation.
func (l *Liar) Garble(operation string, alter func(reply []byte) []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.garbles[operation] = alter
}

// Answer has a function answer an operation. The archive hears of a request only if that function asks it.
func Answer[Request, Reply any](l *Liar, op wire.Operation[Request, Reply], answer func(Request) (*Reply, error)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lies[string(op)] = func(message *nats.Msg) {
		reply, err := answer(synthetic.Must(op.Decode(message)))
		op.Respond(message, reply, err)
	}
}

// Ask returns the archive's honest reply.
func Ask[Request, Reply any](l *Liar, op wire.Operation[Request, Reply], request Request) (*Reply, error) {
	return op.Once(context.Background(), l.archive, request)
}

// Alter has a function change each of the archive's replies to an operation.
func Alter[Request, Reply any](l *Liar, op wire.Operation[Request, Reply], alter func(*Reply)) {
	Answer(l, op, func(request Request) (*Reply, error) {
		reply, err := Ask(l, op, request)
		if err == nil {
			alter(reply)
		}
		return reply, err
	})
}

// Drop has the liar keep each event from the archive, and answer with this receipt.
func (l *Liar) Drop(receipt wire.Receipt) {
	Answer(l, wire.Append, func(wire.AppendRequest) (*wire.Receipt, error) { return &receipt, nil })
}
