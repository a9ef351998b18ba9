package expr

import (
	"cmp"
	"math/bits"
	"slices"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

func itemsOf(r *run, value ref.Val) ([]ref.Val, bool) {
	list, ok := value.(traits.Lister)
	if !ok {
		return nil, false
	}
	r.charge(sizeOf(list))
	items := make([]ref.Val, sizeOf(list))
	for i := range items {
		items[i] = list.Get(types.Int(i))
	}
	return items, true
}

func pick(items []ref.Val, positions []int) ref.Val {
	picked := make([]ref.Val, len(positions))
	for i, position := range positions {
		picked[i] = items[position]
	}
	return adapt(picked)
}

func sortCost(n int) int { return n * (1 + bits.Len(uint(n))/2) }

func sortedKeys(r *run, object traits.Mapper) []ref.Val {
	r.charge(sortCost(sizeOf(object)))
	keys := make([]ref.Val, 0, sizeOf(object))
	for all := object.Iterator(); all.HasNext() == types.True; {
		key := all.Next()
		r.charge(sizeOf(key))
		keys = append(keys, key)
	}
	slices.SortFunc(keys, func(a, b ref.Val) int { return cmp.Compare(a.(types.String), b.(types.String)) })
	return keys
}

// loopRange is what a loop visits: a list's items, or an object's keys in order.
func loopRange(r *run, args []ref.Val) ref.Val {
	switch value := args[0].(type) {
	case traits.Lister:
		return value
	case traits.Mapper:
		return adapt(sortedKeys(r, value))
	}
	return types.NewErr("cannot loop over %s", KindOf(args[0]))
}

// subscript prepares the k of x[k] for the interpreter, which indexes by its own integers.
func subscript(r *run, args []ref.Val) ref.Val {
	switch key := args[0].(type) {
	case types.String:
		return fieldName(r, args)
	case *number:
		position, err := key.integer(r)
		if err != nil {
			return types.WrapErr(err)
		}
		return types.Int(position)
	}
	return types.NewErr("an index must be a number or a string, not %s", KindOf(args[0]))
}

func fieldName(r *run, args []ref.Val) ref.Val {
	if _, ok := args[0].(types.String); !ok {
		return types.NewErr("an object's key must be a string, not %s", KindOf(args[0]))
	}
	r.charge(sizeOf(args[0]))
	return args[0]
}

// optionalEntry checks the x of [?x] before the interpreter does, whose error prints all of x.
func optionalEntry(_ *run, args []ref.Val) ref.Val {
	if _, ok := args[0].(*types.Optional); !ok {
		return types.NewErr("an entry marked ? takes an optional value such as a.?b, not %s", KindOf(args[0]))
	}
	return args[0]
}

// sortByKeys sorts the first list by the last, keeping the order of equals.
func sortByKeys(r *run, args []ref.Val) ref.Val {
	items, isList := itemsOf(r, args[0])
	keys, hasKeys := itemsOf(r, args[len(args)-1])
	if !isList || !hasKeys {
		return nil
	}
	r.charge(sortCost(len(keys)))
	positions := make([]int, len(keys))
	for i, key := range keys {
		positions[i] = i
		if n, ok := key.(*number); ok {
			value, err := n.decimal(r)
			if err != nil {
				return types.WrapErr(err)
			}
			keys[i] = computed(value)
		}
	}
	var failure error
	slices.SortFunc(positions, func(a, b int) int {
		if failure != nil {
			return 0
		}
		var order int
		order, failure = compare(r, keys[a], keys[b])
		return cmp.Or(order, a-b)
	})
	if failure != nil {
		return types.WrapErr(failure)
	}
	return pick(items, positions)
}

// chargeNested charges for a list and for the lists in it, to the given depth.
func chargeNested(r *run, value ref.Val, depth types.Int) {
	items, _ := itemsOf(r, value)
	if depth > 0 {
		for _, item := range items {
			chargeNested(r, item, depth-1)
		}
	}
}

// keyedBy makes an object of a list's items, by one of their fields. Two items with one key would hide one another.
func keyedBy(r *run, args []ref.Val) ref.Val {
	items, isList := itemsOf(r, args[0])
	field, isText := args[1].(types.String)
	if !isList || !isText {
		return nil
	}
	byKey := make(map[string]any, len(items))
	for i, item := range items {
		var key ref.Val
		if object, isObject := item.(traits.Mapper); isObject {
			key, _ = object.Find(field)
		}
		if n, isNumber := key.(*number); isNumber {
			key = types.String(n.digits())
		}
		name, usable := key.(types.String)
		if !usable || byKey[string(name)] != nil {
			return types.NewErr("keyedBy: item %d needs a string or number in %.60q that no earlier item has", i+1, string(field))
		}
		r.charge(1 + sizeOf(name))
		byKey[string(name)] = item
	}
	return adapt(byKey)
}
