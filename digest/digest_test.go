package digest_test

import (
	"strings"
	"testing"

	"example.com/fpm/digest"
)

// The SHA-256 of "abc", from FIPS 180.
const abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"

func TestTheTextOfADigest(t *testing.T) {
	sum := digest.Of([]byte("abc"))
	text, err := sum.MarshalText()
	if err != nil || string(text) != abc || sum.String() != abc || sum.Short() != abc[:12] {
		t.Errorf("it is written as %s, %s and %s (%v)", text, sum, sum.Short(), err)
	}
	if parsed, err := digest.Parse(abc); err != nil || parsed != sum {
		t.Errorf("it is read as %s (%v)", parsed, err)
	}
	for _, bad := range []string{"", abc[:62], abc + "00", "0x" + abc[2:], strings.Replace(abc, "b", " ", 1)} {
		if _, err := digest.Parse(bad); err == nil {
			t.Errorf("%q is accepted", bad)
		}
	}
}

func TestDigestsSortAsTheirText(t *testing.T) {
	for i := range byte(100) {
		a, b := digest.Of([]byte{i}), digest.Of([]byte{i / 2})
		if digest.Compare(a, b) != strings.Compare(a.String(), b.String()) {
			t.Errorf("%s and %s compare as %d", a, b, digest.Compare(a, b))
		}
	}
	if !(digest.Digest{}).IsZero() || digest.Of(nil).IsZero() {
		t.Error("only an unset digest should be zero")
	}
}
