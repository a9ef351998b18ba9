package expr

import (
	"fmt"
	"strconv"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// compare orders two numbers, strings, booleans, timestamps or durations.
func compare(r *run, a, b ref.Val) (int, error) {
	x, xIsNumber := a.(*number)
	if y, ok := b.(*number); ok && xIsNumber {
		left, err := x.decimal(r)
		if err != nil {
			return 0, err
		}
		right, err := y.decimal(r)
		return left.Cmp(right), err
	}
	if ordered, ok := a.(traits.Comparer); ok {
		r.charge(min(sizeOf(a), sizeOf(b)))
		if order, ok := ordered.Compare(b).(types.Int); ok {
			return int(order), nil
		}
	}
	return 0, fmt.Errorf("cannot compare %s with %s", KindOf(a), KindOf(b))
}

// ordering makes an operator that holds if compare gives one of two results.
func ordering(one, other int) operation {
	return func(r *run, args []ref.Val) ref.Val {
		order, err := compare(r, args[0], args[1])
		if err != nil {
			return types.WrapErr(err)
		}
		return types.Bool(order == one || order == other)
	}
}

// extreme makes min (-1) or max (1), of a list or of several arguments.
func extreme(wanted int) operation {
	return func(r *run, items []ref.Val) ref.Val {
		if len(items) == 1 {
			var ok bool
			if items, ok = itemsOf(r, items[0]); !ok {
				return nil
			}
		}
		if len(items) == 0 {
			return types.NewErr("an empty list has no min() or max()")
		}
		best := items[0]
		for _, item := range items {
			order, err := compare(r, item, best)
			if err != nil {
				return types.WrapErr(err)
			}
			if order == wanted {
				best = item
			}
		}
		return best
	}
}

// equal is CEL's ==: values of different kinds are unequal.
func equal(r *run, a, b ref.Val) ref.Val {
	if types.IsError(b) {
		return b
	}
	if a.Type() != b.Type() {
		return types.False
	}
	switch a.(type) {
	case types.String, *number:
		order, err := compare(r, a, b)
		if err != nil {
			return types.WrapErr(err)
		}
		return types.Bool(order == 0)
	case traits.Lister, traits.Mapper, *types.Optional:
		if sizeOf(a) != sizeOf(b) {
			return types.False
		}
		both, err := setOf(r, []ref.Val{a, b})
		if err != nil {
			return types.WrapErr(err)
		}
		return types.Bool(len(both) == 1)
	}
	r.charge(sizeOf(a))
	return a.Equal(b)
}

func equals(r *run, args []ref.Val) ref.Val { return equal(r, args[0], args[1]) }

func differs(r *run, args []ref.Val) ref.Val {
	result := equals(r, args)
	if same, ok := result.(types.Bool); ok {
		return !same
	}
	return result
}

// fingerprint appends bytes that are the same for two values exactly if they are equal.
func fingerprint(r *run, out []byte, value ref.Val) ([]byte, error) {
	r.charge(2)
	var parts []ref.Val
	var text string
	switch v := value.(type) {
	case *types.Err:
		return nil, v
	case *number:
		parsed, err := v.decimal(r)
		if err != nil {
			return nil, err
		}
		text = parsed.String()
	case traits.Lister:
		parts, _ = itemsOf(r, v)
	case traits.Mapper:
		for _, key := range sortedKeys(r, v) {
			parts = append(parts, key, v.Get(key))
		}
	case *types.Optional:
		if v.HasValue() {
			parts = []ref.Val{v.GetValue()}
		}
	case types.String:
		text = string(v)
	case types.Timestamp:
		text = v.UTC().String()
	default:
		text = fmt.Sprint(v.Value())
	}
	r.charge(len(text) / bytesPerUnit)
	out = append(out, value.Type().TypeName()...)
	out = append(strconv.AppendInt(out, int64(len(text)+len(parts)), 10), ':')
	out = append(out, text...)
	for _, part := range parts {
		var err error
		if out, err = fingerprint(r, out, part); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// holds is optional.hasValue(x).
func holds(r *run, args []ref.Val) ref.Val {
	if optional, ok := args[0].(*types.Optional); ok && len(args) == 2 {
		return equal(r, optional, types.OptionalOf(args[1]))
	}
	return nil
}
