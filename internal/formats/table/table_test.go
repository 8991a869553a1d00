package table

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/store/blob"
)

func mustRead(t *testing.T, content []byte) *Table {
	t.Helper()
	table, err := Read(blob.FromBytes(content))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func fromObjects(t *testing.T, names []string, rows ...document.Object) *Table {
	t.Helper()
	content, err := FromObjects(names, rows)
	if err != nil {
		t.Fatal(err)
	}
	return mustRead(t, content)
}

func TestAColumnTakesTheTypeOfItsValues(t *testing.T) {
	got := fromObjects(t, []string{"text", "whole", "part", "flag", "mixed", "none"},
		document.Object{"text": "a", "part": 0.5, "flag": true, "mixed": int64(1)},
		document.Object{"text": "b", "whole": int64(2), "flag": false, "mixed": []any{"x"}})
	for row, want := range []document.Object{
		{"text": "a", "whole": nil, "part": 0.5, "flag": true, "mixed": "1", "none": nil},
		{"text": "b", "whole": int64(2), "part": nil, "flag": false, "mixed": `["x"]`, "none": nil},
	} {
		if !reflect.DeepEqual(got.Row(row), want) {
			t.Errorf("got %v, want %v", got.Row(row), want)
		}
	}
	if kind := got.Column("none").Kind; kind != Null {
		t.Errorf("a column without values is of the kind %s", kind)
	}
}

func TestGroupsAreInOrderOfFirstAppearance(t *testing.T) {
	row := func(a, b any) document.Object { return document.Object{"a": a, "b": b, "same": "x"} }
	table := fromObjects(t, []string{"a", "b", "same"}, row("p", nil), row("q", nil), row("p", "r"), row("p", nil))
	groups, ofRow := table.Groups(table.Column("a"), table.Column("same"), table.Column("absent"), table.Column("b"))
	want := []Group{{First: 0, Count: 2}, {First: 1, Count: 1}, {First: 2, Count: 1}}
	if !slices.Equal(groups, want) || !slices.Equal(ofRow, []int32{0, 1, 2, 0}) {
		t.Fatalf("got %v and %v, want %v", groups, ofRow, want)
	}
	if got := table.Distinct("b"); !slices.Equal(got, []any{nil, "r"}) {
		t.Errorf("the distinct values are %v", got)
	}
	if finding := groups[0].Place(events.Finding{}); finding.Row != 1 || !strings.Contains(finding.Message, "1 more") {
		t.Errorf("the finding is %+v", finding)
	}
}

func TestWhatIsNoParquetFileIsCalledWhatItIs(t *testing.T) {
	for content, want := range map[string]string{
		"": "it is empty",
		"version https://git-lfs.github.com/spec/v1": "Git LFS pointer",
		"a,b\n1,2\n":                     "not a Parquet file",
		"PAR1 and then it stops":         "truncated",
		"PAR1 junk \x04\x00\x00\x00PAR1": "damaged",
	} {
		if _, err := Read(blob.FromBytes([]byte(content))); !fault.Is(err, fault.Refused) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", content, err, want)
		}
	}
}

func TestEachTextReachesIntoListsAndMaps(t *testing.T) {
	content := nestedFile(t, 8)
	seen := map[string]bool{}
	err := mustRead(t, content).EachText(blob.FromBytes(content), func(column, text string) { seen[column+": "+text] = true })
	for _, want := range []string{"same: same", "lists: 5", "tags.key: k", "tags.value: 7"} {
		if err != nil || !seen[want] {
			t.Errorf("%q is not among %v; %v", want, seen, err)
		}
	}
}

func syntheticPoints(from, to int) (points Points) {
	for i := from; i < to; i++ {
		coordinate := Coordinate{Prefill: i%2 == 0, Batch: uint32(1 + i%3), KVTokens: uint32(i)}
		points = append(points, Point{Coordinate: coordinate, Row: int32(i), Latency: 1 + float64(i)/7})
	}
	points.Sort()
	return points
}

func TestAFingerprintIsOfTheMeasurementsAlone(t *testing.T) {
	original := syntheticPoints(0, 40)
	fingerprint, sketch := original.Identify()
	rewritten := slices.Clone(original)
	slices.Reverse(rewritten)
	for i := range rewritten {
		rewritten[i].Row, rewritten[i].Latency = int32(i), float64(float32(rewritten[i].Latency))
	}
	rewritten.Sort()
	if same, sameSketch := rewritten.Identify(); same != fingerprint || !slices.Equal(sameSketch, sketch) {
		t.Error("another row order and 32-bit latencies give another fingerprint")
	}
	rewritten[3].Latency *= 1.0001
	if other, _ := rewritten.Identify(); other == fingerprint || rewritten.Grid() != original.Grid() {
		t.Error("another latency must change the fingerprint, and not the grid")
	}
	if want := slices.Sorted(slices.Values(original.Hashes()))[:sketchSize]; !slices.Equal(original.Smallest(sketchSize), want) {
		t.Error("the sketch does not have the smallest hashes")
	}
}

func TestCoverageAndFind(t *testing.T) {
	old, successor := syntheticPoints(0, 30), syntheticPoints(10, 35)
	if got, want := Coverage(old, successor), (events.Coverage{Lost: 10, Kept: 20, Added: 5}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	for _, point := range old {
		at, found := successor.Find(point.Coordinate)
		if found != (point.Row >= 10) || (found && !IsSame(&point, &successor[at])) {
			t.Errorf("%s is found at %d: %v", point.Coordinate, at, found)
		}
	}
}

func TestByKVCutsSeriesWithoutReorderingItsPoints(t *testing.T) {
	at := func(prefill, kv uint32) Point {
		return Point{Coordinate: Coordinate{PrefillTokens: prefill, KVTokens: kv}}
	}
	points := Points{at(1, 0), at(1, 8), at(2, 0)}
	if got, want := points.ByKV(), []Points{{at(1, 0), at(2, 0)}, {at(1, 8)}}; !reflect.DeepEqual(got, want) || points[1] != at(1, 8) {
		t.Errorf("got %v, and left %v", got, points)
	}
}
