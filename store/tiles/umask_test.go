package tiles

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"example.com/fpm/internal/fpmtest/synthetic"
)

func TestTheUmaskClosesNoFolderInsideATree(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	tree := Dir{Path: t.TempDir(), Scratch: t.TempDir()}
	synthetic.Must(0, tree.Place(synthetic.Must(tree.Stage(strings.NewReader("synthetic"))), "tile/0/000"))
	for _, name := range []string{"tile", "tile/0"} {
		if mode := synthetic.Must(os.Stat(tree.at(name))).Mode().Perm(); mode != 0o755 {
			t.Errorf("%s has the mode %v", name, mode)
		}
	}
}
