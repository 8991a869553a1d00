// Package events defines the statements that members sign, their one encoding and their ids.
//
// An event is an in-toto v1 statement in RFC 8785 form. Struct fields in this package are declared in the order
// of their JSON names, so that plain marshalling gives that form. docs/format.md is the specification.
package events

import (
	"bytes"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/fpm/digest"
)

const statementType = "https://in-toto.io/Statement/v1"

// Limits of one event.
const (
	MaxSize     = 512 << 10
	MaxSubjects = 1024 // the most that Sigstore verifiers take
	MaxReason   = 2000
	MaxName     = 100
	MaxPolicy   = 256 << 10
)

// Lifetime is how long a signed event stays good: enough for the largest upload, and for clocks that differ.
const Lifetime = 6 * time.Hour

// Event is a statement. Its ID is set by Encode, Decode and Parse.
type Event struct {
	ID            digest.Digest `json:"-"`
	Type          string        `json:"_type"`
	Predicate     `json:"predicate"`
	PredicateType string    `json:"predicateType"`
	Subjects      []Subject `json:"subject"`
}

// Seen is the checkpoint that the signer last saw. It ties the event to one history of the log.
type Seen struct {
	Root digest.Digest `json:"root"`
	Size int64         `json:"size"`
}

// Encode checks the event, returns the bytes to sign and sets the id.
func (e *Event) Encode() ([]byte, error) {
	e.Type, e.PredicateType = statementType, e.Kind().PredicateType()
	if err := e.validate(); err != nil {
		return nil, err
	}
	statement, err := json.Marshal(e, json.Deterministic(true))
	if err != nil {
		return nil, malformed("%v", err)
	}
	if len(statement) > MaxSize {
		return nil, malformed("it has %d bytes, and the limit is %d", len(statement), MaxSize)
	}
	e.ID = digest.Of(statement)
	return statement, nil
}

// Act is the same for two events that say the same thing, whoever signs them and whenever.
func (e *Event) Act() digest.Digest {
	act := *e
	act.Signer, act.Seen, act.Expires = Signer{}, Seen{}, 0
	text, _ := json.Marshal(&act, json.Deterministic(true))
	return digest.Of(text)
}

// Decode reads a statement that is known to have passed Parse, such as one under a signed checkpoint.
func Decode(statement []byte) (*Event, error) {
	if len(statement) > MaxSize {
		return nil, malformed("it has %d bytes, and the limit is %d", len(statement), MaxSize)
	}
	e := &Event{ID: digest.Of(statement)}
	// Looking for duplicates here is slow, and Parse finds them when it encodes the event again.
	err := json.Unmarshal(statement, e, json.RejectUnknownMembers(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		return nil, malformed("%v", err).Hintf("if a newer fpm wrote it, upgrade this one")
	}
	return e, e.validate()
}

// Parse reads a statement from outside and insists on the one encoding.
func Parse(statement []byte) (*Event, error) {
	e, err := Decode(statement)
	if err != nil {
		return nil, err
	}
	again, err := json.Marshal(e, json.Deterministic(true))
	if err != nil || !bytes.Equal(again, statement) || (e.Submit != nil && !e.Submit.Facts.isCanonical()) {
		return nil, malformed("it is not in RFC 8785 form with unset fields left out")
	}
	return e, nil
}

func (e *Event) validate() error {
	kind, b := e.body()
	if b == nil {
		return malformed("the predicate needs exactly one body")
	}
	if e.Type != statementType || e.PredicateType != kind.PredicateType() {
		return malformed("type %.80q with predicate type %.80q does not fit a %s event", e.Type, e.PredicateType, kind)
	}
	if len(e.Subjects) == 0 || len(e.Subjects) > MaxSubjects {
		return malformed("it has %d subjects; 1 to %d are allowed", len(e.Subjects), MaxSubjects)
	}
	if err := e.validateContext(); err != nil {
		return err
	}
	if err := e.Signer.validate(); err != nil {
		return err
	}
	if err := checkSubjects(e.Subjects); err != nil {
		return err
	}
	return b.validate(e.Subjects)
}

// validateContext checks the fields that tie an event to one archive, one history and one time.
func (e *Event) validateContext() error {
	if e.Genesis != nil {
		if !e.Archive.IsZero() || e.Expires != 0 || e.Seen != (Seen{}) || e.Signer.IsKeyless() {
			return malformed("genesis names no archive, expiry or checkpoint, and is signed with a key")
		}
		return nil
	}
	hasCheckpoint := e.Seen.Size != 0
	needsCheckpoint := e.Login == nil
	if e.Archive.IsZero() || !isCount(e.Expires, e.Seen.Size) || hasCheckpoint != needsCheckpoint {
		return malformed("it needs an archive id, an expiry and the checkpoint that its signer saw")
	}
	return nil
}
