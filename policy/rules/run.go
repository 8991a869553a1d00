package rules

import (
	"errors"
	"fmt"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"example.com/fpm/internal/expression"
	"example.com/fpm/internal/formats/document"
)

// baseBudget is the steps that one policy may take on one submission, before the rows add theirs.
const baseBudget = 2 * expression.MaxSteps

var errBudget = errors.New("the policy has used up its cost limit for one submission")

// Document is the value of a variable, with the file that findings about it name.
type Document struct {
	File  string
	Value any
}

// Run is one policy applied to one submission. One goroutine may use it.
type Run struct {
	*Policy
	given   map[string]Document
	missing map[string]error   // why a variable has no value
	defined map[string]ref.Val // the definitions under "let" that have been worked out
	budget  expression.Budget
}

// Begin starts a run with no variables but the policy's own.
func (p *Policy) Begin() *Run {
	p.warming.Do(func() { go p.warm() })
	return &Run{
		Policy:  p,
		budget:  expression.Budget{Left: baseBudget},
		given:   map[string]Document{},
		missing: map[string]error{},
		defined: map[string]ref.Val{},
	}
}

// While ends the run soon after proceed, which may be nil, gives an error. The rules that are left then cannot be
// worked out, so the caller must not take the findings for a verdict.
func (r *Run) While(proceed func() error) { r.budget.Proceed = proceed }

// Give sets a variable.
func (r *Run) Give(name string, value Document) {
	if _, replaced := r.given[name]; replaced {
		clear(r.defined)
	}
	r.given[name] = value
}

// Withhold says why a variable has no value.
func (r *Run) Withhold(name string, cause error) { r.missing[name] = cause }

// blocked is the failure of something that an expression rests on. Another finding nearly always names its cause.
type blocked struct{ error }

func (r *Run) variable(name string) (any, bool) {
	if given, found := r.given[name]; found {
		return given.Value, true
	}
	if constant, found := r.Constants[name]; found {
		return constant, true
	}
	if value, found := r.defined[name]; found {
		return value, true
	}
	if definition, found := r.lets[name]; found {
		value, err := r.evaluate(definition)
		if err != nil {
			value = blockedBy(name, err)
		}
		r.defined[name] = value
		return value, true
	}
	if cause := r.missing[name]; cause != nil {
		return blockedBy(name, cause), true
	}
	return nil, false
}

func blockedBy(name string, cause error) ref.Val {
	return types.WrapErr(blocked{fmt.Errorf("%s: %w", name, cause)})
}

func isBlocked(err error) bool {
	_, found := errors.AsType[blocked](err)
	return found
}

func (r *Run) evaluate(e *Expression) (ref.Val, error) {
	program, err := e.program()
	if err != nil {
		return nil, err
	}
	value, err := r.budget.Eval(program, r.variable)
	if errors.Is(err, expression.ErrCost) && r.budget.Left == 0 {
		return nil, errBudget
	}
	return value, err
}

// Value works out an expression as a value of package document.
func (r *Run) Value(e *Expression) (any, error) {
	result, err := r.evaluate(e)
	if err != nil {
		return nil, err
	}
	return r.budget.Native(result)
}

// Holds works out a condition. One that is absent holds.
func (r *Run) Holds(e *Expression) (bool, error) {
	if e == nil {
		return true, nil
	}
	result, err := r.evaluate(e)
	if err != nil {
		return false, err
	}
	return expression.Truth(result)
}

// Object works out fields, and leaves out those that are null or that fail. The error names the latter.
func (r *Run) Object(fields Fields) (object document.Object, failures error) {
	object = document.Object{}
	for _, field := range fields {
		value, err := r.Value(field.Expression)
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("policy %s, line %d: %s: %w", r.Name, field.line, field.Name, err))
		} else if value != nil {
			object[field.Name] = value
		}
	}
	return object, failures
}
