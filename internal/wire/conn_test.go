package wire

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/nats-io/nats.go"

	"example.com/fpm/digest"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest/synthetic"
)

// failingWith returns a link whose server fails with each of the errors in turn, and then answers.
func failingWith(t *testing.T, failures ...error) (*Link, *atomic.Int64) {
	var requests atomic.Int64
	link := answeredBy(t, func(request *nats.Msg) {
		var err error
		if n := int(requests.Add(1)); n <= len(failures) {
			err = failures[n-1]
		}
		Hello.Respond(request, &HelloReply{Rules: 2, Time: Seen(request)}, err)
	})
	return link, &requests
}

func TestOnlyAFailureThatMayPassIsTriedAgain(t *testing.T) {
	down := fault.Unavailable.Errorf("synthetic").WithCode("down")
	refused := fault.Refused.Errorf("synthetic").WithCode("refused")
	for name, c := range map[string]struct {
		failures []error
		want     error
		requests int64
	}{
		"busy":                     {failures: []error{ErrBusy, ErrBusy}, requests: 3},
		"refused":                  {failures: []error{refused}, want: refused, requests: 1},
		"down, with no other link": {failures: []error{down}, want: down, requests: 1},
		"no way to log in":         {failures: []error{ErrLogin}, want: ErrLogin, requests: 1},
	} {
		link, requests := failingWith(t, c.failures...)
		_, err := Hello.Call(t.Context(), Direct(link), HelloRequest{})
		if !errors.Is(err, c.want) || requests.Load() != c.requests {
			t.Errorf("%s: %v after %d requests, want %v after %d", name, err, requests.Load(), c.want, c.requests)
		}
	}
}

func TestARequestMovesOnToTheNextServer(t *testing.T) {
	lagging, _ := failingWith(t, fault.Unavailable.Errorf("synthetic"))
	sound, _ := failingWith(t)
	conn := &Conn{Dials: []func() (*Link, error){
		func() (*Link, error) { return nil, fault.Unavailable.Errorf("synthetic") },
		func() (*Link, error) { return lagging, nil },
		func() (*Link, error) { return sound, nil },
	}}
	conn.Saw(12)
	reply, err := Hello.Call(t.Context(), conn, HelloRequest{})
	if err != nil || reply.Time != 12 || !lagging.IsClosed() {
		t.Fatalf("got %+v, %v; want the third server to be told of 12 events", reply, err)
	}
	conn.Close()
	if _, err := Hello.Call(t.Context(), conn, HelloRequest{}); err == nil {
		t.Error("a closed connection answers")
	}
}

func TestRetriesEndWithTheirContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	link, _ := failingWith(t)
	tries := 0
	err := Direct(link).persist(ctx, func(*Link) error {
		tries++
		cancel()
		return ErrBusy
	})
	if !errors.Is(err, ErrBusy) || tries != 1 {
		t.Errorf("got %v after %d tries, want it busy after 1", err, tries)
	}
}

func TestALinkLogsInOnce(t *testing.T) {
	link, _ := failingWith(t, ErrLogin, ErrLogin, ErrLogin)
	conn := Direct(link)
	logins := 0
	conn.Login = func(context.Context, *Link) error {
		logins++
		return nil
	}
	if _, err := Hello.Call(t.Context(), conn, HelloRequest{}); !errors.Is(err, ErrLogin) {
		t.Errorf("a server that asks again after the login gave %v", err)
	}
	if _, err := Hello.Call(t.Context(), conn, HelloRequest{}); err != nil || logins != 1 {
		t.Errorf("got %v after %d logins, want an answer after 1", err, logins)
	}
}

func TestAMessageMayGainAField(t *testing.T) {
	later := synthetic.Must(cbor.Marshal(map[string]any{"Bundle": []byte("synthetic"), "Since": 3, "Later": true}))
	request, err := Append.Decode(&nats.Msg{Data: later})
	if err != nil || string(request.Bundle) != "synthetic" || request.Since != 3 {
		t.Errorf("got %+v, %v", request, err)
	}
	if _, err := Append.Decode(&nats.Msg{Data: []byte("synthetic")}); !fault.Is(err, fault.Refused) {
		t.Errorf("text gave %v, want a refusal", err)
	}
}

func TestAReplyMustGoToItsSender(t *testing.T) {
	id := ConnectionID("synthetic")
	for reply, want := range map[string]bool{Inbox(id) + ".1": true, Inbox(id) + "0.1": false, "": false} {
		operation, connection, ok := Route(&nats.Msg{Subject: Subject("list", id), Reply: reply})
		if operation != "list" || connection != id || ok != want {
			t.Errorf("with the reply %q: %s, %s, %v", reply, operation, connection, ok)
		}
	}
}

func TestAddressesAreNormalisedOrRefused(t *testing.T) {
	servers := synthetic.Must(ParseServers("nats://One.Invalid, tls://[::1]:5"))
	if len(servers) != 2 || servers[0].Host != "one.invalid:4222" || servers[1].Host != "[::1]:5" {
		t.Errorf("got %v", servers)
	}
	for _, text := range []string{"", "https://one.invalid", "nats://", "nats://one.invalid,folder"} {
		if _, err := ParseServers(text); !fault.Is(err, fault.Usage) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestOnlyLoopbackMayGoWithoutTLS(t *testing.T) {
	for text, want := range map[string]bool{
		"nats://localhost,nats://127.0.0.1":   false,
		"nats://localhost,nats://one.invalid": true,
	} {
		var options nats.Options
		apply := synthetic.Must(Security("", synthetic.Must(ParseServers(text))...))
		if err := apply(&options); err != nil || options.Secure != want {
			t.Errorf("%s: TLS is %v, %v; want %v", text, options.Secure, err, want)
		}
	}
	if _, err := Security("not a certificate"); !fault.Is(err, fault.Refused) {
		t.Errorf("an authority that is not PEM gave %v", err)
	}
}

func TestARefusalNamesEachCopy(t *testing.T) {
	if err := new(CopiesReply).Err(); err != nil {
		t.Errorf("no copies gave %v", err)
	}
	id := digest.Of([]byte("synthetic"))
	err := (&CopiesReply{Copies: []Copy{{ID: id, Of: id}}, More: 2}).Err()
	if !errors.Is(err, ErrCopies) || !strings.Contains(err.Error(), id.String()) || !strings.HasSuffix(err.Error(), "and 2 more") {
		t.Errorf("got %v", err)
	}
}
