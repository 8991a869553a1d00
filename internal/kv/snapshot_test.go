package kv_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"testing"

	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/kv"
)

func contents(tx *kv.Tx) map[string]string {
	all := map[string]string{}
	for key, value := range tx.Scan(table, nil) {
		all[string(key)] = string(value)
	}
	return all
}

// The writes are made from inside the Views, so this hangs if a write ever waits for a reader.
func TestAReaderKeepsItsSnapshotAndHoldsUpNoWrite(t *testing.T) {
	const keys = 20
	db, now := open(t), map[string]string{}
	random := rand.New(rand.NewPCG(3, 4))
	write := func() {
		key := fmt.Sprint(random.IntN(keys))
		var value []byte
		if random.IntN(5) == 0 {
			delete(now, key)
		} else {
			value = fmt.Appendf(nil, "%04d", random.IntN(10_000))
			now[key] = string(value)
		}
		synthetic.Must(0, db.Update(func(tx *kv.Tx) error { tx.Put(table, []byte(key), value); return nil }))
		if random.IntN(60) == 0 {
			synthetic.Must(0, db.Flush())
		}
	}
	var read func(depth int)
	read = func(depth int) {
		then := maps.Clone(now)
		synthetic.Must(0, db.View(func(tx *kv.Tx) error {
			early := tx.Get(table, []byte("0"))
			for range random.IntN(15) {
				write()
			}
			if depth > 0 {
				read(depth - 1)
			}
			if got := contents(tx); !maps.Equal(got, then) || string(early) != then["0"] {
				t.Fatalf("a scan gives %v, and the first lookup %q, in a snapshot of %v", got, early, then)
			}
			for i := range keys {
				key := fmt.Sprint(i)
				if got := string(tx.Get(table, []byte(key))); got != then[key] {
					t.Fatalf("key %s reads %q, and was %q", key, got, then[key])
				}
			}
			return nil
		}))
	}
	for range 60 {
		write()
		read(random.IntN(4))
	}
}

func TestTheFileGrowsWhileItIsRead(t *testing.T) {
	db := open(t)
	synthetic.Must(0, db.View(func(before *kv.Tx) error {
		synthetic.Must(0, db.Update(func(tx *kv.Tx) error {
			tx.Put(table, []byte("large"), make([]byte, 4<<20))
			return nil
		}))
		synthetic.Must(0, db.Flush())
		if before.Get(table, []byte("large")) != nil {
			t.Error("the reader sees a record that was flushed after it began")
		}
		return nil
	}))
}

func TestConcurrentReadersSeeWholeUpdates(t *testing.T) {
	db := open(t)
	var all sync.WaitGroup
	all.Go(func() {
		for i := range 3000 {
			synthetic.Must(0, db.Update(func(tx *kv.Tx) error {
				tx.Put(table, []byte("a"), kv.Number(int64(i)))
				tx.Put(table, []byte("b"), kv.Number(int64(i)))
				return nil
			}))
			if i%1000 == 0 {
				synthetic.Must(0, db.Flush())
			}
		}
	})
	for range 3 {
		all.Go(func() {
			for range 1000 {
				synthetic.Must(0, db.View(func(tx *kv.Tx) error {
					if a, b := string(tx.Get(table, []byte("a"))), contents(tx)["b"]; a != b {
						t.Errorf("a is %x, and b is %x", a, b)
					}
					return nil
				}))
			}
		})
	}
	all.Wait()
}

func TestALongReadCanBeStopped(t *testing.T) {
	errEnough := errors.New("enough")
	err := open(t).ViewWhile(func() error { return errEnough }, func(tx *kv.Tx) error {
		for range 1000 {
			tx.Get(table, []byte("k"))
		}
		return nil
	})
	if !errors.Is(err, errEnough) {
		t.Errorf("got %v", err)
	}
}

func TestAReadAfterCloseIsNotDamage(t *testing.T) {
	db := synthetic.Must(kv.Open(filepath.Join(t.TempDir(), "db"), "1"))
	synthetic.Must(0, db.Close())
	if err := db.View(func(*kv.Tx) error { return nil }); !errors.Is(err, kv.ErrClosed) {
		t.Errorf("got %v", err)
	}
}
