package catalog

import (
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/fault"
)

// Ref is an event id or a table digest, or a prefix of one, in lower-case hex.
type Ref string

// ParseRef reads a REF as a user types or pastes it.
func ParseRef(text string) (Ref, error) {
	ref := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "sha256:")
	if len(ref) < 8 || len(ref) > 64 || strings.Trim(ref, "0123456789abcdef") != "" {
		return "", fault.Usage.Errorf("%.80q is not a REF", text).
			Hintf(`give an event id or a table digest, or at least its first 8 hex digits; "fpm list" shows them`)
	}
	return Ref(ref), nil
}

// Matches reports whether the REF is the digest or a prefix of it.
func (r Ref) Matches(d digest.Digest) bool { return strings.HasPrefix(d.String(), string(r)) }

// Intent decides which of several claims on one table its digest stands for.
type Intent int

// The intents.
const (
	// ToRead prefers the reviewed claim, since that is the table's standing.
	ToRead Intent = iota
	// ToChange never chooses between live claims.
	ToChange
	// ToReinstate never chooses between ended claims.
	ToReinstate
)

// NoMatch is the refusal for a REF that names no submission.
func NoMatch(ref Ref) error {
	return fault.Refused.Errorf("no submission in the archive matches %s", ref).Hintf(`"fpm list" shows what it has`)
}
