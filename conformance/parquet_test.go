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

	"example.com/fpm/internal/formats/table"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/store/blob"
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

// arrowTypes writes a table with a column of each of Arrow's types, or compares that table with its parts.
const arrowTypes = `
import decimal, glob, itertools, random, sys
import pyarrow as pa, pyarrow.parquet as pq
random.seed(1)
folder, parts = sys.argv[1], 3
if sys.argv[2] == "compare":
    for path in glob.glob(folder + "/*.parquet"):
        source = pq.read_table(path)
        for part in range(parts):
            got = pq.read_table(f"{path}.{part}", page_checksum_verification=True)
            assert got.schema.equals(source.schema, check_metadata=True), (path, got.schema)
            assert pq.read_metadata(f"{path}.{part}").schema.equals(pq.read_metadata(path).schema), path
            for name in source.column_names:
                assert repr(got[name].to_pylist()) == repr(source[name].to_pylist()[part::parts]), (path, part, name)
    sys.exit()
n, pick = 600, random.randrange
def some(make, kind): return pa.array([make() if random.random() < 0.8 else None for _ in range(n)], kind)
few = lambda make: [make() if random.random() < 0.8 else None for _ in range(pick(4))]
table = pa.table({
    "half": some(lambda: pick(2**16), pa.uint16()).view(pa.float16()), "float": some(random.random, pa.float32()),
    "odd": some(lambda: random.choice([-0.0, 0.0, float("nan"), float("inf")]), pa.float64()),
    "tiny": some(lambda: pick(-128, 128), pa.int8()), "huge": some(lambda: pick(2**64), pa.uint64()), "flag": some(lambda: pick(2) > 0, pa.bool_()),
    "money": some(lambda: decimal.Decimal(pick(-10**20, 10**20)) / 1000, pa.decimal128(30, 3)), "fixed": some(lambda: random.randbytes(5), pa.binary(5)),
    "bytes": some(lambda: random.randbytes(pick(9)), pa.binary()), "large": some(lambda: "x" * pick(3), pa.large_string()),
    "day": some(lambda: pick(20000), pa.date32()), "clock": some(lambda: pick(86400), pa.time32("s")), "span": some(lambda: pick(10**6), pa.duration("ms")),
    "when": some(lambda: pick(10**15), pa.timestamp("us", "+02:00")), "none": pa.nulls(n), "kind": some(lambda: "ab"[pick(2)], pa.string()).dictionary_encode(),
    "lists": some(lambda: few(lambda: few(lambda: str(pick(9)))), pa.list_(pa.list_(pa.string()))), "pair": pa.array([[i, -i] for i in range(n)], pa.list_(pa.int32(), 2)),
    "map": some(lambda: [(str(i), pick(9)) for i in range(pick(3))], pa.map_(pa.string(), pa.int64())),
    "struct": some(lambda: {"z": pick(9), "a": few(random.random)}, pa.struct([("z", pa.int64()), ("a", pa.list_(pa.float64()))])),
}).append_column(pa.field("needed", pa.int64(), nullable=False, metadata={"unit": "ms"}), [range(n)]).replace_schema_metadata({"made by": "a test"})
encodings = [{}, {"dictionary_pagesize_limit": 100}, {"use_deprecated_int96_timestamps": True},
    {"use_dictionary": False, "column_encoding": {"half": "BYTE_STREAM_SPLIT", "money": "BYTE_STREAM_SPLIT", "fixed": "DELTA_BYTE_ARRAY", "day": "DELTA_BINARY_PACKED"}}]
for i, (version, more) in enumerate(itertools.product(("1.0", "2.0"), encodings)):
    pq.write_table(table, f"{folder}/{i}.parquet", data_page_version=version, row_group_size=250, data_page_size=300, write_batch_size=50, **more)
`

func TestSplitKeepsEveryTypeOfArrow(t *testing.T) {
	const parts = 3
	w := workplace{T: t, dir: t.TempDir()}
	w.run(os.Getenv("FPM_PYTHON"), "-c", arrowTypes, w.dir, "write")
	paths := synthetic.Must(filepath.Glob(w.path("*.parquet")))
	if len(paths) == 0 {
		t.Fatal("no table was written")
	}
	for _, path := range paths {
		written := 0
		err := table.Split(synthetic.Must(blob.FromFile(path)), parts, func(row int) int { return row % parts }, func(content []byte) error {
			written++
			return os.WriteFile(path+"."+strconv.Itoa(written-1), content, 0o600)
		})
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
	}
	w.run(os.Getenv("FPM_PYTHON"), "-c", arrowTypes, w.dir, "compare")
}
