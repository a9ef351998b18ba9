package expr

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

type adapter struct{}

func (adapter) NativeToValue(value any) ref.Val { return adapt(value) }

// adapt wraps one level of a Go value; what it holds is wrapped when it is read.
func adapt(value any) ref.Val {
	switch v := value.(type) {
	case string:
		return types.String(v)
	case json.Number:
		return &number{text: v}
	case map[string]any:
		return types.NewStringInterfaceMap(adapter{}, v)
	case []any:
		return types.NewList(adapter{}, v)
	case bool:
		return types.Bool(v)
	case nil:
		return types.NullValue
	case ref.Val:
		return v
	case []ref.Val:
		return types.NewRefValList(adapter{}, v)
	case []string:
		return types.NewList(adapter{}, v)
	case []map[string]any:
		return types.NewList(adapter{}, v)
	case []int: // From lists.range. Wrapped as it is, it would give out CEL's own integers.
		numbers := make([]ref.Val, len(v))
		for i, n := range v {
			numbers[i] = wholeNumber(int64(n))
		}
		return adapt(numbers)
	case time.Time:
		return types.Timestamp{Time: v.UTC()}
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return wholeNumber(v.Int())
	case v.Kind() == reflect.String:
		return types.String(v.String())
	}
	return types.NewErr("an expression cannot read a Go %T", value)
}

// sizeOf is the cost of one pass over the top level of a value.
func sizeOf(value ref.Val) int {
	switch v := value.(type) {
	case types.String:
		return len(v) / bytesPerUnit
	case types.Bytes:
		return len(v) / bytesPerUnit
	case traits.Sizer:
		return int(v.Size().(types.Int))
	}
	return 0
}

func finish(r *run, args []ref.Val) ref.Val {
	var err error
	if r.result, _, err = export(r, args[0]); err != nil {
		return types.WrapErr(err)
	}
	return types.True
}

// sharedBytesPerUnit prices text that a result only points to, and that someone will write out.
const sharedBytesPerUnit = 32

// export returns value as core.Decode would give it. Input that is already so is shared, not copied,
// but still charged for: a result that holds one list many times is as large as it will be in JSON.
func export(r *run, value any) (plain any, changed bool, err error) {
	r.charge(1)
	switch v := value.(type) {
	case nil, bool:
		return value, false, nil
	case string:
		r.charge(len(v) / sharedBytesPerUnit)
		return value, false, nil
	case json.Number:
		r.charge(len(v) / sharedBytesPerUnit)
		return value, false, nil
	case []any:
		return exportList(r, v)
	case map[string]any:
		return exportObject(r, v)
	}
	if value, err = unwrap(r, adapt(value)); err != nil {
		return nil, false, err
	}
	plain, _, err = export(r, value)
	return plain, true, err
}

func exportList(r *run, list []any) (any, bool, error) {
	copied := false
	for i, item := range list {
		plain, changed, err := export(r, item)
		if err != nil {
			return nil, false, err
		}
		if changed {
			if !copied {
				list, copied = slices.Clone(list), true
			}
			list[i] = plain
		}
	}
	if list == nil {
		return []any{}, true, nil
	}
	return list, copied, nil
}

func exportObject(r *run, object map[string]any) (any, bool, error) {
	result, copied := object, false
	for key, field := range object {
		r.charge(len(key) / sharedBytesPerUnit)
		plain, changed, err := export(r, field)
		if err != nil {
			return nil, false, err
		}
		if changed {
			if !copied {
				result, copied = maps.Clone(object), true
			}
			result[key] = plain
		}
	}
	if result == nil {
		return map[string]any{}, true, nil
	}
	return result, copied, nil
}

// unwrap undoes adapt, for one level.
func unwrap(r *run, value ref.Val) (any, error) {
	switch v := value.(type) {
	case *types.Err:
		return nil, v
	case types.Null:
		return nil, nil
	case types.Bool, types.String, *number:
		return v.Value(), nil
	case types.Timestamp:
		return v.UTC().Format(time.RFC3339Nano), nil
	case types.Duration:
		return v.String(), nil
	case *types.Optional:
		if v.HasValue() {
			return v.GetValue(), nil
		}
		return nil, nil
	case traits.Lister:
		if input, ok := v.Value().([]any); ok {
			return input, nil
		}
		items, _ := itemsOf(r, v)
		list := make([]any, len(items))
		for i, item := range items {
			list[i] = item
		}
		return list, nil
	case traits.Mapper:
		if input, ok := v.Value().(map[string]any); ok {
			return input, nil
		}
		r.charge(objectCost)
		object := make(map[string]any, sizeOf(v))
		for _, key := range sortedKeys(r, v) {
			object[string(key.(types.String))] = v.Get(key)
		}
		return object, nil
	}
	return nil, fmt.Errorf("the result holds %s, which JSON cannot carry", KindOf(value))
}
