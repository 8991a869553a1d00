package projections

import (
	"cmp"
	"reflect"
	"sync"

	"cel.dev/cel-go/cel"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/fpm/internal/document"
	"example.com/fpm/internal/expression"
	"example.com/fpm/internal/fault"
)

// viewFields finds the fields of a View by their JSON names, so that a filter sees exactly what show prints.
var viewFields = sync.OnceValue(func() map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for field := range reflect.TypeFor[View]().Fields() {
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

// Filter is a --where expression. One goroutine may use it.
type Filter struct {
	program *expression.Program
	objects map[string]document.Object // parsed identities, which many submissions share
}

// NewFilter compiles an expression over the fields of a View.
func NewFilter(source string) (*Filter, error) {
	f := &Filter{objects: map[string]document.Object{}}
	err := filterScope().Vet(source, true)
	if err == nil {
		f.program, err = expression.Compile(source)
	}
	if err != nil {
		return nil, FilterError(err)
	}
	return f, nil
}

// FilterError explains a fault in a --where expression.
func FilterError(cause error) error {
	return fault.Usage.Errorf("--where: %v", cause).
		Hintf(`write CEL over the fields of "fpm show --json", such as identity.system == "h100_sxm"`)
}

// Matches applies the filter. A submission that lacks a field which the expression needs does not match;
// missing then names the field.
func (f *Filter) Matches(view *View) (matches bool, missing string, err error) {
	result, _, err := f.program.Eval(func(name string) (any, bool) {
		field, known := viewFields()[name]
		if !known {
			return nil, false
		}
		return f.value(reflect.ValueOf(view).Elem().FieldByIndex(field.Index)), true
	})
	if err == nil {
		matches, err = expression.Truth(result)
	}
	if key, lacks := expression.MissingKey(err); lacks {
		return false, key, nil
	} else if err != nil {
		return false, "", FilterError(err)
	}
	return matches, "", nil
}

func (f *Filter) value(field reflect.Value) any {
	switch field.Kind() {
	case reflect.String:
		return field.String()
	case reflect.Bool, reflect.Int64:
		return field.Interface()
	default:
	}
	if raw, isRaw := field.Interface().(jsontext.Value); isRaw {
		if f.objects[string(raw)] == nil {
			f.objects[string(raw)], _ = document.ParseObject(raw)
		}
		return f.objects[string(raw)]
	}
	return document.ObjectOf(map[string]any{"value": field.Interface()})["value"]
}
