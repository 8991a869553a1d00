// Package privacy finds what must not be published: credentials, private keys, and the names of hosts, people and cards.
//
// It goes by the form of a value, and by the name that the value stands under: a field, a flag, a variable or a header.
// A Scanner says where these are, and a Cleaner takes them out. Both use one search, so what is cleaned passes.
package privacy

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
)

// Kind is a kind of private data.
type Kind int

// The kinds of private data.
const (
	Credential Kind = iota
	PrivateKey
	Host
	HomePath
	Email
	CardUUID
	kindCount
)

var kindWords = [kindCount]struct{ name, inMessage string }{
	Credential: {name: "credential", inMessage: "a credential"},
	PrivateKey: {name: "private-key", inMessage: "a private key"},
	Host:       {name: "host", inMessage: "a host name"},
	HomePath:   {name: "home-path", inMessage: "a home path"},
	Email:      {name: "email", inMessage: "an e-mail address"},
	CardUUID:   {name: "card-uuid", inMessage: "a card's UUID"},
}

// IsSecret reports whether data of this kind gives access to something. The other kinds only identify.
func (k Kind) IsSecret() bool { return k == Credential || k == PrivateKey }

// String is for a message: "it holds a credential".
func (k Kind) String() string {
	return kindWords[k].inMessage
}

// Name is what a user calls the kind.
func (k Kind) Name() string {
	return kindWords[k].name
}

// Leak is a place that holds private data. It never has the data itself.
type Leak struct {
	Kind  Kind
	Field string // in a JSON value or a table
	Line  int    // in other text, counted from 1
}

// Place is for a message. It is empty for binary data.
func (l Leak) Place() string {
	if l.Line > 0 {
		return fmt.Sprint("line ", l.Line)
	}
	return l.Field
}

// maxLeaks is how many places a Scanner notes for each kind, so that many of one kind cannot hide another.
const maxLeaks = 20

// Scanner gathers the leaks of one file. Its zero value is ready to use.
type Scanner struct {
	// InRun says that the file belongs to a benchmark run. There a URL is that of the server under test, unless its
	// site is a well-known one. Elsewhere a URL with a public name and no port is taken for a link.
	InRun bool
	Leaks []Leak

	counts  [kindCount]int
	columns columns // of the text at hand
}

func (s *Scanner) isFull(kind Kind) bool { return s.counts[kind] == maxLeaks }

func (s *Scanner) note(leak Leak) {
	if !s.isFull(leak.Kind) && !slices.Contains(s.Leaks, leak) {
		s.Leaks = append(s.Leaks, leak)
		s.counts[leak.Kind]++
	}
}

// Value looks through a value of a document.Object, and changes nothing in it.
func (s *Scanner) Value(value any) {
	w := walker{inRun: s.InRun}
	w.edit = func(text string, found []span) string {
		for _, one := range found {
			if !s.isFull(one.kind) {
				s.note(Leak{Kind: one.kind, Field: fieldName(w.path...)})
			}
		}
		return text
	}
	w.walk(value, plain)
}

// Field looks through a text that stands under a name, such as a cell of a column.
func (s *Scanner) Field(name, text string) {
	for _, one := range search(text, roleOf(name), s.InRun) {
		if !s.isFull(one.kind) {
			s.note(Leak{Kind: one.kind, Field: fieldName(name)})
		}
	}
}

// IsTelling reports whether a name can make a value private that is not so by its form.
func IsTelling(name string) bool {
	of := roleOf(name)
	return of != plain && of != version
}

// Note looks through a key and its value in a file's metadata. The value may be JSON, or binary data in base64.
func (s *Scanner) Note(place, key, value string) {
	inner := Scanner{InRun: s.InRun}
	inner.Field("", key)
	if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && len(value) > maxFieldName {
		inner.binary(decoded)
	} else {
		inner.Field(key, value)
	}
	for _, leak := range inner.Leaks {
		s.note(Leak{Kind: leak.Kind, Field: fieldName(place, key)})
	}
}

// maxFieldName keeps a message short, whatever a file has for keys.
const maxFieldName = 200

// fieldName names a place for a message. A key can itself be private.
func fieldName(path ...string) string {
	parts := make([]string, len(path))
	for i, key := range path {
		parts[i] = Hide(key)
	}
	name := strings.Join(parts, ".")
	return strings.ToValidUTF8(name[:min(len(name), maxFieldName)], "")
}

// Hide returns a name without anything private, for a message.
func Hide(name string) string {
	return replace(name, search(name, network, true), func(span) string { return Removed })
}

// Mask returns a message without the credentials and private keys that it quotes.
func Mask(message string) string {
	secrets := slices.DeleteFunc(search(message, plain, false), func(one span) bool { return !one.kind.IsSecret() })
	return replace(message, secrets, func(span) string { return Removed })
}
