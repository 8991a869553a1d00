// Package wire is the request and reply messages between fpm's client and server, as CBOR over NATS.
//
// A message's fields go by their names, so a peer skips one that it does not know. Renaming a field is a change of
// the protocol.
package wire

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/nats-io/nats.go"

	"example.com/fpm/fault"
)

// Sizes of messages, in bytes.
const (
	MaxMessage = 8 << 20
	MaxInline  = 4 << 20 // files that travel with their event
	PageSize   = 1 << 20 // a piece of a file, or a page of a listing
)

// patience bounds the wait for a reply that a live server lost. Checking the largest submission takes less.
const patience = 30 * time.Minute

// Operation is one kind of request, with its reply.
type Operation[Request, Reply any] string

// outcome is the envelope of every reply. It alone is an array, and must stay one, so that a client of any release can
// read the refusal that tells it to upgrade.
type outcome[Reply any] struct {
	_     struct{} `cbor:",toarray"`
	Reply Reply
	Error *fault.Error
}

// Messages may quote file names and other text that is not UTF-8.
var decoding, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode()

// Call sends a request and waits for its reply. Every request is safe to repeat, so it may go to several servers.
// A nil conn stands for a public tree, which answers nothing.
func (o Operation[Request, Reply]) Call(ctx context.Context, conn *Conn, request Request) (*Reply, error) {
	if conn == nil {
		return nil, fault.Usage.Errorf("a public tree cannot answer a %q request", string(o)).Hintf("use --archive")
	}
	data, err := cbor.Marshal(&request)
	if err != nil {
		return nil, err
	}
	var reply *Reply
	err = conn.persist(ctx, func(link *Link) error {
		var err error
		reply, err = o.send(ctx, link, data, conn.seen.Load())
		return err
	})
	return reply, err
}

// Once is Call on one link, with no second try.
func (o Operation[Request, Reply]) Once(ctx context.Context, link *Link, request Request) (*Reply, error) {
	data, err := cbor.Marshal(&request)
	if err != nil {
		return nil, err
	}
	return o.send(ctx, link, data, 0)
}

func (o Operation[_, Reply]) send(ctx context.Context, link *Link, data []byte, seen int64) (*Reply, error) {
	request := &nats.Msg{Subject: Subject(string(o), link.ID), Data: data, Header: newHeader()}
	if seen > 0 && string(o) != string(Append) { // an event says what its signer saw
		request.Header.Set(seenHeader, strconv.FormatInt(seen, 10))
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	message, err := link.request(ctx, request)
	if err != nil {
		return nil, fault.Unavailable.Errorf("the archive did not answer: %v", err).
			Hintf(`check that "fpm serve" is running, then try again; repeating a command is safe`)
	}
	if err := compareReleases(Protocol, protocolOf(message)); err != nil {
		return nil, err
	}
	var answer outcome[Reply]
	if err := decoding.Unmarshal(message.Data, &answer); err != nil || !answer.isWellFormed() {
		return nil, fault.Unavailable.Errorf("the reply to %q is not in fpm's form", string(o)).
			Hintf("check that --archive names an fpm server")
	}
	if answer.Error != nil {
		return nil, answer.Error
	}
	return &answer.Reply, nil
}

// Decode reads a request.
func (o Operation[Request, _]) Decode(message *nats.Msg) (request Request, err error) {
	if err := decoding.Unmarshal(message.Data, &request); err != nil {
		return request, fault.Refused.Errorf("the %q request is malformed: %v", string(o), err).
			Hintf("use the same version of fpm as the server")
	}
	return request, nil
}

// Respond answers a request with a reply or an error. If the client has gone, the answer is dropped.
func (o Operation[_, Reply]) Respond(message *nats.Msg, reply *Reply, err error) {
	answer := outcome[*Reply]{Reply: reply}
	if err != nil {
		answer = outcome[*Reply]{Error: fault.From(err, fault.Unavailable)}
	}
	data, _ := cbor.Marshal(&answer) // every reply type can be encoded
	err = message.RespondMsg(&nats.Msg{Data: data, Header: newHeader()})
	if errors.Is(err, nats.ErrMaxPayload) {
		o.Respond(message, nil, fault.Refused.Errorf("the reply has %d bytes, and the limit is %d", len(data), MaxMessage))
	}
}
