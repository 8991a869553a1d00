package host

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"example.com/fpm/fault"
	"example.com/fpm/internal/retry"
)

// silentWait is how long a command waits for the folder before it says so.
const silentWait = 3 * time.Second

// lockPolling stands in for a blocking lock, which would wait for ever if a server came first.
var lockPolling = retry.Policy{Pause: 2 * time.Millisecond, MaxPause: 8 * time.Millisecond, Jitter: 0.5}

// takeTurn returns once this process has the folder's lock, or else a connection to the server that has it.
func (a *Archive) takeTurn(ctx context.Context, dir string, readOnly bool, log *slog.Logger) (err error) {
	start := time.Now()
	sayWaiting := sync.OnceFunc(func() {
		log.Info("waiting for another fpm command to finish with the archive", "folder", dir)
	})
	ended := lockPolling.Until(ctx, func() bool {
		var locked bool
		locked, err = a.tryLock(dir, readOnly)
		if locked || err != nil {
			return true
		}
		a.Conn, a.URL = connectToHolder(dir)
		if a.Conn != nil {
			return true
		}
		if time.Since(start) > silentWait {
			sayWaiting()
		}
		return false
	})
	if !ended {
		return fault.Unavailable.Errorf("stopped while waiting for the archive: %v", ctx.Err())
	}
	return err
}

// tryLock keeps the lock until Close. Those who can only read share it.
func (a *Archive) tryLock(dir string, readOnly bool) (locked bool, _ error) {
	path := filepath.Join(dir, lockFile)
	lock := flock.New(path)
	try := lock.TryLock
	if readOnly {
		lock = flock.New(path, flock.SetFlag(os.O_RDONLY))
		try = lock.TryRLock
	}
	locked, err := try()
	switch {
	case readOnly && errors.Is(err, fs.ErrNotExist):
		return true, nil // a writer would have made the file
	case errors.Is(err, fs.ErrPermission):
		return false, closedError(dir)
	case err != nil:
		return false, fault.Unavailable.Errorf("cannot lock the archive: %v", err).Hintf("check that %s is yours", dir)
	case locked:
		a.closers = append(a.closers, lock.Unlock)
	}
	return locked, nil
}
