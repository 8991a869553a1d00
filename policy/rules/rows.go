package rules

import (
	"slices"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/internal/expression"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/table"
)

// CheckRows runs each row rule once for each distinct combination of the columns that it names.
// A rule gives at most one finding, at the first row that breaks it.
func (r *Run) CheckRows(t *table.Table) (verdict Verdict) {
	r.budget.Left += expression.RowSteps * int64(t.Rows)
	for i := range r.Rules[Rows] {
		rule := &r.Rules[Rows][i]
		columns, row := rule.columns(t), document.Object{}
		r.given["row"] = Document{Value: row}
		groups, _ := t.Groups(columns...)
		var first events.Finding
		var bad table.Group
		for _, group := range groups {
			for _, c := range columns {
				row[c.Name] = c.Value(group.First)
			}
			var found Verdict
			if r.apply(rule, &found); len(found.Undecided) > 0 {
				verdict.Undecided = append(verdict.Undecided, table.Group{First: group.First}.Place(found.Undecided[0]))
				break
			}
			if len(found.Findings) > 0 {
				if bad.Count == 0 {
					first, bad.First = found.Findings[0], group.First
				}
				bad.Count += group.Count
			}
		}
		if bad.Count > 0 {
			verdict.Findings = append(verdict.Findings, bad.Place(first))
		}
	}
	delete(r.given, "row")
	return verdict
}

// columns returns those of the table's columns that the rule can see.
func (rule *Rule) columns(t *table.Table) []*table.Column {
	var names []string
	all := false
	for _, field := range rule.parts() {
		if name, inRow := strings.CutPrefix(field.Name, "row."); inRow || field.Name == "row" {
			names, all = append(names, name), all || name == "*" || !inRow
		}
		if field.Expression == nil {
			continue
		}
		if program, err := field.program(); err == nil {
			named, whole := program.Fields("row")
			names, all = append(names, named...), all || whole
		}
	}
	return slices.DeleteFunc(slices.Clone(t.Columns), func(c *table.Column) bool {
		return c.Kind == table.Other || (!all && !slices.Contains(names, c.Name))
	})
}
