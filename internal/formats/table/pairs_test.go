package table

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"

	"example.com/fpm/store/blob"
)

func TestEachPairGivesAValueItsOwnKey(t *testing.T) {
	type variable struct {
		Name  string  `parquet:"name,dict"`
		Value *string `parquet:"value,dict"`
	}
	type row struct {
		Row  int64             `parquet:"row"`
		Tags map[string]string `parquet:"tags"`
		Env  []variable        `parquet:"env,list"`
	}
	rows := make([]row, 900)
	for i := range rows {
		if i%3 > 0 {
			rows[i].Tags = map[string]string{"a": fmt.Sprint(i), "z": "other"}
			rows[i].Env = []variable{{"wanted", nil}, {"b", new(fmt.Sprint(i))}}
		}
	}
	rows[500].Tags["wanted"] = "in a map"
	rows[850].Env = append(rows[850].Env, variable{"wanted", new("in a list")})
	var saved bytes.Buffer
	if err := parquet.Write(&saved, rows, parquet.PageBufferSize(700), parquet.MaxRowsPerRowGroup(400)); err != nil {
		t.Fatal(err)
	}
	file := blob.FromBytes(saved.Bytes())
	table, err := Read(file)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	err = table.EachPair(file, func(key string) bool { return key == "wanted" }, func(name, text string) {
		got = append(got, name+": "+text)
	})
	if want := []string{"tags.wanted: in a map", "env.wanted: in a list"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}
