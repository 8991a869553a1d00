package admission

import (
	"fmt"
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
	r.eachValue(usable["partition_policy"], "partition-policy", `must be "balanced_v1"`, isBalanced)
	r.eachValue(usable[phaseColumn], "phase", `must be "prefill" or "decode"`, isPhase)
	r.eachValue(usable[latencyColumn], "latency", "must be finite and above 0", isLatency)
	r.eachValue(usable[powerColumn], "power", "must be finite and not negative", isPower)
	r.checkPoints(usable, oneConfiguration)
	r.sound = len(r.Findings) == before
	r.checkEncoding()
}

func hasValue(c *table.Column, row int) bool { return !c.IsNull(row) }

func isBalanced(c *table.Column, row int) bool { return c.Text(row) == "balanced_v1" }

func isPhase(c *table.Column, row int) bool {
	return c.Text(row) == "prefill" || c.Text(row) == "decode"
}

func isLatency(c *table.Column, row int) bool {
	return c.Float(row) > 0 && !math.IsInf(c.Float(row), 0)
}

func isPower(c *table.Column, row int) bool {
	return c.IsNull(row) || (c.Float(row) >= 0 && !math.IsInf(c.Float(row), 0))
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
	version := r.schemaVersion()
	required := spec.since != 0 && version >= spec.since
	switch {
	case c == nil && required:
		r.add(r.inMain("columns", spec.name, "the column is missing, and schema %d requires it", version), collectAgain)
		return nil
	case c == nil || (c.Kind == table.Null && !required):
		return nil
	case !spec.accepts(c.Kind):
		r.add(r.inMain("columns", spec.name, "the column's type is %s, and must be %s", c.Kind, spec.kind), collectAgain)
		return nil
	}
	if spec.use != perRow && !c.IsNull(0) {
		r.Identity[spec.name] = c.Value(0)
	}
	if required && !r.eachValue(c, spec.rule(), "needs a value", hasValue) {
		return nil
	}
	if !r.checkBounds(c, spec) {
		return nil
	}
	return c
}

// checkBounds reports whether each text or integer of a column is within its limits.
func (r *Report) checkBounds(c *table.Column, spec column) bool {
	switch {
	case c.Kind == table.Text:
		need := fmt.Sprintf("must be non-empty UTF-8 text of at most %d bytes", maxIdentityText)
		return r.eachValue(c, spec.rule(), need, func(c *table.Column, row int) bool {
			if c.IsNull(row) {
				return true
			}
			text := c.Text(row)
			return (spec.zeroOK || strings.TrimSpace(text) != "") && len(text) <= maxIdentityText && utf8.ValidString(text)
		})
	case spec.kind == table.Integer:
		least := int64(1)
		if spec.zeroOK {
			least = 0
		}
		need := fmt.Sprintf("must be from %d to %d", least, int64(math.MaxUint32))
		return r.eachValue(c, spec.rule(), need, func(c *table.Column, row int) bool {
			return c.IsNull(row) || (c.Int(row) >= least && c.Int(row) <= math.MaxUint32)
		})
	}
	return true
}

// eachValue reports the rows of a column whose values are not good, in one finding.
func (r *Report) eachValue(c *table.Column, rule, need string, good func(c *table.Column, row int) bool) bool {
	if c == nil {
		return false
	}
	var bad table.Group
	if !c.IsUniform() {
		bad = failing(r.Table.Rows, func(row int) bool { return good(c, row) })
	} else if !good(c, 0) {
		bad.Count = r.Table.Rows
	}
	if bad.Count > 0 {
		finding := r.inMain(rule, c.Name, "it is %s, and %s", document.Show(c.Value(bad.First)), need)
		r.add(bad.Place(finding), collectAgain)
	}
	return bad.Count == 0
}

func failing(rows int, good func(row int) bool) (bad table.Group) {
	for row := range rows {
		if good(row) {
			continue
		}
		if bad.Count == 0 {
			bad.First = row
		}
		bad.Count++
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
		finding := r.inMain("one-configuration", c.Name, "the table mixes configurations: row 1 has %s, and this row has %s",
			document.Show(c.Value(0)), document.Show(c.Value(other.First)))
		r.add(other.Place(finding), `make one table of each configuration with "fpm split"`)
	}
	return one
}

// checkPoints reads the rows as points, if their coordinates are usable.
func (r *Report) checkPoints(usable map[string]*table.Column, oneConfiguration bool) {
	phase, batch, prefill, kv := usable[phaseColumn], usable[batchColumn], usable[prefillColumn], usable[kvColumn]
	if phase == nil || batch == nil || prefill == nil || kv == nil {
		return
	}
	r.checkPrefillTokens(phase, prefill)
	if !oneConfiguration {
		return // each configuration may have every coordinate
	}
	r.Points = make(table.Points, r.Table.Rows)
	latency := usable[latencyColumn]
	for row := range r.Points {
		r.Points[row] = table.Point{Row: int32(row), Coordinate: table.Coordinate{
			Prefill:       phase.Text(row) == "prefill",
			Batch:         uint32(batch.Int(row)),
			PrefillTokens: uint32(prefill.Int(row)),
			KVTokens:      uint32(kv.Int(row)),
		}}
		if latency != nil {
			r.Points[row].Latency = latency.Float(row)
		}
	}
	r.Points.Sort()
	r.checkUniqueRows()
}

func (r *Report) checkPrefillTokens(phase, prefill *table.Column) {
	bad := failing(r.Table.Rows, func(row int) bool {
		switch phase.Text(row) {
		case "prefill":
			return prefill.Int(row) > 0
		case "decode":
			return prefill.Int(row) == 0
		}
		return true // another finding names the phase
	})
	if bad.Count == 0 {
		return
	}
	finding := r.inMain("coordinate", prefillColumn,
		"a %s row has %d prefill tokens; prefill rows need some, and decode rows have none",
		phase.Text(bad.First), prefill.Int(bad.First))
	r.add(bad.Place(finding), collectAgain)
}

// checkUniqueRows needs the points sorted.
func (r *Report) checkUniqueRows() {
	twice := failing(len(r.Points), func(i int) bool {
		return i == 0 || r.Points[i].Coordinate != r.Points[i-1].Coordinate
	})
	if twice.Count == 0 {
		return
	}
	point, earlier := r.Points[twice.First], r.Points[twice.First-1]
	twice.First = int(point.Row)
	finding := r.inMain("unique-rows", "", "duplicate row key: row %d has this coordinate too (%s)",
		earlier.Row+1, point.Coordinate)
	r.add(twice.Place(finding), "keep one measurement of each coordinate")
}

// checkEncoding warns of tables that are sound, but that the simulator's loader cannot read.
func (r *Report) checkEncoding() {
	const hint = "write the table with zstd, int64 and double before you submit it"
	for _, codec := range r.Table.Codecs {
		if !slices.Contains([]string{"ZSTD", "SNAPPY", "UNCOMPRESSED"}, codec) {
			r.warn(r.inMain("loader-encoding", "",
				"it is compressed with %s, and the simulator's loader reads only zstd and snappy",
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
		r.warn(r.inMain("loader-encoding", "",
			"%s: stored as int32 or float32, and the simulator's loader reads only int64 and double",
			strings.Join(narrow, ", ")), hint)
	}
	if r.schemaVersion() >= schemaWithPower && r.Table.Column(powerColumn) == nil {
		r.warn(r.inMain("columns", powerColumn, "the column is missing, and schema 8 has it"),
			"declare schema 7, or add the column")
	}
}
