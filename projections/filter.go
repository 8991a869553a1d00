package projections

import (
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

// viewFields finds the fields of a submission by their JSON names, so that a filter sees exactly what show prints.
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
	scope := expression.Scope{}
	for name, field := range viewFields() {
		scope[name] = celType(field.Type.Kind())
	}
	return scope
})

func celType(kind reflect.Kind) *cel.Type {
	switch kind {
	case reflect.String, reflect.Array: // the arrays are digests
		return cel.StringType
	case reflect.Bool:
		return cel.BoolType
	case reflect.Int64:
		return cel.IntType
	default:
		return cel.DynType
	}
}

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
	exact   bool                       // the expression says no more than search
	related bool                       // the expression looks at what other submissions say
	objects map[string]document.Object // parsed identities, which many submissions share
}

// maxObjects bounds the documents that a filter keeps parsed: origins differ for every submission.
const maxObjects = 10_000

// NewFilter compiles an expression over the fields of a catalog.Submission.
func NewFilter(source string) (*Filter, error) {
	if err := filterScope().Vet(source, true); err != nil {
		return nil, FilterError(err)
	}
	program, err := expression.Compile(source)
	if err != nil {
		return nil, FilterError(err)
	}
	demands, whole := program.Demands()
	f := &Filter{
		program: program,
		budget:  expression.Budget{Left: filterSteps},
		exact:   whole,
		related: strings.Contains(source, "findings") || strings.Contains(source, "other_claims"),
		objects: map[string]document.Object{},
	}
	for path, value := range demands {
		if !f.search.require(path, value) {
			f.exact = false
		}
	}
	return f, nil
}

// require narrows the search to a field's value, and reports whether the search index can do that.
func (search *Search) require(path string, value any) bool {
	text, _ := value.(string)
	facet := slices.Index(FacetPaths[:], path)
	switch {
	case facet >= 0 && text != "":
		search.Facets[facet] = text
	case path == "status" && text != "":
		search.Statuses = []ledger.Status{ledger.Status(text)}
	case path == "current" && value == true:
		search.Current = true
	default:
		return false
	}
	return true
}

// While has the filter, which may be nil, end with the first error that proceed gives.
func (f *Filter) While(proceed func() error) {
	if f == nil {
		return
	}
	f.budget.Proceed = func() error {
		if err := proceed(); err != nil {
			return stopped{error: err}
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
	switch {
	case search.Statuses == nil:
		search.Statuses = statuses
	case len(statuses) > 0 && !slices.Contains(statuses, search.Statuses[0]):
		search.Statuses = []ledger.Status{""} // nothing can match, and an empty list would select all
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
	matches, err = f.evaluate(view)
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

func (f *Filter) evaluate(view *catalog.Submission) (bool, error) {
	result, err := f.budget.Eval(f.program, f.variables(view))
	if err != nil {
		return false, err
	}
	return expression.Truth(result)
}

// ErrCostlyFilter refuses a filter that has used up its budget.
var ErrCostlyFilter = fault.Usage.
	Errorf("--where: it passes the cost limit of %d steps, and %d more for each submission",
		filterSteps, stepsPerSubmission).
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
		return f.object(raw)
	}
	// Any other field is seen as its JSON.
	return document.ObjectOf(map[string]any{"value": field.Interface()})["value"]
}

func (f *Filter) object(raw jsontext.Value) document.Object {
	if len(f.objects) > maxObjects {
		clear(f.objects)
	}
	object := f.objects[string(raw)]
	if object == nil {
		object, _ = document.ParseObject(raw)
		f.objects[string(raw)] = object
	}
	return object
}
