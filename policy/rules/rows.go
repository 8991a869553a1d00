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
		r.applyToRows(&r.Rules[Rows][i], t, &verdict)
	}
	delete(r.given, "row")
	return verdict
}

func (r *Run) applyToRows(rule *Rule, t *table.Table, verdict *Verdict) {
	row := document.Object{}
	r.given["row"] = Document{Value: row}
	columns := rule.columns(t)
	groups, _ := t.Groups(columns...)
	var first events.Finding
	var bad table.Group
	for _, group := range groups {
		for _, c := range columns {
			row[c.Name] = c.Value(group.First)
		}
		var found Verdict
		r.apply(rule, &found)
		if len(found.Undecided) > 0 {
			verdict.Undecided = append(verdict.Undecided, table.Group{First: group.First}.Place(found.Undecided[0]))
			break
		}
		if len(found.Findings) == 0 {
			continue
		}
		if bad.Count == 0 {
			first = found.Findings[0]
			bad.First = group.First
		}
		bad.Count += group.Count
	}
	if bad.Count > 0 {
		verdict.Findings = append(verdict.Findings, bad.Place(first))
	}
}

// columns returns those of the table's columns that the rule can see.
func (rule *Rule) columns(t *table.Table) []*table.Column {
	var names []string
	all := false
	for _, field := range rule.parts() {
		if field.Name == "row" || field.Name == "row.*" {
			all = true
		} else if name, inRow := strings.CutPrefix(field.Name, "row."); inRow {
			names = append(names, name)
		}
		if field.Expression == nil {
			continue
		}
		program, err := field.program()
		if err != nil {
			continue // apply reports it
		}
		named, whole := program.Fields("row")
		names = append(names, named...)
		all = all || whole
	}
	return slices.DeleteFunc(slices.Clone(t.Columns), func(c *table.Column) bool {
		return c.Kind == table.Other || (!all && !slices.Contains(names, c.Name))
	})
}
