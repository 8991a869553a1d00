package projections

import (
	"math/rand"
	"path/filepath"
	"reflect"
	"testing"
	"testing/quick"

	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/kv"
)

func fill(value reflect.Value, random *rand.Rand) {
	switch value.Kind() {
	case reflect.Struct:
		for _, field := range value.Fields() {
			if field.CanSet() {
				fill(field, random)
			}
		}
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 2, 2))
		fill(value.Index(0), random)
		fill(value.Index(1), random)
	default:
		for value.IsZero() {
			generated, _ := quick.Value(value.Type(), random)
			value.Set(generated)
		}
	}
}

func survives[T any](t *testing.T, tx *kv.Tx, records *kv.Records[T]) {
	var value T
	fill(reflect.ValueOf(&value).Elem(), rand.New(rand.NewSource(1)))
	records.Put(tx, onlyKey, value)
	if got := records.Need(tx, onlyKey); !reflect.DeepEqual(got, value) {
		t.Errorf("%s loses a field:\n%s\n%s", records.Name, document.Show(value), document.Show(got))
	}
}

// A field that is added to a type and not to its list would vanish between events.
func TestRecordsKeepEveryField(t *testing.T) {
	db := synthetic.Must(kv.Open(filepath.Join(t.TempDir(), "db"), Layout))
	defer db.Close()
	synthetic.Must(0, db.Update(func(tx *kv.Tx) error {
		survives(t, tx, summaries)
		survives(t, tx, loggedEvents)
		survives(t, tx, members)
		survives(t, tx, submissions)
		survives(t, tx, listings)
		survives(t, tx, attestations)
		return nil
	}))
}
