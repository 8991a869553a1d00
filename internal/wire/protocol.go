package wire

import (
	"strconv"

	"github.com/nats-io/nats.go"

	"example.com/fpm/fault"
)

// Protocol is the version of the messages. Each request and each reply names it in a header, and one with no header is
// of version 1. It must rise with any change that a peer of the last release would misread.
const Protocol = 3

const protocolHeader = "Protocol"

// The refusals between a client and a server of different releases. Their form never changes, so that any release
// can show them.
var (
	ErrOldClient = fault.Refused.Errorf("this fpm is of an older release than the archive's server").
			WithCode("old-client").Hintf("upgrade fpm on this machine")
	ErrOldServer = fault.Refused.Errorf("the archive's server is of an older release than this fpm").
			WithCode("old-server").Hintf(`ask its operator to upgrade the fpm that runs "fpm serve", and to restart it`)
)

func newHeader() nats.Header { return nats.Header{protocolHeader: {strconv.Itoa(Protocol)}} }

func protocolOf(message *nats.Msg) int {
	version, err := strconv.Atoi(message.Header.Get(protocolHeader))
	if err != nil {
		return 1
	}
	return version
}

// CheckProtocol refuses a request from a client of another release.
func CheckProtocol(request *nats.Msg) error { return compareReleases(protocolOf(request), Protocol) }

func compareReleases(client, server int) error {
	switch {
	case client < server:
		return ErrOldClient
	case client > server:
		return ErrOldServer
	}
	return nil
}
