package merkle

import (
	"errors"
	"fmt"
	"strings"

	cosignature "github.com/transparency-dev/formats/note"
	"github.com/transparency-dev/formats/witness"
	"golang.org/x/mod/sumdb/note"

	"example.com/fpm/fault"
)

// ParseWitnessKey reads a witness's verifier key, NAME+HASH+KEY.
func ParseWitnessKey(text string) (note.Verifier, error) {
	verifier, err := cosignature.NewVerifierForCosignatureV1(strings.TrimSpace(text))
	if err != nil {
		return nil, fault.Usage.Errorf("%.200q is not a witness's key: %v", text, err).
			Hintf("give the NAME+HASH+KEY line that the witness publishes")
	}
	return verifier, nil
}

// WitnessPolicy is the witnesses that a client insists on. The zero value insists on none.
type WitnessPolicy struct {
	// Quorum of the Keys must cosign a checkpoint.
	Keys   []note.Verifier
	Quorum int

	// file is what a policy file requires besides.
	file witness.Group
}

const witnessHint = "try again; if it lasts, a witness is down, is not set up for this archive, or has seen another history"

// Check refuses a checkpoint that lacks the valid cosignatures that the policy requires.
func (p WitnessPolicy) Check(checkpoint Checkpoint) error {
	signed := map[uint32]bool{} // by key hash, so that a key that is given twice counts once
	for _, key := range p.Keys {
		if (witness.Witness{Key: key}).Satisfied(checkpoint.Note) {
			signed[key.KeyHash()] = true
		}
	}
	if len(signed) < p.Quorum {
		return fault.Unavailable.
			Errorf("the checkpoint of %d events has %d of the %d cosignatures that this client requires",
				checkpoint.Size, len(signed), p.Quorum).
			Hintf(witnessHint)
	}
	if !p.file.Satisfied(checkpoint.Note) {
		return fault.Unavailable.
			Errorf("the checkpoint of %d events lacks cosignatures that this client's witness policy requires", checkpoint.Size).
			Hintf(witnessHint)
	}
	return nil
}

// ParseWitnessPolicy reads a policy file in the format of Sigsum and Tessera:
//
//	witness a NAME+HASH+KEY [URL]
//	witness b NAME+HASH+KEY [URL]
//	group either any a b
//	quorum either
//
// Keys and Quorum may be set on the result. A checkpoint must then satisfy them as well as the file.
func ParseWitnessPolicy(text []byte) (WitnessPolicy, error) {
	group, err := parsePolicyFile(string(text))
	if err != nil {
		return WitnessPolicy{}, fault.Usage.Errorf("it is not a witness policy: %.300v", err).
			Hintf(`give lines such as "witness NAME KEY", "group NAME 2 MEMBER..." and one "quorum NAME"`)
	}
	return WitnessPolicy{file: group}, nil
}

// parsePolicyFile adds what a client needs to the library's parser, which is made for logs. That parser insists on
// addresses, and accepts mistakes that would ask for fewer witnesses than the file seems to.
func parsePolicyFile(text string) (witness.Group, error) {
	const neverAsked = "about:blank"
	var lines []string
	quorums := 0
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		switch {
		case len(fields) == 0:
		case fields[0] == "witness" && len(fields) == 3:
			fields = append(fields, neverAsked)
		case fields[0] == "group" && len(fields) == 3:
			return witness.Group{}, fmt.Errorf("the group %q has no members", fields[1])
		case fields[0] == "quorum":
			quorums++
		}
		lines = append(lines, strings.Join(fields, " "))
	}
	if quorums > 1 {
		return witness.Group{}, errors.New("it has more than one quorum")
	}
	group, err := witness.ParsePolicy([]byte(strings.Join(lines, "\n")))
	if err != nil {
		return witness.Group{}, err
	}
	return group, checkGroup(group, map[uint32]bool{})
}

// checkGroup refuses a threshold of 0, and a key that would count twice. seen holds the key hashes met so far.
func checkGroup(group witness.Group, seen map[uint32]bool) error {
	if group.N == 0 && len(group.Components) > 0 {
		return errors.New("a group has the threshold 0")
	}
	for _, member := range group.Components {
		switch member := member.(type) {
		case witness.Group:
			if err := checkGroup(member, seen); err != nil {
				return err
			}
		case witness.Witness:
			if seen[member.Key.KeyHash()] {
				return fmt.Errorf("the key of %s would count twice", member.Key.Name())
			}
			seen[member.Key.KeyHash()] = true
		}
	}
	return nil
}

// IsWellFormed reports whether a checkpoint has nothing but signature lines after its text.
func IsWellFormed(checkpoint []byte) bool {
	_, err := note.Open(checkpoint, note.VerifierList())
	_, unverified := errors.AsType[*note.UnverifiedNoteError](err)
	return unverified
}
