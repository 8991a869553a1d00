package host

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"example.com/fpm/fault"
)

// silentWait is how long a command waits for the folder before it says so.
const silentWait = 3 * time.Second

// takeTurn returns once this process has the folder's lock, or else a connection to the server that has it.
// Those who can only read share the lock.
func (a *Archive) takeTurn(ctx context.Context, dir string, readOnly bool, log *slog.Logger) error {
	path := filepath.Join(dir, lockFile)
	lock := flock.New(path)
	try := lock.TryLock
	if readOnly {
		lock = flock.New(path, flock.SetFlag(os.O_RDONLY))
		try = lock.TryRLock
	}
	start, told := time.Now(), false
	for {
		locked, err := try()
		if readOnly && errors.Is(err, fs.ErrNotExist) {
			return nil // a writer would have made the file
		}
		if errors.Is(err, fs.ErrPermission) {
			return closedError(dir)
		}
		if err != nil {
			return fault.Unavailable.Errorf("cannot lock the archive: %v", err).Hintf("check that %s is yours", dir)
		}
		if locked {
			a.closers = append(a.closers, lock.Unlock)
			return nil
		}
		a.Conn, a.URL = connectToHolder(dir)
		if a.Conn != nil {
			return nil
		}
		if !told && time.Since(start) > silentWait {
			log.Info("waiting for another fpm command to finish with the archive", "folder", dir)
			told = true
		}
		// A blocking lock would wait for ever if a server came first.
		select {
		case <-time.After(2*time.Millisecond + rand.N(min(time.Since(start)/10+1, 50*time.Millisecond))):
		case <-ctx.Done():
			return fault.Unavailable.Errorf("stopped while waiting for the archive: %v", ctx.Err())
		}
	}
}
