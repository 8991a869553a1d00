package privacy

import (
	"slices"
	"strings"
)

// columns are those of a CSV or TSV text, where the first line names the values below it.
type columns struct {
	separator byte
	roles     []role
}

// columnsOf returns no roles unless the first line is a row of names, and one of them is that of something private.
func columnsOf(text string) columns {
	header, _, hasRows := strings.Cut(text[:min(len(text), windowSize)], "\n")
	at := strings.IndexAny(header, ",;\t")
	if !hasRows || at < 0 || strings.ContainsAny(header, "={") || strings.Contains(header, ": ") {
		return columns{}
	}
	c := columns{separator: header[at]}
	for name := range strings.SplitSeq(header, string(c.separator)) {
		c.roles = append(c.roles, roleOf(name))
	}
	if !slices.ContainsFunc(c.roles, func(r role) bool { return r.isSecret() || r == host || r == address }) {
		return columns{}
	}
	return c
}

// search judges the cells of each row that has as many as the header. It skips the first line, which is the header or
// else the end of a line that an earlier window had whole.
func (c columns) search(text string, inRun bool) []span {
	s := searcher{text: text, inRun: inRun}
	start := strings.IndexByte(text, '\n') + 1
	for line := range strings.Lines(text[start:]) {
		if strings.Count(line, string(c.separator))+1 == len(c.roles) {
			c.judgeRow(&s, start, line)
		}
		start += len(line)
	}
	return s.found
}

func (c columns) judgeRow(s *searcher, start int, line string) {
	const padding = spaces + quotes
	for _, of := range c.roles {
		cell, rest, _ := strings.Cut(line, string(c.separator))
		value := strings.Trim(cell, padding)
		from := start + len(cell) - len(strings.TrimLeft(cell, padding))
		s.judge(of, from, from+len(value))
		start += len(cell) + 1
		line = rest
	}
}

// searchText is search for a file's own text, which may be a table.
func searchText(text string, table columns, inRun bool) []span {
	found := search(text, plain, inRun)
	if table.roles != nil {
		found = append(found, table.search(text, inRun)...)
		sortSpans(found)
	}
	return found
}
