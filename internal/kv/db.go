// Package kv is a disposable bbolt file with writes held back in memory and a checksum on every record.
//
// What it holds can always be made again from the log. So a commit waits for no disk, and damage is reported
// as ErrDamaged, on which the owner calls Reset and replays.
package kv

import (
	"bytes"
	"errors"
	"os"
	"sync"

	"go.etcd.io/bbolt"
)

// Table is a key space.
type Table struct {
	Name string
	// Ascending says that new keys sort last, so pages can be filled completely.
	Ascending bool
}

// DB allows one writer and many readers. Its owner keeps other processes away.
type DB struct {
	path   string
	layout string

	writer  sync.Mutex // held for a whole Update, Flush or Reset; guards filling and flushed
	filling bool       // since Reset, and until the next Flush, the file need not be consistent
	flushed chan error // the outcome of the running flush, or nil

	mu       sync.RWMutex // guards the rest against readers
	bolt     *bbolt.DB
	recent   layer
	flushing layer // on its way into bolt; never changed
}

var layouts = &Table{Name: "layout"}

// Open opens the file, and starts it afresh if it is missing, unreadable or of another layout.
func Open(path, layout string) (*DB, error) {
	db := &DB{path: path, layout: layout, recent: layer{}}
	usable := false
	if db.open() == nil {
		_ = db.View(func(tx *Tx) error {
			usable = tx.Get(layouts, []byte(layout)) != nil && bytes.Equal(tx.Get(tableCounts, []byte{0}), tableCount(tx.bolt))
			return nil
		})
	}
	if !usable {
		return db, db.Reset()
	}
	return db, nil
}

func (db *DB) open() error {
	return onFile(func() (err error) {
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
		go func() { _ = onFile(old.Close) }()
	}
	db.bolt, db.recent, db.flushing, db.filling = nil, layer{}, nil, true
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
		db.recent.table(table).putAll(writes)
	}
	db.mu.Unlock()
	db.flushIfDue()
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
