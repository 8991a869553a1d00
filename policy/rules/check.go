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
		Policy: r.Name, Rule: rule.Name, Severity: rule.severity(), Hint: rule.Hint, Message: detail + rule.Message,
		File: cmp.Or(r.given[variable].File, r.given["table"].File), Field: field,
	}
}

func (r *Run) apply(rule *Rule, verdict *Verdict) {
	undecided := func(place string, err error) {
		verdict.Undecided = append(verdict.Undecided, r.finding(rule, place, fmt.Sprintf("the rule cannot be worked out (%v): ", err)))
	}
	broken := func(place, detail string) {
		verdict.Findings = append(verdict.Findings, r.finding(rule, place, detail))
	}
	if applies, err := r.Holds(rule.When); err != nil {
		undecided(rule.At, err)
		return
	} else if !applies {
		return
	}
	for _, test := range []struct {
		fields Fields
		judge  func(place string, want any, broken func(place, detail string)) error
	}{{rule.Expect, r.expect}, {rule.OneOf, r.oneOf}} {
		for _, field := range test.fields {
			want, err := r.Value(field.Expression)
			if err == nil {
				err = test.judge(field.Name, want, broken)
			}
			if err != nil {
				undecided(field.Name, err)
			}
		}
	}
	holds, err := r.Holds(rule.Require)
	switch key, lacks := expression.MissingKey(err); {
	case lacks && !isBlocked(err):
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
	if err != nil || field == "" || r.budget.PayForCopy(parent[field]) != nil {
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
		if value, err = r.budget.Native(result); err != nil {
			return nil, "", err
		}
	}
	if !nested {
		return document.Object{"": value}, "", nil
	}
	for field = rest; ; value, field = parent[name], rest {
		parent, _ = value.(document.Object)
		if name, rest, nested = strings.Cut(field, "."); !nested {
			return parent, field, nil
		}
	}
}

// expect compares a field with a value. A place that ends in "*" takes a map, and compares each of its entries.
func (r *Run) expect(place string, want any, broken func(place, detail string)) error {
	parent, field, err := r.locate(place)
	if err != nil {
		return err
	}
	prefix, wanted := strings.TrimSuffix(place, field), document.Object{field: want}
	if field == "*" {
		var isMap bool
		if wanted, isMap = want.(document.Object); !isMap {
			return fmt.Errorf("%s needs a map, and is given %s", place, document.Show(want))
		}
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
	choices, isList := allowed.([]any)
	if object, isMap := allowed.(document.Object); isMap {
		for _, key := range slices.Sorted(maps.Keys(object)) {
			choices = append(choices, key)
		}
	} else if !isList {
		return fmt.Errorf("one_of needs a list or a map, and is given %s", document.Show(allowed))
	}
	if !slices.ContainsFunc(choices, func(choice any) bool { return document.Equal(choice, parent[field]) }) {
		broken(place, "it is "+document.Describe(parent, field)+", and must be one of "+document.Show(choices)+": ")
	}
	return nil
}
