package store

import (
	"path/filepath"
	"testing"

	"example.com/fpm/internal/kv"
	"example.com/fpm/store/merkle"
)

func TestSizeAtOutvotesAWrongClock(t *testing.T) {
	for name, c := range map[string]struct {
		times []int64
		sizes map[int64]int64
	}{
		"right":        {[]int64{10, 20, 20, 30}, map[int64]int64{9: 0, 10: 1, 25: 3, 99: 4}},
		"once ahead":   {[]int64{10, 20, 900, 30, 40}, map[int64]int64{9: 0, 25: 2, 30: 4, 40: 5, 999: 5}},
		"once behind":  {[]int64{110, 120, 130, 140, 5, 150}, map[int64]int64{50: 0, 115: 1, 145: 5, 150: 6}},
		"held ahead":   {[]int64{10, 900, 900, 900, 30, 40}, map[int64]int64{20: 1, 30: 5}},
		"often ahead":  {[]int64{10, 900, 901, 902, 30}, map[int64]int64{20: 1, 30: 5}},
		"ahead at end": {[]int64{10, 20, 900}, map[int64]int64{50: 2, 900: 3}},
	} {
		db, err := kv.Open(filepath.Join(t.TempDir(), "db"), "test")
		if err != nil {
			t.Fatal(err)
		}
		err = db.Update(func(tx *kv.Tx) error {
			tree, pack := OpenTree(tx), &Pack{Sequence: 1}
			for i, time := range c.times {
				pack.Entries = append(pack.Entries, merkle.Entry{Index: int64(i), Leaf: merkle.Leaf{Time: time}})
				tree.Append(merkle.Leaf{Time: time})
			}
			root, _ := tree.Root(tree.Size())
			if err := Index(tree, []*Pack{pack}, merkle.Checkpoint{Size: tree.Size(), Root: root}); err != nil {
				return err
			}
			for time, want := range c.sizes {
				if got := SizeAt(tx, time); got != want {
					t.Errorf("%s: at %d the size is %d, want %d", name, time, got, want)
				}
			}
			return nil
		})
		if err != nil || db.Close() != nil {
			t.Fatal(name, err)
		}
	}
}
