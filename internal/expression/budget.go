package expression

import (
	"errors"

	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
)

// Work is counted in steps: about one for each operation, and one for each item that an operation visits. Making an
// item takes several, so the limit on steps is one on memory too. No clock is involved, so the count is the same on
// every machine.
const (
	// MaxSteps is the most that one expression may take, however large its budget.
	MaxSteps = 20_000_000
	// RowSteps is what each row adds to the budget of work on a table.
	RowSteps = 2_000

	stepsPerCheck = 10_000 // between two calls of Proceed
)

// ErrCost means that an expression was stopped for taking too many steps.
var ErrCost = errors.New("it passes the cost limit")

// Budget is the steps that several evaluations share. One goroutine may use it.
type Budget struct {
	// Left is the steps that remain.
	Left int64
	// Proceed, if set, is called every so often. Its error ends the evaluation.
	Proceed func() error

	ownLeft   int64 // of the expression that is running
	unchecked int64 // steps since Proceed was called

	patterns     map[string]*pattern
	patternSteps int64 // what those took to compile
}

// spend takes steps before the work that they pay for.
func (b *Budget) spend(steps int64) error {
	available := max(0, min(b.Left, b.ownLeft))
	taken := min(steps, available)
	b.Left -= taken
	b.ownLeft -= taken
	if steps > available {
		return ErrCost
	}
	b.unchecked += steps
	if b.unchecked < stepsPerCheck || b.Proceed == nil {
		return nil
	}
	if err := b.Proceed(); err != nil {
		return err // and the next step asks again
	}
	b.unchecked = 0
	return nil
}

// beginExpression gives an expression its own limit. A variable may itself be an expression, so they can nest.
func (b *Budget) beginExpression() (end func()) {
	outer := b.ownLeft
	b.ownLeft = MaxSteps
	return func() { b.ownLeft = outer }
}

// Variables gives each variable's value when an expression needs it.
type Variables func(name string) (any, bool)

// Eval runs a program. Its error is ErrCost, that of Proceed, or the expression's own.
func (b *Budget) Eval(p *Program, variables Variables) (ref.Val, error) {
	defer b.beginExpression()()
	if err := b.spend(p.steps); err != nil {
		return nil, err
	}
	run := &evaluation{budget: b, variables: variables}
	value, _, err := p.program.Eval(run)
	if run.stopped != nil {
		return nil, run.stopped
	}
	return value, err
}

// PayForCopy takes the steps of writing out a value, which may be CEL's or of package document.
func (b *Budget) PayForCopy(value any) error {
	defer b.beginExpression()()
	return b.spend(weigh(value).toCopy())
}

// Native turns a result into a value of package document. An empty optional gives nil.
func (b *Budget) Native(value ref.Val) (any, error) {
	if err := b.PayForCopy(value); err != nil {
		return nil, err
	}
	return native(value)
}

// evaluation is one run of a program. It implements cel.Activation.
type evaluation struct {
	budget    *Budget
	variables Variables
	stopped   error
}

// evaluationName is how a running program finds its evaluation. No expression can spell it.
const evaluationName = "@evaluation"

func evaluationOf(frame *interpreter.ExecutionFrame) *evaluation {
	found, _ := frame.ResolveName(evaluationName)
	return found.(*evaluation)
}

func (e *evaluation) ResolveName(name string) (any, bool) {
	if name == evaluationName {
		return e, true
	}
	return e.variables(name)
}

func (*evaluation) Parent() interpreter.Activation { return nil }

// stopOn unwinds the program. An error value would not do: "||" and "&&" go on after one.
func (e *evaluation) stopOn(err error) {
	if err != nil {
		e.stopped = err
		panic(interpreter.EvalCancelledError{Message: err.Error()})
	}
}
