package admission

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/table"
)

const (
	maxIdentityText = 1024
	collectAgain    = "correct the collector's output and write the table again"
)

func (r *Report) checkTable() {
	if r.Table.Rows == 0 {
		r.add(r.inMain("rows", "", "the table has no rows"), collectAgain)
		return
	}
	r.Identity = document.Object{}
	before := len(r.Findings)
	usable := map[string]*table.Column{}
	for _, spec := range schema {
		if c := r.checkColumn(spec); c != nil {
			usable[spec.name] = c
		}
	}
	oneConfiguration := r.checkOneConfiguration()
	r.eachValue(usable["partition_policy"], "partition-policy", `must be "balanced_v1"`, func(c *table.Column, row int) bool {
		return c.Text(row) == "balanced_v1"
	})
	r.eachValue(usable[phaseColumn], "phase", `must be "prefill" or "decode"`, func(c *table.Column, row int) bool {
		return c.Text(row) == "prefill" || c.Text(row) == "decode"
	})
	r.eachValue(usable[latencyColumn], "latency", "must be finite and above 0", func(c *table.Column, row int) bool {
		return c.Float(row) > 0 && !math.IsInf(c.Float(row), 0)
	})
	r.eachValue(usable[powerColumn], "power", "must be finite and not negative", func(c *table.Column, row int) bool {
		return c.IsNull(row) || (c.Float(row) >= 0 && !math.IsInf(c.Float(row), 0))
	})
	r.checkPoints(usable, oneConfiguration)
	r.sound = len(r.Findings) == before
	r.checkEncoding()
}

// schemaVersion is the sidecar's, or the most lenient one while that is unknown.
func (r *Report) schemaVersion() int64 {
	if version, _ := r.Sidecar["schema_version"].(int64); version >= oldestSchema && version <= newestSchema {
		return version
	}
	return oldestSchema
}

// checkColumn returns the column if every row has a usable value of the right type.
func (r *Report) checkColumn(spec column) *table.Column {
	c := r.Table.Column(spec.name)
	required := spec.since != 0 && r.schemaVersion() >= spec.since
	switch {
	case c == nil && required:
		r.add(r.inMain("columns", spec.name, "the column is missing, and schema %d requires it", r.schemaVersion()), collectAgain)
		return nil
	case c == nil || (c.Kind == table.Null && !required):
		return nil
	case c.Kind != spec.kind && c.Kind != table.Null && (spec.kind != table.Number || c.Kind != table.Integer):
		r.add(r.inMain("columns", spec.name, "the column's type is %s, and must be %s", c.Kind, spec.kind), collectAgain)
		return nil
	}
	if spec.use != perRow && !c.IsNull(0) {
		r.Identity[spec.name] = c.Value(0)
	}
	rule := "values"
	if spec.name == latencyColumn {
		rule = "latency"
	} else if spec.use == perRow && spec.kind == table.Integer {
		rule = "coordinate"
	}
	ok := !required || r.eachValue(c, rule, "needs a value", func(c *table.Column, row int) bool { return !c.IsNull(row) })
	switch {
	case !ok:
	case c.Kind == table.Text:
		ok = r.eachValue(c, rule, "must be non-empty UTF-8 text of at most 1024 bytes", func(c *table.Column, row int) bool {
			return c.IsNull(row) || ((spec.zeroOK || strings.TrimSpace(c.Text(row)) != "") &&
				len(c.Text(row)) <= maxIdentityText && utf8.ValidString(c.Text(row)))
		})
	case spec.kind == table.Integer:
		least, need := int64(1), "must be from 1 to 4294967295"
		if spec.zeroOK {
			least, need = 0, "must be from 0 to 4294967295"
		}
		ok = r.eachValue(c, rule, need, func(c *table.Column, row int) bool {
			return c.IsNull(row) || (c.Int(row) >= least && c.Int(row) <= math.MaxUint32)
		})
	}
	if !ok {
		return nil
	}
	return c
}

