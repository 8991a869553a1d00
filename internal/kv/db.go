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
	"sync/atomic"
)

// Table is a key space.
type Table struct {
	Name string
	// Ascending says that new keys sort last, so pages can be filled completely.
	Ascending bool
}

// DB allows one writer and many readers. A reader sees a snapshot, so the writer never waits for one to finish.
// Its owner keeps other processes away.
type DB struct {
	path   string
	layout string

	writer  sync.Mutex // held for a whole Update, Flush or Reset; guards filling and flushed; taken before mu
	filling bool       // since Reset, and until the next Flush, the file need not be consistent
	flushed chan error // the outcome of the running flush, or nil

	// mu guards the rest. A reader holds it only to take its snapshot, and for one lookup at a time.
	mu       sync.RWMutex
	bolt     *file
	recent   layer
	flushing layer // on its way into bolt; never changed
	version  int64 // counts the Updates
	readers  atomic.Int64
}

var layouts = &Table{Name: "layout"}

// Open opens the file, and starts it afresh if it is missing, unreadable or of another layout.
func Open(path, layout string) (*DB, error) {
	db := &DB{path: path, layout: layout, recent: layer{}}
	if db.open() != nil || !db.isWhole() {
		return db, db.Reset()
	}
	return db, nil
}

// isWhole reports whether the file was filled to the end under this layout, and still has all its tables.
func (db *DB) isWhole() (whole bool) {
	_ = db.View(func(tx *Tx) error { // an error leaves whole false
		if tx.Get(layouts, []byte(db.layout)) != nil {
			whole = bytes.Equal(tx.Get(tableCounts, countKey), tableCount(tx.bolt))
		}
		return nil
	})
	return whole
}

func (db *DB) open() (err error) {
	db.bolt, err = openFile(db.path)
	return err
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
	db.bolt = nil
	db.recent = layer{}
	db.flushing = nil
	db.filling = true
	if err := os.Remove(db.path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return db.open()
}

// View reads the state that the last Update before it left, however many follow meanwhile.
func (db *DB) View(read func(*Tx) error) error { return db.ViewWhile(nil, read) }

// ViewWhile is View for a read that may take long. It calls proceed, unless that is nil, every few lookups, and ends
// with the first error that this returns.
func (db *DB) ViewWhile(proceed func() error, read func(*Tx) error) error {
	tx := &Tx{db: db, proceed: proceed}
	if err := db.takeSnapshot(tx); err != nil {
		return err
	}
	defer db.readers.Add(-1)
	return tx.run(read)
}

// takeSnapshot opens the file together with the layers: a later flush may put newer writes there.
func (db *DB) takeSnapshot(tx *Tx) error {
	db.mu.RLock()
	defer db.mu.RUnlock()
	if err := tx.begin(); err != nil {
		return err
	}
	db.readers.Add(1)
	tx.layers = []layer{db.recent, db.flushing}
	tx.version = db.version
	return nil
}

// Update shows the writes to later readers if change returns nil, and forgets them otherwise.
func (db *DB) Update(change func(*Tx) error) error {
	db.writer.Lock()
	defer db.writer.Unlock()
	pending := layer{}
	tx := &Tx{db: db, layers: []layer{pending, db.recent, db.flushing}, version: db.version, writable: true}
	if err := tx.begin(); err != nil {
		return err
	}
	if err := tx.run(change); err != nil {
		return err
	}
	db.publish(pending)
	db.flushIfDue()
	return nil
}

// publish makes the writes of an Update the next version. Older ones are kept only while someone reads.
func (db *DB) publish(pending layer) {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.version++
	beingRead := db.readers.Load() > 0
	for table, writes := range pending {
		m := db.recent.table(table)
		if beingRead {
			m.startVersion(db.version)
		} else {
			m.history = nil
		}
		m.putAll(writes)
	}
}
