package merkle

import (
	"errors"
	"strings"

	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"

	"example.com/fpm/fault"
)

// ParseWitnessKey reads a witness's verifier key, NAME+HASH+KEY.
func ParseWitnessKey(text string) (note.Verifier, error) {
	verifier, err := cosignature.NewVerifierForCosignatureV1(strings.TrimSpace(text))
	if err != nil {
		return nil, fault.Usage.Errorf("%.200q is not a witness's key: %v", text, err).Hintf("give the NAME+HASH+KEY line that the witness publishes")
	}
	return verifier, nil
}

// WitnessPolicy is the witnesses that a client insists on. The zero value insists on none.
type WitnessPolicy struct {
	Keys   []note.Verifier
	Quorum int
}

// Check counts the valid cosignatures of distinct witnesses on a checkpoint.
func (p WitnessPolicy) Check(checkpoint Checkpoint) error {
	signed := map[uint32]bool{}
	for _, key := range p.Keys {
		if _, err := note.Open(checkpoint.Note, note.VerifierList(key)); err == nil {
			signed[key.KeyHash()] = true
		}
	}
	if len(signed) < p.Quorum {
		return fault.Unavailable.Errorf("the checkpoint of %d events has %d of the %d cosignatures that this client requires", checkpoint.Size, len(signed), p.Quorum).
			Hintf("try again; if it lasts, a witness is down, is not set up for this archive, or has seen another history")
	}
	return nil
}

// IsWellFormed reports whether a checkpoint has nothing but signature lines after its text.
func IsWellFormed(checkpoint []byte) bool {
	_, err := note.Open(checkpoint, note.VerifierList())
	_, unverified := errors.AsType[*note.UnverifiedNoteError](err)
	return unverified
}
