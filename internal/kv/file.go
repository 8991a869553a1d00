package kv

import (
	"errors"
	"fmt"
	"sync"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"golang.org/x/sys/unix"
)

// Sizes of the file, in bytes.
const (
	// mappedSize is address space, and not memory. bbolt must wait for every reader before it maps more.
	mappedSize = 64 << 30
	growthStep = 256 << 10
)

// file is an open bbolt file.
type file struct {
	*bbolt.DB

	mu sync.Mutex // guards failure; held while a transaction begins or ends, after DB.mu
	// failure is why a transaction could not begin. bbolt may then have kept a lock, and must not be called again.
	failure error
}

func openFile(path string) (*file, error) {
	var bolt *bbolt.DB
	err := onFile(func() (err error) {
		// The owner holds its own lock, so there is never anything to wait for.
		options := &bbolt.Options{FreelistType: bbolt.FreelistMapType, Timeout: 1, InitialMmapSize: mappedSize}
		bolt, err = bbolt.Open(path, 0o600, options)
		if errors.Is(err, unix.ENOMEM) { // under "ulimit -v"
			options.InitialMmapSize = 0
			bolt, err = bbolt.Open(path, 0o600, options)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	bolt.AllocSize = growthStep
	return &file{DB: bolt}, nil
}

// beginRead starts a transaction, which endRead must end.
func (f *file) beginRead() (tx *bbolt.Tx, _ error) {
	if f == nil {
		return nil, ErrDamaged
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure != nil {
		return nil, f.failure
	}
	f.failure = onFile(func() (err error) {
		tx, err = f.Begin(false)
		if errors.Is(err, bolterrors.ErrDatabaseNotOpen) {
			return ErrClosed
		}
		if err != nil {
			return fmt.Errorf("%w: %w", ErrDamaged, err)
		}
		return nil
	})
	return tx, f.failure
}

func (f *file) endRead(tx *bbolt.Tx) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure == nil {
		_ = tx.Rollback()
	}
}

// usable returns why the file cannot be written, if that is known.
func (f *file) usable() error {
	if f == nil {
		return ErrDamaged
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.failure
}
