package expression

import (
	"fmt"
	"math"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"example.com/fpm/internal/formats/document"
)

// pickFunction is pick(map, keys): the entries of the map that have those keys.
func pickFunction() cel.EnvOption {
	object := cel.MapType(cel.StringType, cel.DynType)
	return cel.Function("pick", cel.Overload("pick", []*cel.Type{object, cel.ListType(cel.StringType)}, object,
		cel.BinaryBinding(func(from, keys ref.Val) ref.Val {
			source, err := native(from)
			if err != nil {
				return types.WrapErr(err)
			}
			var fields []string
			for each := keys.(traits.Lister).Iterator(); each.HasNext() == types.True; {
				field, _ := each.Next().(types.String)
				fields = append(fields, string(field))
			}
			return types.DefaultTypeAdapter.NativeToValue(document.Pick(document.As[document.Object](source), fields...))
		})))
}

// sumFunction is sum(list), over integers.
func sumFunction() cel.EnvOption {
	return cel.Function("sum", cel.Overload("sum", []*cel.Type{cel.ListType(cel.IntType)}, cel.IntType,
		cel.UnaryBinding(func(list ref.Val) ref.Val {
			total := ref.Val(types.IntZero)
			for each := list.(traits.Lister).Iterator(); each.HasNext() == types.True && !types.IsError(total); {
				total = total.(types.Int).Add(each.Next())
			}
			return total
		})))
}

// native is Budget.Native for a value that has been paid for.
func native(value ref.Val) (any, error) {
	switch v := value.(type) {
	case types.Null:
		return nil, nil
	case types.Double:
		if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
			return nil, fmt.Errorf("it gives %v, which JSON cannot hold", v)
		}
		return float64(v), nil
	case types.Bool, types.Int, types.String:
		return v.Value(), nil
	case *types.Optional:
		if !v.HasValue() {
			return nil, nil
		}
		return native(v.GetValue())
	case traits.Mapper:
		return nativeObject(v)
	case traits.Lister:
		return nativeList(v)
	}
	return nil, fmt.Errorf("it gives a %s, which JSON cannot hold", value.Type().TypeName())
}

func nativeObject(entries traits.Mapper) (any, error) {
	if object, unchanged := entries.Value().(document.Object); unchanged {
		return object, nil
	}
	object := document.Object{}
	for each := entries.Iterator(); each.HasNext() == types.True; {
		key := each.Next()
		value, err := native(entries.Get(key))
		if err != nil {
			return nil, err
		}
		object[fmt.Sprint(key.Value())] = value
	}
	return object, nil
}

func nativeList(items traits.Lister) (any, error) {
	list := make([]any, length(items))
	for i := range list {
		item, err := native(items.Get(types.Int(i)))
		if err != nil {
			return nil, err
		}
		list[i] = item
	}
	return list, nil
}
