package conformance

import (
	"cmp"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/synthetic"
	"example.com/fpm/internal/table"
)

// The samples are real tables from several versions of Arrow. Their list gives each one's shape and latency sum.
func TestRealParquetFilesGiveTheirKnownSums(t *testing.T) {
	checked := 0
	for line := range strings.Lines(string(synthetic.Must(os.ReadFile(shared(t, "samples/parquet/SOURCES.md"))))) {
		cells := strings.Split(strings.Trim(line, "| \n"), " | ")
		if !strings.HasSuffix(cells[0], ".parquet") {
			continue
		}
		checked++
		path := shared(t, "samples/parquet/"+cells[0])
		read, err := table.Read(synthetic.Must(blob.FromFile(path)))
		if err != nil {
			t.Fatalf("%s: %v", cells[0], err)
		}
		latency, sum := cmp.Or(read.Column("latency"), read.Column("avg_ms")), 0.0
		for row := range read.Rows {
			sum += latency.Float(row)
		}
		want := synthetic.Must(strconv.ParseFloat(strings.Fields(cells[8])[0], 64))
		if strconv.Itoa(read.Rows) != cells[2] || strconv.Itoa(len(read.Columns)) != cells[3] ||
			read.Column("device").Text(0) != cells[7] || math.Abs(sum/want-1) > 1e-5 {
			t.Errorf("got %d rows, %d columns and the sum %g; want %s", read.Rows, len(read.Columns), sum, line)
		}
	}
	if checked == 0 {
		t.Error("the list names no sample")
	}
}

const arrowVariants = `
import itertools, json, random, sys
import pyarrow as pa, pyarrow.parquet as pq
random.seed(1)
some = lambda make: [make() if random.random() < 0.8 else None for _ in range(3000)]
columns = {"text": some(lambda: "t" * random.randrange(9) + str(random.randrange(2000))), "int": some(lambda: random.randrange(-2**50, 2**50)),
    "small": some(lambda: random.randrange(2**32)), "number": some(random.random), "flag": some(lambda: random.random() < 0.1),
    "same": ["x"] * 3000, "late": [None] * 2000 + [5] * 1000, "none": [None] * 3000}
json.dump(columns, open(sys.argv[1] + "/values.json", "w"))
table = pa.table({**columns, "small": pa.array(columns["small"], pa.uint32()), "none": pa.array(columns["none"], pa.int64()), "nested": [[{"a": 1}]] * 3000})
encodings = [{}, {"dictionary_pagesize_limit": 500}, {"use_dictionary": False, "write_page_checksum": True}] + [
    {"use_dictionary": False, "column_encoding": {"text": text, "int": "DELTA_BINARY_PACKED", "small": "BYTE_STREAM_SPLIT", "number": "BYTE_STREAM_SPLIT", "flag": "RLE"}}
    for text in ("DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY")]
for i, (codec, version, more) in enumerate(itertools.product(("none", "snappy", "zstd", "gzip", "brotli", "lz4"), ("1.0", "2.0"), encodings)):
    pq.write_table(table, f"{sys.argv[1]}/{i}-{codec}.parquet", compression=codec, data_page_version=version, row_group_size=1700, data_page_size=900, write_batch_size=300, **more)
`

func TestEveryEncodingOfArrowGivesItsValues(t *testing.T) {
	dir := t.TempDir()
	if output, err := exec.Command(os.Getenv("FPM_PYTHON"), "-c", arrowVariants, dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	var want map[string][]any
	synthetic.Must(0, json.Unmarshal(synthetic.Must(os.ReadFile(filepath.Join(dir, "values.json"))), &want))
	for _, path := range synthetic.Must(filepath.Glob(filepath.Join(dir, "*.parquet"))) {
		read, err := table.Read(synthetic.Must(blob.FromFile(path)))
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		for name, values := range want {
			for row, value := range values {
				got := read.Column(name).Value(row)
				if integer, ok := got.(int64); ok {
					got = float64(integer)
				}
				if got != value {
					t.Fatalf("%s: %s in row %d is %v, not %v", path, name, row, got, value)
				}
			}
		}
	}
}
