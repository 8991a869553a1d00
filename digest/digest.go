// Package digest is the 256-bit hash value that names events, objects and archives.
package digest

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// Digest is a SHA-256 or BLAKE3 value. Its text form is lower-case hex.
type Digest [32]byte

// Of returns the SHA-256 of data.
func Of(data []byte) Digest { return sha256.Sum256(data) }

// Parse reads 64 hex digits.
func Parse(text string) (Digest, error) {
	var d Digest
	err := d.UnmarshalText([]byte(text))
	return d, err
}

func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// Short is a prefix that is long enough to use as a REF in any realistic archive.
func (d Digest) Short() string { return hex.EncodeToString(d[:6]) }

// IsZero reports whether the digest is unset.
func (d Digest) IsZero() bool { return d == Digest{} }

// Compare orders digests as their text sorts.
func Compare(a, b Digest) int { return bytes.Compare(a[:], b[:]) }

// AppendText implements encoding.TextAppender.
func (d Digest) AppendText(b []byte) ([]byte, error) { return hex.AppendEncode(b, d[:]), nil }

// MarshalText implements encoding.TextMarshaler.
func (d Digest) MarshalText() ([]byte, error) { return d.AppendText(nil) }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Digest) UnmarshalText(text []byte) error {
	if len(text) == 2*len(d) {
		if _, err := hex.Decode(d[:], text); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%.80q is not a digest of 64 hex digits", text)
}
