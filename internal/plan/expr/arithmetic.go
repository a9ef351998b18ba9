package expr

import (
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/shopspring/decimal"
)

// Costs of arithmetic, beyond that of any call.
const (
	arithmeticCost = 2
	divisionCost   = 30
)

// onNumbers makes an operation of a function of one or two decimals. A missing second one is zero.
func onNumbers(compute func(r *run, a, b decimal.Decimal) ref.Val) operation {
	return func(r *run, args []ref.Val) ref.Val {
		var operands [2]decimal.Decimal
		for i, arg := range args {
			n, ok := arg.(*number)
			if !ok {
				return nil
			}
			var err error
			if operands[i], err = n.decimal(r); err != nil {
				return types.WrapErr(err)
			}
		}
		r.charge(arithmeticCost)
		return compute(r, operands[0], operands[1])
	}
}

func binary(compute func(a, b decimal.Decimal) decimal.Decimal) operation {
	return onNumbers(func(_ *run, a, b decimal.Decimal) ref.Val { return computed(compute(a, b)) })
}

func unary(compute func(decimal.Decimal) decimal.Decimal) operation {
	return binary(func(a, _ decimal.Decimal) decimal.Decimal { return compute(a) })
}

func dividing(compute func(a, b decimal.Decimal) decimal.Decimal) operation {
	return onNumbers(func(r *run, a, b decimal.Decimal) ref.Val {
		if b.IsZero() {
			return types.NewErr("division by zero")
		}
		r.charge(divisionCost)
		return computed(compute(a, b))
	})
}

// quotient rounds to DivisionDigits, but never to the left of the point, and drops trailing zeros.
func quotient(a, b decimal.Decimal) decimal.Decimal {
	first := magnitude(a) - magnitude(b)
	if a.Abs().Cmp(b.Abs().Shift(int32(first))) >= 0 {
		first++
	}
	return decimal.RequireFromString(a.DivRound(b, int32(max(0, DivisionDigits-first))).String())
}

func round(r *run, value, places decimal.Decimal) ref.Val {
	if !places.IsInteger() || places.Abs().GreaterThan(decimal.NewFromInt(MaxDigits)) {
		return types.NewErr("round() takes a whole number of places, up to %d", MaxDigits)
	}
	r.charge(int(places.Abs().IntPart()) / bytesPerUnit)
	return computed(value.Round(int32(places.IntPart())))
}

func sum(r *run, args []ref.Val) ref.Val {
	items, ok := itemsOf(r, args[0])
	if !ok {
		return nil
	}
	total := decimal.NewFromInt(0)
	for i, item := range items {
		n, ok := item.(*number)
		if !ok {
			return types.NewErr("sum() takes numbers, and the item at index %d is %s", i, KindOf(item))
		}
		value, err := n.decimal(r)
		if err != nil {
			return types.WrapErr(err)
		}
		total = total.Add(value)
	}
	return computed(total)
}

func toDecimal(r *run, args []ref.Val) ref.Val {
	switch value := args[0].(type) {
	case *number:
		return value
	case types.String:
		r.charge(arithmeticCost + sizeOf(value))
		parsed, err := ParseDecimal(string(value))
		if err != nil {
			return types.WrapErr(err)
		}
		return computed(parsed)
	}
	return nil
}

func truncate(value decimal.Decimal) decimal.Decimal { return value.Truncate(0) }
