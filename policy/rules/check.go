package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cel.dev/cel-go/common/types/ref"

	"example.com/fpm/events"
	"example.com/fpm/internal/expression"
	"example.com/fpm/internal/formats/document"
)

// Verdict is what the rules of a stage found.
type Verdict struct {
	Findings []events.Finding
	// Undecided has a finding for each rule that could not be worked out. They count unless an error explains them.
	Undecided []events.Finding
}

// Check runs the rules of any stage but Rows.
func (r *Run) Check(stage Stage) (verdict Verdict) {
	for i := range r.Rules[stage] {
		r.apply(&r.Rules[stage][i], &verdict)
	}
	return verdict
}

func (rule *Rule) severity() events.Severity {
	return cmp.Or(events.Severity(strings.ToLower(string(rule.Severity))), events.Error)
}

// finding says what is wrong at a place, which is a variable and perhaps some fields.
func (r *Run) finding(rule *Rule, place, detail string) events.Finding {
	variable, field, _ := strings.Cut(place, ".")
	return events.Finding{
		Policy:   r.Name,
		Rule:     rule.Name,
		Severity: rule.severity(),
		Message:  detail + rule.Message,
		Hint:     rule.Hint,
		File:     cmp.Or(r.given[variable].File, r.given["table"].File),
		Field:    field,
	}
}

// comparison holds the field at a place to a value, and calls broken for each way in which it differs.
type comparison func(place string, want any, broken func(place, detail string)) error

func (r *Run) apply(rule *Rule, verdict *Verdict) {
	undecided := func(place string, err error) {
		detail := fmt.Sprintf("the rule cannot be worked out (%v): ", err)
		verdict.Undecided = append(verdict.Undecided, r.finding(rule, place, detail))
	}
	broken := func(place, detail string) {
		verdict.Findings = append(verdict.Findings, r.finding(rule, place, detail))
	}
	compareEach := func(fields Fields, compare comparison) {
		for _, field := range fields {
			want, err := r.Value(field.Expression)
			if err != nil {
				undecided(field.Name, err)
				continue
			}
			if err := compare(field.Name, want, broken); err != nil {
				undecided(field.Name, err)
			}
		}
	}

	applies, err := r.Holds(rule.When)
	if err != nil {
		undecided(rule.At, err)
		return
	}
	if !applies {
		return
	}
	compareEach(rule.Expect, r.expect)
	compareEach(rule.OneOf, r.oneOf)

	holds, err := r.Holds(rule.Require)
	key, isMissing := expression.MissingKey(err)
	switch {
	case isMissing && !isBlocked(err):
		broken(rule.At, key+" is missing: ")
	case err != nil:
		undecided(rule.At, err)
	case !holds:
		broken(rule.At, r.quote(rule.At))
	}
}

// quote starts a message with the value at a place, if it has one that the budget can pay for.
func (r *Run) quote(place string) string {
	parent, field, err := r.locate(place)
	if err != nil || field == "" {
		return ""
	}
	if err := r.budget.PayForCopy(parent[field]); err != nil {
		return ""
	}
	return "it is " + document.Describe(parent, field) + ": "
}

// locate returns the object that holds the last field of a place. It is nil if the way there ends early.
func (r *Run) locate(place string) (parent document.Object, field string, err error) {
	name, rest, nested := strings.Cut(place, ".")
	value, _ := r.variable(name)
	switch result := value.(type) {
	case error:
		return nil, "", result
	case ref.Val:
		value, err = r.budget.Native(result)
		if err != nil {
			return nil, "", err
		}
	}
	if !nested {
		return document.Object{"": value}, "", nil
	}
	for {
		parent, _ = value.(document.Object)
		field, rest, nested = strings.Cut(rest, ".")
		if !nested {
			return parent, field, nil
		}
		value = parent[field]
	}
}

// expect compares a field with a value. A place that ends in "*" takes a map, and compares each of its entries.
func (r *Run) expect(place string, want any, broken func(place, detail string)) error {
	parent, field, err := r.locate(place)
	if err != nil {
		return err
	}
	prefix := strings.TrimSuffix(place, field)
	wanted := document.Object{field: want}
	if field == "*" {
		entries, isMap := want.(document.Object)
		if !isMap {
			return fmt.Errorf("%s needs a map, and is given %s", place, document.Show(want))
		}
		wanted = entries
	}
	if err := r.budget.PayForCopy(document.Pick(parent, slices.Collect(maps.Keys(wanted))...)); err != nil {
		return err
	}
	for _, difference := range document.Differences(parent, wanted) {
		broken(prefix+difference.Field, "it is "+difference.Got+", and must be "+difference.Want+": ")
	}
	return nil
}

// oneOf looks for a field's value in a list, or among the keys of a map.
func (r *Run) oneOf(place string, allowed any, broken func(place, detail string)) error {
	parent, field, err := r.locate(place)
	if err != nil {
		return err
	}
	if err := r.budget.PayForCopy(parent[field]); err != nil {
		return err
	}
	var choices []any
	switch allowed := allowed.(type) {
	case []any:
		choices = allowed
	case document.Object:
		for _, key := range slices.Sorted(maps.Keys(allowed)) {
			choices = append(choices, key)
		}
	default:
		return fmt.Errorf("one_of needs a list or a map, and is given %s", document.Show(allowed))
	}
	if !slices.ContainsFunc(choices, func(choice any) bool { return document.Equal(choice, parent[field]) }) {
		broken(place, "it is "+document.Describe(parent, field)+", and must be one of "+document.Show(choices)+": ")
	}
	return nil
}
