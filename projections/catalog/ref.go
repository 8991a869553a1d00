package catalog

import (
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/fault"
)

// Ref is an event id or a table digest, or a prefix of one, in lower-case hex.
type Ref string

// The length of a Ref, in hex digits.
const (
	minRefLength = 8
	maxRefLength = 2 * len(digest.Digest{})
)

// ParseRef reads a REF as a user types or pastes it.
func ParseRef(text string) (Ref, error) {
	ref := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "sha256:")
	isHex := strings.Trim(ref, "0123456789abcdef") == ""
	if !isHex || len(ref) < minRefLength || len(ref) > maxRefLength {
		return "", fault.Usage.Errorf("%.80q is not a REF", text).
			Hintf(`give an event id or a table digest, or at least its first 8 hex digits; "fpm list" shows them`)
	}
	return Ref(ref), nil
}

// Matches reports whether the REF is the digest or a prefix of it.
func (r Ref) Matches(d digest.Digest) bool { return strings.HasPrefix(d.String(), string(r)) }

// NoMatch is the refusal for a REF that names no submission.
func NoMatch(ref Ref) error {
	return fault.Refused.Errorf("no submission in the archive matches %s", ref).Hintf(`"fpm list" shows what it has`)
}
