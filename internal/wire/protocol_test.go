package wire

import (
	"errors"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"example.com/fpm/internal/fpmtest/synthetic"
)

// answeredBy returns a link whose requests go to a handler.
func answeredBy(t *testing.T, handler nats.MsgHandler) *Link {
	broker := synthetic.Must(server.NewServer(&server.Options{DontListen: true, NoSigs: true}))
	broker.Start()
	t.Cleanup(broker.Shutdown)
	if !broker.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	link := synthetic.Must(Connect("", InProcess(broker)...))
	t.Cleanup(link.Close)
	synthetic.Must(link.Subscribe(Subjects, handler))
	return link
}

func TestAClientSaysWhichSideToUpgrade(t *testing.T) {
	for header, want := range map[string]error{"": ErrOldServer, "2": ErrOldServer, "3": nil, "4": ErrOldClient} {
		link := answeredBy(t, func(request *nats.Msg) {
			reply := &nats.Msg{Data: synthetic.Must(cbor.Marshal(&outcome[HelloReply]{}))}
			if header != "" {
				reply.Header = nats.Header{protocolHeader: {header}}
			}
			_ = request.RespondMsg(reply)
		})
		if _, err := Hello.Once(t.Context(), link, HelloRequest{}); !errors.Is(err, want) {
			t.Errorf("a server with the header %q gives %v, want %v", header, err, want)
		}
	}
}

func TestAServerSaysWhichSideToUpgrade(t *testing.T) {
	link := answeredBy(t, func(request *nats.Msg) { Hello.Respond(request, &HelloReply{}, CheckProtocol(request)) })
	if _, err := Hello.Once(t.Context(), link, HelloRequest{}); err != nil {
		t.Errorf("its own release: %v", err)
	}
	// The first release sends no header, and knows nothing of codes.
	reply := synthetic.Must(link.Request(Subject(string(Hello), link.ID), nil, time.Minute))
	var answer struct {
		_     struct{} `cbor:",toarray"`
		Reply HelloReply
		Error struct{ Message, Hint string }
	}
	if err := cbor.Unmarshal(reply.Data, &answer); err != nil || answer.Error.Hint != ErrOldClient.Hint {
		t.Errorf("the first release reads %+v, %v", answer.Error, err)
	}
}
