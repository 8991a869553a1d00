package wire

import (
	"context"
	"strconv"
	"sync/atomic"

	"github.com/nats-io/nats.go"
)

// Cancel tells a server that nobody waits for a request any more. It carries the request's number, and has no reply.
// It is for a connection that stays open, such as that of the pages: closing one ends all of its requests.
const Cancel = "cancel"

const numberHeader = "Request"

var lastNumber atomic.Uint64

// RequestNumber is empty for a request that cannot be cancelled.
func RequestNumber(m *nats.Msg) string { return m.Header.Get(numberHeader) }

// request waits for a reply, and cancels the request if ctx ends first.
func (l *Link) request(ctx context.Context, request *nats.Msg) (*nats.Msg, error) {
	number := strconv.FormatUint(lastNumber.Add(1), 10)
	request.Header.Set(numberHeader, number)
	reply, err := l.RequestMsgWithContext(ctx, request)
	if err != nil && ctx.Err() != nil {
		_ = l.Publish(Subject(Cancel, l.ID), []byte(number)) // if this is lost, so is the connection
	}
	return reply, err
}
