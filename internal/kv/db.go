// Package kv is a disposable bbolt file with writes held back in memory and a checksum on every record.
//
// What it holds can always be made again from the log. So a commit waits for no disk, and damage is reported
// as ErrDamaged, on which the owner calls Reset and replays.
package kv

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"go.etcd.io/bbolt"
)

// flushAt is the number of held-back writes that starts a flush. Large, sorted batches are what bbolt is fast at.
const flushAt = 150_000

// ErrDamaged means that the file cannot be trusted.
var ErrDamaged = errors.New("the index file is damaged")

// Table is a key space.
type Table struct {
	Name string
	// Ascending says that new keys sort last, so pages can be filled completely.
	Ascending bool
}

// layer is a set of writes. A nil value is a deletion.
type layer map[*Table]map[string][]byte

func (l layer) table(t *Table) map[string][]byte {
	if l[t] == nil {
		l[t] = map[string][]byte{}
	}
	return l[t]
}

// DB allows one writer and many readers. Its owner keeps other processes away.
type DB struct {
	path   string
	layout []byte

	writer  sync.Mutex // held for a whole Update, Flush or Reset; guards held and flushed
	held    int
	flushed chan error // the outcome of the running flush, or nil

	mu       sync.RWMutex // guards the rest against readers
	bolt     *bbolt.DB
	recent   layer
	flushing layer // on its way into bolt; never changed
}

var layouts = &Table{Name: "layout"}

// Open opens the file, and starts it afresh if it is missing, unreadable or of another layout.
func Open(path, layout string) (*DB, error) {
	db := &DB{path: path, layout: []byte(layout), recent: layer{}}
	usable := false
	if db.open() == nil {
		_ = db.View(func(tx *Tx) error {
			usable = tx.Get(layouts, db.layout) != nil
			return nil
		})
	}
	if !usable {
		return db, db.Reset()
	}
	return db, nil
}

func (db *DB) open() error {
	return guarded(func() (err error) {
		// The owner holds its own lock, so there is never anything to wait for.
		db.bolt, err = bbolt.Open(db.path, 0o600, &bbolt.Options{FreelistType: bbolt.FreelistMapType, Timeout: 1})
		return err
	})
}

// Reset throws everything away.
func (db *DB) Reset() error {
	db.writer.Lock()
	defer db.writer.Unlock()
	_ = db.awaitFlush()
	db.mu.Lock()
	defer db.mu.Unlock()
	if old := db.bolt; old != nil {
		// A panic inside bbolt can leave one of its locks taken, and Close would then never return.
		go func() { _ = guarded(old.Close) }()
	}
	db.bolt, db.recent, db.flushing, db.held = nil, layer{layouts: {string(db.layout): {1}}}, nil, 0
	if err := os.Remove(db.path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return db.open()
}

// View reads a consistent state.
func (db *DB) View(read func(*Tx) error) error {
	db.mu.RLock()
	defer db.mu.RUnlock()
	return db.run(&Tx{layers: []layer{db.recent, db.flushing}}, read)
}

// Update shows the writes to readers if change returns nil, and forgets them otherwise.
func (db *DB) Update(change func(*Tx) error) error {
	db.writer.Lock()
	defer db.writer.Unlock()
	pending := layer{}
	if err := db.run(&Tx{layers: []layer{pending, db.recent, db.flushing}, writable: true}, change); err != nil {
		return err
	}
	db.mu.Lock()
	for table, writes := range pending {
		maps.Copy(db.recent.table(table), writes)
		db.held += len(writes)
	}
	db.mu.Unlock()
	if db.held >= flushAt {
		db.startFlush()
	}
	return nil
}

func (db *DB) run(tx *Tx, use func(*Tx) error) error {
	if db.bolt == nil {
		return ErrDamaged
	}
	tx.db = db.bolt
	defer tx.close()
	return guarded(func() error { return use(tx) })
}

// startFlush hands the recent writes to bbolt. If the last flush failed, its writes go again with them.
func (db *DB) startFlush() {
	_ = db.awaitFlush()
	db.mu.Lock()
	batch := db.recent
	for table, writes := range db.flushing {
		merged := maps.Clone(writes)
		maps.Copy(merged, batch[table])
		batch[table] = merged
	}
	db.flushing, db.recent, db.held = batch, layer{}, 0
	db.mu.Unlock()
	done, bolt := make(chan error, 1), db.bolt
	db.flushed = done
	go func() { done <- guarded(func() error { return bolt.Update(batch.write) }) }()
}

func (db *DB) awaitFlush() error {
	if db.flushed == nil {
		return nil
	}
	err := <-db.flushed
	db.flushed = nil
	if err == nil {
		db.mu.Lock()
		db.flushing = nil
		db.mu.Unlock()
	}
	return err
}

func (l layer) write(tx *bbolt.Tx) error {
	for table, writes := range l {
		bucket, err := tx.CreateBucketIfNotExists([]byte(table.Name))
		if err == nil {
			err = bucket.SetSequence(uint64(checksum([]byte(table.Name), nil)))
		}
		if err != nil {
			return err
		}
		if bucket.FillPercent = 0.8; table.Ascending {
			bucket.FillPercent = 1
		}
		for _, name := range slices.Sorted(maps.Keys(writes)) {
			if key, value := []byte(name), writes[name]; value == nil {
				err = bucket.Delete(key)
			} else {
				err = bucket.Put(key, seal(key, value))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Flush writes everything to the file.
func (db *DB) Flush() error {
	db.writer.Lock()
	defer db.writer.Unlock()
	if db.bolt == nil {
		return ErrDamaged
	}
	if err := db.awaitFlush(); err != nil || db.held > 0 || db.flushing != nil {
		db.startFlush()
	}
	return db.awaitFlush()
}

// Close flushes and closes the file. A file that turns out to be damaged is removed.
func (db *DB) Close() error {
	err := db.Flush()
	if errors.Is(err, ErrDamaged) {
		err = db.Reset()
	}
	if db.bolt == nil {
		return err
	}
	return errors.Join(err, db.bolt.Close())
}

// guarded turns the panics that a damaged file causes, in bbolt or in a Tx, into ErrDamaged.
func guarded(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			if !causedByFile(cause) {
				panic(cause)
			}
			err = fmt.Errorf("%w: %v", ErrDamaged, cause)
		}
	}()
	return use()
}

// causedByFile tells damage from a bug in the caller by whether the panic came through bbolt or this package's reads.
func causedByFile(cause any) bool {
	if _, ok := cause.(damage); ok {
		return true
	}
	callers := make([]uintptr, 64)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if strings.HasPrefix(frame.Function, "go.etcd.io/bbolt") || strings.HasSuffix(frame.Function, "kv.unseal") {
			return true
		}
	}
	return false
}