// eachValue reports the rows of a column whose values are not good, in one finding.
func (r *Report) eachValue(c *table.Column, rule, need string, good func(c *table.Column, row int) bool) bool {
	if c == nil {
		return false
	}
	var bad table.Group
	if c.IsUniform() {
		if !good(c, 0) {
			bad.Count = r.Table.Rows
		}
	} else {
		bad = failing(r.Table.Rows, func(row int) bool { return good(c, row) })
	}
	if bad.Count > 0 {
		r.add(bad.Place(r.inMain(rule, c.Name, "it is %s, and %s", document.Show(c.Value(bad.First)), need)), collectAgain)
	}
	return bad.Count == 0
}

func failing(rows int, good func(row int) bool) (bad table.Group) {
	for row := range rows {
		if !good(row) {
			if bad.Count++; bad.Count == 1 {
				bad.First = row
			}
		}
	}
	return bad
}

func (r *Report) checkOneConfiguration() bool {
	one := true
	for _, c := range IdentityColumns(r.Table) {
		if c.IsUniform() {
			continue
		}
		one = false
		other := failing(r.Table.Rows, func(row int) bool { return c.Code(row) == c.Code(0) })
		r.add(other.Place(r.inMain("one-configuration", c.Name, "the table mixes configurations: row 1 has %s, and this row has %s",
			document.Show(c.Value(0)), document.Show(c.Value(other.First)))), `make one table of each configuration with "fpm split"`)
	}
	return one
}

func (r *Report) checkPoints(usable map[string]*table.Column, oneConfiguration bool) {
	phase, batch, prefill, kv := usable[phaseColumn], usable[batchColumn], usable[prefillColumn], usable[kvColumn]
	if phase == nil || batch == nil || prefill == nil || kv == nil {
		return
	}
	if bad := failing(r.Table.Rows, func(row int) bool {
		return (phase.Text(row) != "prefill" || prefill.Int(row) > 0) && (phase.Text(row) != "decode" || prefill.Int(row) == 0)
	}); bad.Count > 0 {
		r.add(bad.Place(r.inMain("coordinate", prefillColumn, "a %s row has %d prefill tokens; prefill rows need some, and decode rows have none",
			phase.Text(bad.First), prefill.Int(bad.First))), collectAgain)
	}
	if !oneConfiguration {
		return // each configuration may have every coordinate
	}
	r.Points = make(table.Points, r.Table.Rows)
	latency := usable[latencyColumn]
	for row := range r.Points {
		r.Points[row] = table.Point{Row: int32(row), Coordinate: table.Coordinate{
			Prefill: phase.Text(row) == "prefill",
			Batch:   uint32(batch.Int(row)), PrefillTokens: uint32(prefill.Int(row)), KVTokens: uint32(kv.Int(row)),
		}}
		if latency != nil {
			r.Points[row].Latency = latency.Float(row)
		}
	}
	r.Points.Sort()
	if twice := failing(len(r.Points), func(i int) bool { return i == 0 || r.Points[i].Coordinate != r.Points[i-1].Coordinate }); twice.Count > 0 {
		point, earlier := r.Points[twice.First], r.Points[twice.First-1]
		twice.First = int(point.Row)
		r.add(twice.Place(r.inMain("unique-rows", "", "duplicate row key: row %d has this coordinate too (%s)",
			earlier.Row+1, point.Coordinate)), "keep one measurement of each coordinate")
	}
}

// checkEncoding warns of tables that are sound, but that the simulator's loader cannot read.
func (r *Report) checkEncoding() {
	const hint = "write the table with zstd, int64 and double before you submit it"
	for _, codec := range r.Table.Codecs {
		if !slices.Contains([]string{"ZSTD", "SNAPPY", "UNCOMPRESSED"}, codec) {
			r.warn(r.inMain("loader-encoding", "", "it is compressed with %s, and the simulator's loader reads only zstd and snappy",
				strings.ToLower(codec)), hint)
		}
	}
	var narrow []string
	for _, spec := range schema {
		if c := r.Table.Column(spec.name); c != nil && c.Narrow && c.Kind != table.Null {
			narrow = append(narrow, c.Name)
		}
	}
	if narrow != nil {
		r.warn(r.inMain("loader-encoding", "", "%s: stored as int32 or float32, and the simulator's loader reads only int64 and double",
			strings.Join(narrow, ", ")), hint)
	}
	if r.schemaVersion() >= 8 && r.Table.Column(powerColumn) == nil {
		r.warn(r.inMain("columns", powerColumn, "the column is missing, and schema 8 has it"), "declare schema 7, or add the column")
	}
}
