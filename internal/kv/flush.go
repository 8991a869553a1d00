package kv

import (
	"cmp"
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

func (db *DB) flushIfDue() {
	switch ascending, scattered := db.recent.count(true), db.recent.count(false); {
	case !db.filling && ascending+scattered >= flushAt, scattered >= flushScatteredAt:
		db.startFlush(func(*Table) bool { return true })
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
	done, bolt, atomic := make(chan error, 1), db.bolt.DB, !db.filling
	db.flushed = done
	go func() { done <- onFile(func() error { return batch.write(bolt, atomic) }) }()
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

func (l layer) write(db *bbolt.DB, atomic bool) error {
	all := func(transact func(func(*bbolt.Tx) error) error) error {
		for table, m := range l {
			for offsets := range slices.Chunk(m.sorted(), fillingBatch) {
				if err := transact(func(tx *bbolt.Tx) error { return m.write(tx, table, offsets) }); err != nil {
					return err
				}
			}
		}
		return nil
	}
	if !atomic && l.count(true)+l.count(false) > fillingBatch {
		return all(func(part func(*bbolt.Tx) error) error {
			defer releasePages(db)
			return db.Update(part)
		})
	}
	return db.Update(func(tx *bbolt.Tx) error {
		return cmp.Or(all(func(part func(*bbolt.Tx) error) error { return part(tx) }), countTables(tx))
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
	if err := db.awaitFlush(); err != nil || len(db.recent) > 0 || db.flushing != nil {
		db.startFlush(func(*Table) bool { return true })
	}
	if err := db.awaitFlush(); err != nil || !db.filling {
		return err
	}
	// Written last, so that a file whose filling was cut short is never taken for a whole one.
	mark := layer{}
	mark.table(layouts).put([]byte(db.layout), []byte{1})
	err := onFile(func() error { return mark.write(db.bolt.DB, true) })
	db.filling = err != nil
	return err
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
