package wire

import (
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"

	"example.com/fpm/digest"
)

// A connection's id is the hash of a secret that only it knows. NATS lets it use only the subjects with that id, so the
// service knows who asks, and nobody hears another's replies. No user's text is ever in a subject.

// Subjects is all that the service listens to.
const Subjects = subjectPrefix + "*.*"

const (
	subjectPrefix = "fpm.v1."
	seenHeader    = "Seen"
)

const connectionIDDigits = 32

// ConnectionID names the connection that presents a secret.
func ConnectionID(secret string) string {
	return digest.Of([]byte(secret)).String()[:connectionIDDigits]
}

// Subject is where a connection sends an operation.
func Subject(operation, connection string) string {
	return subjectPrefix + operation + "." + connection
}

// Inbox starts the subjects of a connection's replies.
func Inbox(connection string) string { return nats.InboxPrefix + connection }

// Route takes a request's subject apart. It is false for one that wants its reply sent to anyone else.
func Route(m *nats.Msg) (operation, connection string, ok bool) {
	operation, connection, _ = strings.Cut(m.Subject[len(subjectPrefix):], ".")
	return operation, connection, strings.HasPrefix(m.Reply, Inbox(connection)+".")
}

// Seen is the size at which a request's sender knows the log.
func Seen(m *nats.Msg) int64 {
	size, _ := strconv.ParseInt(m.Header.Get(seenHeader), 10, 64)
	return size
}
