package service

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"example.com/fpm/internal/fpmtest/synthetic"
)

func TestServersAgreeOnTheSealOnceTheyHaveTheLogKey(t *testing.T) {
	first := &keyring{path: filepath.Join(t.TempDir(), "log.key")}
	second := &keyring{path: filepath.Join(t.TempDir(), "log.key")}
	old := first.sealFor(synthetic.Must(MakeLogKey(first.path)).Public())
	next := synthetic.Must(MakeLogKey(first.nextPath()))
	rotated := first.sealFor(next.Public())
	if bytes.Equal(old, rotated) {
		t.Error("the seal outlasts its log key")
	}
	if own := second.sealFor(next.Public()); len(own) == 0 || !bytes.Equal(own, second.sealFor(next.Public())) {
		t.Error("a server without the key has no steady seal of its own")
	}
	synthetic.Must(0, os.WriteFile(second.nextPath(), synthetic.Must(next.PEM()), 0o644))
	if !bytes.Equal(second.sealFor(next.Public()), rotated) {
		t.Error("the servers disagree, though both have the key")
	}
	if mode := synthetic.Must(os.Stat(second.nextPath())).Mode().Perm(); mode != 0o600 {
		t.Errorf("the copied key has the mode %v", mode)
	}
}
