package expr

import (
	"maps"
	"slices"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// set gives the first position of each distinct item of a list, by its fingerprint.
type set map[string]int

func setOf(r *run, items []ref.Val) (set, error) {
	positions := set{}
	var key []byte
	for i, item := range items {
		var err error
		if key, err = fingerprint(r, key[:0], item); err != nil {
			return nil, err
		}
		if _, seen := positions[string(key)]; !seen {
			r.charge(4)
			positions[string(key)] = i
		}
	}
	return positions, nil
}

// indexed is a long list on the right of `in`, ready to be searched many times.
type indexed struct {
	ref.Val
	members set
}

func index(r *run, args []ref.Val) ref.Val {
	const shortList = 32
	if _, isList := args[0].(traits.Lister); !isList || sizeOf(args[0]) <= shortList {
		return args[0]
	}
	items, _ := itemsOf(r, args[0])
	members, err := setOf(r, items)
	if err != nil {
		return types.WrapErr(err)
	}
	return &indexed{args[0], members}
}

func contains(r *run, args []ref.Val) ref.Val {
	switch container := args[1].(type) {
	case *indexed:
		key, err := fingerprint(r, nil, args[0])
		if err != nil {
			return types.WrapErr(err)
		}
		_, found := container.members[string(key)]
		return types.Bool(found)
	case traits.Lister:
		for i := range sizeOf(container) {
			r.charge(1)
			if same := equal(r, args[0], container.Get(types.Int(i))); same != types.False {
				return same
			}
		}
		return types.False
	case traits.Mapper:
		key, ok := args[0].(types.String)
		r.charge(sizeOf(key))
		return types.Bool(ok && container.Contains(key) == types.True)
	}
	return nil
}

func distinct(r *run, args []ref.Val) ref.Val {
	items, ok := itemsOf(r, args[0])
	if !ok {
		return nil
	}
	firsts, err := setOf(r, items)
	if err != nil {
		return types.WrapErr(err)
	}
	return pick(items, slices.Sorted(maps.Values(firsts)))
}

// overlap makes a test of two lists from how many distinct items each has and both have.
func overlap(test func(left, right, both int) bool) operation {
	return func(r *run, args []ref.Val) ref.Val {
		var sets [2]set
		for i, arg := range args {
			items, ok := itemsOf(r, arg)
			if !ok {
				return nil
			}
			var err error
			if sets[i], err = setOf(r, items); err != nil {
				return types.WrapErr(err)
			}
		}
		both := 0
		for key := range sets[0] {
			if _, ok := sets[1][key]; ok {
				both++
			}
		}
		return types.Bool(test(len(sets[0]), len(sets[1]), both))
	}
}
