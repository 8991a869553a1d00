package kv_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/kv"
)

var table = &kv.Table{Name: "records"}

func TestAgreesWithAMap(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	db, want := synthetic.Must(kv.Open(path, "1")), map[string]string{}
	random := rand.New(rand.NewPCG(1, 2))
	errAbandon := errors.New("abandon")
	for step := range 2000 {
		key, value, action := fmt.Sprintf("%03o", random.IntN(200)), fmt.Sprint(step), random.IntN(20)
		switch {
		case action == 0:
			synthetic.Must(0, db.Close())
			db = synthetic.Must(kv.Open(path, "1"))
		case action == 1:
			synthetic.Must(0, db.Flush())
		case action < 4:
			_ = db.Update(func(tx *kv.Tx) error { tx.Put(table, []byte(key), []byte("abandoned")); return errAbandon })
		case action < 8:
			delete(want, key)
			synthetic.Must(0, db.Update(func(tx *kv.Tx) error { tx.Put(table, []byte(key), nil); return nil }))
		default:
			want[key] = value
			synthetic.Must(0, db.Update(func(tx *kv.Tx) error { tx.Put(table, []byte(key), []byte(value)); return nil }))
		}
		synthetic.Must(0, db.View(func(tx *kv.Tx) error {
			var got, expected []string
			for k, v := range tx.Scan(table, []byte(key[:2])) {
				got = append(got, string(k), string(v))
			}
			for _, k := range slices.Sorted(maps.Keys(want)) {
				if strings.HasPrefix(k, key[:2]) {
					expected = append(expected, k, want[k])
				}
			}
			if !slices.Equal(got, expected) || string(tx.Get(table, []byte(key))) != want[key] {
				t.Fatalf("step %d: got %v, want %v", step, got, expected)
			}
			return nil
		}))
	}
	synthetic.Must(0, db.Close())
}

// Whichever bit flips, a reader gets the right values, an empty file to fill again, or ErrDamaged.
func TestDamageNeverGivesAWrongAnswer(t *testing.T) {
	const records = 300
	path := filepath.Join(t.TempDir(), "db")
	key := func(i int) []byte { return fmt.Appendf(nil, "key-%04d", i) }
	db := synthetic.Must(kv.Open(path, "1"))
	synthetic.Must(0, db.Update(func(tx *kv.Tx) error {
		for i := range records {
			tx.Put(table, key(i), key(i))
		}
		return nil
	}))
	synthetic.Must(0, db.Close())
	sound := synthetic.Must(os.ReadFile(path))
	noticed := 0
	for offset := 0; offset < len(sound); offset++ {
		if sound[offset] == 0 || (offset%4096 > 64 && offset%29 != 0) { // every header byte, and a sample of the rest
			continue
		}
		damaged := slices.Clone(sound)
		damaged[offset] ^= 1 << (offset % 7)
		synthetic.Must(0, os.Remove(path))
		synthetic.Must(0, os.WriteFile(path, damaged, 0o600))
		db := synthetic.Must(kv.Open(path, "1"))
		found := 0
		err := db.View(func(tx *kv.Tx) error {
			for i := range records {
				if value := tx.Get(table, key(i)); slices.Equal(value, key(i)) {
					found++
				} else if value != nil {
					t.Errorf("offset %d: record %d reads %q", offset, i, value)
				}
			}
			return nil
		})
		if errors.Is(err, kv.ErrDamaged) {
			noticed++
		} else if found != 0 && found != records {
			t.Errorf("offset %d: %d of %d records were found, and no damage", offset, found, records)
		}
		synthetic.Must(0, db.Close())
	}
	if noticed < 100 {
		t.Errorf("only %d flips were noticed", noticed)
	}
}

func TestAnotherLayoutStartsAfresh(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	db := synthetic.Must(kv.Open(path, "1"))
	synthetic.Must(0, db.Update(func(tx *kv.Tx) error { tx.Put(table, []byte("k"), []byte("v")); return nil }))
	synthetic.Must(0, db.Close())
	db = synthetic.Must(kv.Open(path, "2"))
	defer db.Close()
	synthetic.Must(0, db.View(func(tx *kv.Tx) error {
		if value := tx.Get(table, []byte("k")); value != nil {
			t.Errorf("the old layout's record reads %q", value)
		}
		return nil
	}))
}

func open(t *testing.T) *kv.DB {
	db := synthetic.Must(kv.Open(filepath.Join(t.TempDir(), "db"), "1"))
	t.Cleanup(func() { synthetic.Must(0, db.Close()) })
	return db
}

func TestAWrongKeyIsNotDamage(t *testing.T) {
	db, counts := open(t), kv.Ascending("counts", kv.Int[int])
	synthetic.Must(0, db.Update(func(tx *kv.Tx) error { counts.Put(tx, kv.Number(1), 1); return nil }))
	synthetic.Must(0, db.Flush())
	for _, key := range [][]byte{nil, kv.Number(0), kv.Number(2), kv.Number(-1), make([]byte, 1<<20)} {
		err := db.View(func(tx *kv.Tx) error { counts.Need(tx, key); return nil })
		if !errors.Is(err, kv.ErrNoRecord) || errors.Is(err, kv.ErrDamaged) {
			t.Errorf("the key %.16x gives %.100v", key, err)
		}
	}
}

func TestABugInAScanIsNotDamage(t *testing.T) {
	db := open(t)
	synthetic.Must(0, db.Update(func(tx *kv.Tx) error { tx.Put(table, []byte("k"), []byte("v")); return nil }))
	synthetic.Must(0, db.Flush())
	defer func() {
		if recover() == nil {
			t.Error("the reader's own panic was swallowed")
		}
	}()
	_ = db.View(func(tx *kv.Tx) error {
		for _, value := range tx.Scan(table, nil) {
			_ = value[len(value)] //nolint:gocritic // this is the bug that the test plants
		}
		return nil
	})
}

func TestAFileThatIsCutWhileOpenIsDamagedAndNeverHangs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	db := synthetic.Must(kv.Open(path, "1"))
	synthetic.Must(0, db.Flush())
	synthetic.Must(0, os.Truncate(path, 0))
	for range 2 {
		if err := db.View(func(*kv.Tx) error { return nil }); !errors.Is(err, kv.ErrDamaged) {
			t.Errorf("got %v", err)
		}
	}
	synthetic.Must(0, db.Close())
}
