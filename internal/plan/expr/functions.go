package expr

import (
	"math"
	"strings"
	"sync"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types/ref"
	"github.com/shopspring/decimal"
)

// function is an operation and how many arguments it takes, counting the x of x.f().
type function struct {
	least, most int
	do          operation
}

// functions is everything that an expression may call: CEL's library, with this package's own
// operation wherever CEL's would round a number, take quadratic time or go unmetered.
var functions = sync.OnceValue(func() map[string]function {
	all := libraryFunctions()
	// There are no unsigned numbers, and the errors of the others print a value of any size.
	for _, name := range []string{"uint", "unwrapOpt", "optional.unwrap"} {
		delete(all, name)
	}
	for name, f := range all {
		if strings.HasPrefix(name, "get") {
			all[name] = function{f.least, f.most, inZone(f.do)}
		}
	}
	for name, first := range map[string]operation{
		operators.Add:      binary(decimal.Decimal.Add),
		operators.Subtract: binary(decimal.Decimal.Sub),
		operators.Negate:   unary(decimal.Decimal.Neg),
		"int":              unary(truncate),
		"string":           numberToString,
		"timestamp":        dateToTimestamp,
	} {
		f := all[name]
		all[name] = function{f.least, f.most, either(first, f.do)}
	}
	for name, f := range map[string]function{
		operators.Multiply:      {2, 2, binary(decimal.Decimal.Mul)},
		operators.Divide:        {2, 2, dividing(quotient)},
		operators.Modulo:        {2, 2, dividing(decimal.Decimal.Mod)},
		operators.Equals:        {2, 2, equals},
		operators.NotEquals:     {2, 2, differs},
		operators.Less:          {2, 2, ordering(-1, -1)},
		operators.LessEquals:    {2, 2, ordering(-1, 0)},
		operators.Greater:       {2, 2, ordering(1, 1)},
		operators.GreaterEquals: {2, 2, ordering(1, 0)},
		operators.In:            {2, 2, contains},
		"abs":                   {1, 1, unary(decimal.Decimal.Abs)},
		"round":                 {1, 2, onNumbers(round)},
		"decimal":               {1, 1, toDecimal},
		"double":                {1, 1, toDecimal},
		"sum":                   {1, 1, sum},
		"min":                   {1, math.MaxInt, extreme(-1)},
		"max":                   {1, math.MaxInt, extreme(1)},
		"sort":                  {1, 1, sortByKeys},
		"@sortByAssociatedKeys": {2, 2, sortByKeys},
		"distinct":              {1, 1, distinct},
		"hasAny":                {2, 2, overlap(func(_, _, both int) bool { return both > 0 })},
		"hasAll":                {2, 2, overlap(func(_, right, both int) bool { return both == right })},
		"hasOnly":               {2, 2, overlap(func(left, _, both int) bool { return both == left })},
		"hasExactly":            {2, 2, overlap(func(left, right, both int) bool { return both == left && both == right })},
		"hasValue":              {1, 2, either(holds, all["hasValue"].do)},
		"keyedBy":               {2, 2, keyedBy},
		"join":                  {1, 2, join},
		"format":                {2, 2, format},
		"matches":               {2, 2, matches},
	} {
		all[name] = f
	}
	return all
})

// either tries the second operation on arguments that the first does not take.
func either(first, second operation) operation {
	return func(r *run, args []ref.Val) ref.Val {
		if result := first(r, args); result != nil {
			return result
		}
		return second(r, args)
	}
}
