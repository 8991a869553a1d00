package kv

import (
	"errors"
	"slices"

	"go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// Numbers of held-back writes. Large, sorted batches are what bbolt is fast at.
const (
	flushAt = 100_000
	// While a file is first filled, scattered keys are held for longer: each flush of them rewrites their whole table.
	flushScatteredAt = 1_000_000
	// It is then also written in several transactions, to bound memory.
	fillingBatch = 50_000
)

func everyTable(*Table) bool { return true }

func (db *DB) flushIfDue() {
	ascending, scattered := db.recent.count()
	switch {
	case !db.filling && ascending+scattered >= flushAt, scattered >= flushScatteredAt:
		db.startFlush(everyTable)
	case ascending >= flushAt:
		db.startFlush(func(t *Table) bool { return t.Ascending })
	}
}

// startFlush hands the recent writes of some tables to bbolt. If the last flush failed, its writes go again with them.
func (db *DB) startFlush(chosen func(*Table) bool) {
	_ = db.awaitFlush()
	db.mu.Lock()
	batch, kept := layer{}, layer{} // readers still use the layers that these replace
	for table, writes := range db.flushing {
		batch.table(table).putAll(writes)
	}
	for table, writes := range db.recent {
		switch {
		case !chosen(table):
			kept[table] = writes
		case batch[table] == nil:
			batch[table] = writes
		default:
			batch[table].putAll(writes)
		}
	}
	db.recent, db.flushing = kept, batch
	db.mu.Unlock()

	write := batch.writeAtOnce
	ascending, scattered := batch.count()
	if db.filling && ascending+scattered > fillingBatch {
		write = batch.writeInParts
	}
	bolt := db.bolt.DB
	done := make(chan error, 1)
	db.flushed = done
	go func() { done <- onFile(func() error { return write(bolt) }) }()
}

// awaitFlush returns the outcome of the running flush, if there is one. After a failure its writes stay in flushing.
func (db *DB) awaitFlush() error {
	if db.flushed == nil {
		return nil
	}
	err := <-db.flushed
	db.flushed = nil
	if err != nil {
		return err
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	db.flushing = nil
	return nil
}

// eachPart goes through the writes of each table in key order, fillingBatch at a time.
func (l layer) eachPart(use func(table *Table, m *memtable, offsets []int) error) error {
	for table, m := range l {
		for offsets := range slices.Chunk(m.sorted(), fillingBatch) {
			if err := use(table, m, offsets); err != nil {
				return err
			}
		}
	}
	return nil
}

// writeAtOnce uses one transaction, so a crash leaves all of the layer in the file or none.
func (l layer) writeAtOnce(db *bbolt.DB) error {
	return db.Update(func(tx *bbolt.Tx) error {
		err := l.eachPart(func(table *Table, m *memtable, offsets []int) error { return m.write(tx, table, offsets) })
		if err != nil {
			return err
		}
		return countTables(tx)
	})
}

// writeInParts bounds memory, and is only for a file that is being filled: a crash can leave a part of the layer.
func (l layer) writeInParts(db *bbolt.DB) error {
	return l.eachPart(func(table *Table, m *memtable, offsets []int) error {
		defer releasePages(db)
		return db.Update(func(tx *bbolt.Tx) error { return m.write(tx, table, offsets) })
	})
}

// releasePages hands the mapped file back to the page cache, so that filling a large one does not count as memory.
func releasePages(db *bbolt.DB) {
	_ = db.View(func(tx *bbolt.Tx) error {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, db.Info().Data, uintptr(tx.Size()), unix.MADV_DONTNEED)
		return nil
	})
}

// Flush writes everything to the file.
func (db *DB) Flush() error {
	db.writer.Lock()
	defer db.writer.Unlock()
	if err := db.bolt.usable(); err != nil {
		return err
	}
	_ = db.awaitFlush() // if it failed, its writes are still in flushing, and go again
	if len(db.recent) > 0 || db.flushing != nil {
		db.startFlush(everyTable)
	}
	if err := db.awaitFlush(); err != nil {
		return err
	}
	if !db.filling {
		return nil
	}
	// The layout is written last, so that a file whose filling was cut short is never taken for a whole one.
	mark := layer{}
	mark.table(layouts).put([]byte(db.layout), []byte{1})
	if err := onFile(func() error { return mark.writeAtOnce(db.bolt.DB) }); err != nil {
		return err
	}
	db.filling = false
	return nil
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
