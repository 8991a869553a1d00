package events

import (
	"fmt"
	"testing"
	"unicode"

	"example.com/fpm/digest"
)

func TestCaseIsFoldedAsInUnicode15(t *testing.T) {
	for name, want := range map[string]string{"Lab-A": "lab-a", "ÉCOLE": "école", "\u212a": "k", "Ɤ": "Ɤ", "ɤ": "ɤ"} {
		if got := FoldCase(name); got != want {
			t.Errorf("%q is folded to %q, want %q", name, got, want)
		}
	}
}

// The digest is that of Go 1.26's own tables, under which the first archives were written.
func TestNoReleaseOfGoChangesHowNamesAreRead(t *testing.T) {
	var treated []byte
	for r := range unicode.MaxRune + 1 {
		if foldRune(r) != r {
			treated = fmt.Appendf(treated, "%x>%x ", r, foldRune(r))
		}
		if trimSpace(string(r)) == "" || unicode.IsControl(r) {
			treated = fmt.Appendf(treated, "%x ", r)
		}
	}
	if got := digest.Of(treated).Short(); got != "19529a6f44f0" {
		t.Errorf("under Unicode %s the characters are treated differently: %s", unicode.Version, got)
	}
}
