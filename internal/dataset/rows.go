package dataset

import (
	"fmt"
	"strconv"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/expression"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/table"
)

// SelectRows takes a list such as 3,7,10-12, or a CEL condition over the columns of a row.
func SelectRows(t *table.Table, text string) (events.RowList, error) {
	if t == nil {
		return nil, fault.Refused.Errorf("only a table has rows").Hintf("name the whole submission")
	}
	rows, err := matchingRows(t, text)
	if err != nil {
		return nil, fault.Usage.Errorf("%.200q: %v", text, err).
			Hintf("give rows such as 3,7,10-12, or CEL over the table's columns such as latency_ms > 1000")
	}
	if rows == nil {
		return nil, fault.Refused.Errorf("no row matches %.200q", text).Hintf("check it against the table's values")
	}
	return rows, nil
}

// rowTest says whether a row, counted from 0, is selected.
type rowTest func(row int) (bool, error)

func matchingRows(t *table.Table, text string) (rows events.RowList, _ error) {
	parse := parseCondition
	if strings.Trim(text, "0123456789,- ") == "" {
		parse = parseList
	}
	selects, err := parse(t, text)
	if err != nil {
		return nil, err
	}
	for row := range t.Rows {
		selected, err := selects(row)
		if err != nil {
			return nil, fmt.Errorf("at row %d: %w", row+1, err)
		}
		if selected {
			rows = append(rows, int64(row)+1)
		}
	}
	return rows, nil
}

// wholeRow is the variable through which a condition reaches columns whose names are not valid in CEL.
const wholeRow = "row"

func parseCondition(t *table.Table, text string) (rowTest, error) {
	scope := expression.Scope{wholeRow: cel.DynType}
	for _, c := range t.Columns {
		if isVariableName(c.Name) {
			scope[c.Name] = cel.DynType
		}
	}
	if err := scope.Vet(text, true); err != nil {
		return nil, err
	}
	program, err := expression.Compile(text)
	if err != nil {
		return nil, err
	}
	budget := &expression.Budget{Left: expression.MaxSteps + expression.RowSteps*int64(t.Rows)}
	return func(row int) (bool, error) {
		result, err := budget.Eval(program, variablesOf(t, row))
		if err != nil {
			return false, err
		}
		return expression.Truth(result)
	}, nil
}

func isVariableName(name string) bool {
	return expression.Scope{name: cel.DynType}.Vet("true", true) == nil
}

func variablesOf(t *table.Table, row int) func(name string) (any, bool) {
	whole := sync.OnceValue(func() document.Object { return t.Row(row) })
	return func(name string) (any, bool) {
		if c := t.Column(name); c != nil && c.Kind != table.Other {
			return c.Value(row), true
		}
		if name == wholeRow {
			return whole(), true
		}
		return nil, false
	}
}

func parseList(t *table.Table, text string) (rowTest, error) {
	listed := make([]bool, t.Rows)
	for part := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, _ := strconv.Atoi(from) // what is no number is out of range
		last, _ := strconv.Atoi(to)
		if first < 1 || last < first || last > t.Rows {
			return nil, fmt.Errorf("%s is not within the rows 1 to %d", part, t.Rows)
		}
		for row := first; row <= last; row++ {
			listed[row-1] = true
		}
	}
	return func(row int) (bool, error) { return listed[row], nil }, nil
}
