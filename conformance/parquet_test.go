package conformance

import (
	"cmp"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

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
