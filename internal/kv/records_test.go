package kv_test

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/kv"
)

type sample struct {
	Count  int64
	Set    bool
	Name   string
	Data   []byte
	Sum    digest.Digest
	Others []digest.Digest
}

func sampleFields(c *kv.Codec, s *sample) {
	kv.Int(c, &s.Count)
	kv.Bool(c, &s.Set)
	kv.Text(c, &s.Name)
	kv.Bytes(c, &s.Data)
	kv.Digest(c, &s.Sum)
	kv.ListOf(kv.Digest)(c, &s.Others)
}

var (
	samples = kv.Scattered("samples", sampleFields)
	full    = sample{Count: -3, Set: true, Name: "é", Data: []byte{7}, Sum: digest.Of(nil), Others: make([]digest.Digest, 2)}
)

// A change here changes the stored format, and so needs a new layout in every owner of a file.
func TestTheEncodingOfARecord(t *testing.T) {
	err := open(t).Update(func(tx *kv.Tx) error {
		samples.Put(tx, kv.Number(1), full)
		want := "fdffffffffffffffff01" + "01" + "02c3a9" + "0107" + "01" + full.Sum.String() + "020000"
		if got := fmt.Sprintf("%x", tx.Get(&samples.Table, kv.Number(1))); got != want {
			t.Errorf("it is stored as %s, want %s", got, want)
		}
		samples.Put(tx, kv.Number(2), sample{})
		samples.Delete(tx, kv.Number(2))
		var all []sample
		for _, s := range samples.Scan(tx, nil) {
			all = append(all, s)
		}
		if !reflect.DeepEqual(all, []sample{full}) {
			t.Errorf("it reads back as %+v", all)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestARecordOfTheWrongLengthIsDamage(t *testing.T) {
	db := open(t)
	var whole []byte
	synthetic.Must(0, db.Update(func(tx *kv.Tx) error {
		samples.Put(tx, kv.Number(1), full)
		whole = slices.Clone(tx.Get(&samples.Table, kv.Number(1)))
		return nil
	}))
	spoilt := [][]byte{slices.Concat(whole, []byte{0}), bytes.Repeat([]byte{0xff}, 12)}
	for length := 1; length < len(whole); length++ {
		spoilt = append(spoilt, whole[:length])
	}
	for _, stored := range spoilt {
		err := db.Update(func(tx *kv.Tx) error {
			tx.Put(&samples.Table, kv.Number(1), stored)
			samples.Get(tx, kv.Number(1))
			return nil
		})
		if !errors.Is(err, kv.ErrDamaged) {
			t.Errorf("%x gives %v", stored, err)
		}
	}
}

func TestALargeFillingIsWrittenInPartsAndKeepsEveryRecord(t *testing.T) {
	const records = 120_000 // past the number at which a flush starts by itself
	path := filepath.Join(t.TempDir(), "db")
	counts := kv.Ascending("counts", kv.Int[int64])
	db := synthetic.Must(kv.Open(path, "1"))
	synthetic.Must(0, db.Update(func(tx *kv.Tx) error {
		for i := range int64(records) {
			counts.Put(tx, kv.Number(i), i)
		}
		return nil
	}))
	synthetic.Must(0, db.Close())
	db = synthetic.Must(kv.Open(path, "1"))
	defer db.Close()
	var next int64
	err := db.View(func(tx *kv.Tx) error {
		for _, count := range counts.Scan(tx, nil) {
			if count != next {
				return fmt.Errorf("record %d reads %d", next, count)
			}
			next++
		}
		return nil
	})
	if err != nil || next != records {
		t.Errorf("%d records are read: %v", next, err)
	}
}
