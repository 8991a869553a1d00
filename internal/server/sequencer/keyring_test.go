package sequencer

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"example.com/fpm/internal/fpmtest/synthetic"
)

func TestServersAgreeOnTheTicketSecretOnceTheyHaveTheLogKey(t *testing.T) {
	first := &Keyring{path: filepath.Join(t.TempDir(), "log.key")}
	second := &Keyring{path: filepath.Join(t.TempDir(), "log.key")}
	old := first.TicketSecret(synthetic.Must(MakeLogKey(first.path)).Public())
	next := synthetic.Must(MakeLogKey(first.nextPath()))
	rotated := first.TicketSecret(next.Public())
	if bytes.Equal(old, rotated) {
		t.Error("the secret outlasts its log key")
	}
	if own := second.TicketSecret(next.Public()); len(own) == 0 || !bytes.Equal(own, second.TicketSecret(next.Public())) {
		t.Error("a server without the key has no steady secret of its own")
	}
	synthetic.Must(0, os.WriteFile(second.nextPath(), synthetic.Must(next.PEM()), 0o644))
	if !bytes.Equal(second.TicketSecret(next.Public()), rotated) {
		t.Error("the servers disagree, though both have the key")
	}
	if mode := synthetic.Must(os.Stat(second.nextPath())).Mode().Perm(); mode != 0o600 {
		t.Errorf("the copied key has the mode %v", mode)
	}
}
