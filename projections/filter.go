package projections

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/fpm/fault"
	"example.com/fpm/internal/expression"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// viewFields finds the fields of a View by their JSON names, so that a filter sees exactly what show prints.
var viewFields = sync.OnceValue(func() map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for field := range reflect.TypeFor[catalog.Submission]().Fields() {
		if name := field.Tag.Get("json"); name != "" {
			fields[name] = field
		}
	}
	return fields
})

var filterScope = sync.OnceValue(func() expression.Scope {
	kinds := map[reflect.Kind]*cel.Type{reflect.String: cel.StringType, reflect.Array: cel.StringType, reflect.Bool: cel.BoolType, reflect.Int64: cel.IntType}
	variables := expression.Scope{}
	for name, field := range viewFields() {
		variables[name] = cmp.Or(kinds[field.Type.Kind()], cel.DynType)
	}
	return variables
})

// The budget of a filter, in the steps of package expression. It is one for a whole listing, and each submission adds
// a little to it. So an ordinary filter gets through any number of submissions, and a costly one is refused early.
const (
	filterSteps        = 5_000_000
	stepsPerSubmission = 10_000
)

// Filter is a --where expression. One goroutine may use it.
type Filter struct {
	program *expression.Program
	budget  expression.Budget
	search  Search                     // what the expression implies
	exact   bool                       // and it says no more than that
	related bool                       // it looks at what other submissions say
	objects map[string]document.Object // parsed identities, which many submissions share
}

// NewFilter compiles an expression over the fields of a View.
func NewFilter(source string) (*Filter, error) {
	f := &Filter{objects: map[string]document.Object{}, budget: expression.Budget{Left: filterSteps}}
	err := filterScope().Vet(source, true)
	if err == nil {
		f.program, err = expression.Compile(source)
	}
	if err != nil {
		return nil, FilterError(err)
	}
	f.related = strings.Contains(source, "findings") || strings.Contains(source, "other_claims")
	demands, whole := f.program.Demands()
	f.exact = whole
	for path, value := range demands {
		if i := slices.Index(FacetPaths[:], path); i >= 0 && value != true && value != "" {
			f.search.Facets[i] = value.(string)
		} else if path == "current" && value == true {
			f.search.Current = true
		} else if text, _ := value.(string); path == "status" && text != "" {
			f.search.Statuses = []ledger.Status{ledger.Status(text)}
		} else {
			f.exact = false
		}
	}
	return f, nil
}

// While has the filter, which may be nil, end with the first error that proceed gives.
func (f *Filter) While(proceed func() error) {
	if f == nil {
		return
	}
	f.budget.Proceed = func() error {
		if err := proceed(); err != nil {
			return stopped{err}
		}
		return nil
	}
}

// stopped is an error that is no fault of the expression.
type stopped struct{ error }

// Spent is the part of its budget that the filter, which may be nil, has used up.
func (f *Filter) Spent() int64 {
	if f == nil {
		return 0
	}
	return filterSteps - f.budget.Left
}

// Resume has the filter, which may be nil, go on from what Spent gave at the end of the page before.
func (f *Filter) Resume(spent int64) {
	if f != nil {
		f.budget.Left = filterSteps - min(max(spent, 0), filterSteps)
	}
}

// Narrow gives a search that finds at least all that match the filter, which may be nil, and have one of the statuses.
func (f *Filter) Narrow(statuses []ledger.Status) Search {
	if f == nil {
		return Search{Statuses: statuses}
	}
	search := f.search
	if search.Statuses == nil {
		search.Statuses = statuses
	} else if len(statuses) > 0 && !slices.Contains(statuses, search.Statuses[0]) {
		search.Statuses = []ledger.Status{""}
	}
	return search
}

// Confirms is Matches for a submission that the narrowed search has found.
func (f *Filter) Confirms(state *State, n ledger.Number, size int64) (matches bool, missing string, err error) {
	if f == nil || f.exact {
		return true, "", nil
	}
	submission, _ := state.SubmissionAt(n, size)
	if f.related {
		return f.Matches(state.View(submission, size))
	}
	view, _ := state.plainView(submission, size)
	return f.Matches(view)
}

// FilterError explains a fault in a --where expression.
func FilterError(cause error) error {
	return fault.Usage.Errorf("--where: %.500v", cause).
		Hintf(`write CEL over the fields of "fpm show --json", such as identity.system == "h100_sxm"`)
}

// Matches applies the filter. A submission that lacks a field which the expression needs does not match;
// missing then names the field.
func (f *Filter) Matches(view *catalog.Submission) (matches bool, missing string, err error) {
	f.budget.Left = min(f.budget.Left+stepsPerSubmission, filterSteps)
	result, err := f.budget.Eval(f.program, f.variables(view))
	if err == nil {
		matches, err = expression.Truth(result)
	}
	if err == nil {
		return matches, "", nil
	}
	if stop, isStop := errors.AsType[stopped](err); isStop {
		return false, "", stop.error
	}
	if errors.Is(err, expression.ErrCost) {
		return false, "", ErrCostlyFilter
	}
	if key, lacks := expression.MissingKey(err); lacks {
		return false, key, nil
	}
	return false, "", FilterError(err)
}

// ErrCostlyFilter refuses a filter that has used up its budget.
var ErrCostlyFilter = fault.Usage.
	Errorf("--where: it passes the cost limit of %d steps, and %d more for each submission", filterSteps, stepsPerSubmission).
	WithCode("costly-filter").Hintf(`make it simpler, or filter the output of "fpm list --json"`)

// variables converts each field at most once, since that work is not counted.
func (f *Filter) variables(view *catalog.Submission) expression.Variables {
	converted := map[string]any{}
	return func(name string) (any, bool) {
		field, known := viewFields()[name]
		if !known {
			return nil, false
		}
		value, done := converted[name]
		if !done {
			value = f.value(reflect.ValueOf(view).Elem().FieldByIndex(field.Index))
			converted[name] = value
		}
		return value, true
	}
}

func (f *Filter) value(field reflect.Value) any {
	switch field.Kind() {
	case reflect.String:
		return field.String()
	case reflect.Int64:
		return field.Int()
	case reflect.Bool:
		return field.Interface()
	default:
	}
	if raw, isRaw := field.Interface().(jsontext.Value); isRaw {
		if len(f.objects) > 10_000 { // origins differ for every submission
			clear(f.objects)
		}
		if f.objects[string(raw)] == nil {
			f.objects[string(raw)], _ = document.ParseObject(raw)
		}
		return f.objects[string(raw)]
	}
	return document.ObjectOf(map[string]any{"value": field.Interface()})["value"]
}
