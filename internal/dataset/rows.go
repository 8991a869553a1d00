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
func SelectRows(t *table.Table, text string) (rows events.RowList, _ error) {
	if t == nil {
		return nil, fault.Refused.Errorf("only a table has rows").Hintf("name the whole submission")
	}
	picks, err := rowTest(t, text)
	for row := 0; err == nil && row < t.Rows; row++ {
		var picked bool
		if picked, err = picks(row); picked {
			rows = append(rows, int64(row)+1)
		} else if err != nil {
			err = fmt.Errorf("at row %d: %w", row+1, err)
		}
	}
	if err != nil {
		return nil, fault.Usage.Errorf("%.200q: %v", text, err).Hintf("give rows such as 3,7,10-12, or CEL over the table's columns such as latency_ms > 1000")
	} else if rows == nil {
		return nil, fault.Refused.Errorf("no row matches %.200q", text).Hintf("check it against the table's values")
	}
	return rows, nil
}

func rowTest(t *table.Table, text string) (func(row int) (bool, error), error) {
	if strings.Trim(text, "0123456789,- ") == "" {
		listed, err := listedRows(t.Rows, text)
		return func(row int) (bool, error) { return listed[row], nil }, err
	}
	scope := expression.Scope{"row": cel.DynType}
	for _, c := range t.Columns {
		if (expression.Scope{c.Name: cel.DynType}).Vet("true", true) == nil {
			scope[c.Name] = cel.DynType
		}
	}
	if err := scope.Vet(text, true); err != nil {
		return nil, err
	}
	program, err := expression.Compile(text)
	budget := &expression.Budget{Left: expression.MaxSteps + expression.RowSteps*int64(t.Rows)}
	return func(row int) (bool, error) {
		whole := sync.OnceValue(func() document.Object { return t.Row(row) })
		result, err := budget.Eval(program, func(name string) (any, bool) {
			if c := t.Column(name); c != nil && c.Kind != table.Other {
				return c.Value(row), true
			} else if name == "row" {
				return whole(), true
			}
			return nil, false
		})
		if err != nil {
			return false, err
		}
		return expression.Truth(result)
	}, err
}

func listedRows(count int, text string) ([]bool, error) {
	listed := make([]bool, count)
	for part := range strings.SplitSeq(strings.ReplaceAll(text, ",", " "), " ") {
		from, to, isRange := strings.Cut(part, "-")
		first, _ := strconv.Atoi(from)
		last, _ := strconv.Atoi(to)
		if !isRange {
			last = first
		}
		if part != "" && (first < 1 || last < first || last > count) {
			return nil, fmt.Errorf("%s is not within the rows 1 to %d", part, count)
		}
		for row := first; part != "" && row <= last; row++ {
			listed[row-1] = true
		}
	}
	return listed, nil
}
