package expr

import (
	"math"
	"slices"
	"strings"

	celfunctions "cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

func libraryFunctions() map[string]function {
	all := map[string]function{}
	for name, declared := range base().Functions() {
		f := function{least: math.MaxInt}
		for _, overload := range declared.OverloadDecls() {
			count := len(overload.ArgTypes())
			f.least, f.most = min(f.least, count), max(f.most, count)
		}
		for _, binding := range must(declared.Bindings()) {
			if binding.Operator == name {
				f.do = fromLibrary(binding)
				all[name] = f
			}
		}
	}
	return all
}

// takesAnyValue lists the functions that pass a number along, rather than count with it.
var takesAnyValue = []string{"type", "dyn", "optional.of", "optional.ofNonZeroValue", operators.Add, operators.Subtract}

// fromLibrary meters one of CEL's functions, and converts the integers that it takes and gives.
func fromLibrary(binding *celfunctions.Overload) operation {
	counts := !slices.Contains(takesAnyValue, binding.Operator)
	return func(r *run, given []ref.Val) ref.Val {
		args := slices.Clone(given)
		for i, arg := range args {
			if n, ok := arg.(*number); ok && counts {
				whole, err := n.integer(r)
				if err != nil {
					return notCounted(binding.Operator, i, err)
				}
				args[i] = types.Int(whole)
			}
		}
		if binding.OperandTrait != 0 && !args[0].Type().HasTrait(binding.OperandTrait) {
			return nil
		}
		chargeLibraryCall(r, binding.Operator, args)
		switch result := invoke(binding, args).(type) {
		case types.Int:
			return wholeNumber(int64(result))
		case *types.Err:
			if strings.HasPrefix(result.Error(), noOverload) {
				return nil
			}
			return result
		default:
			return result
		}
	}
}

// notCounted explains a number that is no count. Few functions take a number first, so there it is
// the kind that is wrong.
func notCounted(function string, position int, err error) ref.Val {
	if position == 0 && function != "lists.range" && function != "timestamp" {
		return nil
	}
	return types.WrapErr(err)
}

func invoke(binding *celfunctions.Overload, args []ref.Val) ref.Val {
	switch {
	case len(args) == 1 && binding.Unary != nil:
		return binding.Unary(args[0])
	case len(args) == 2 && binding.Binary != nil:
		return binding.Binary(args[0], args[1])
	}
	return binding.Function(args...)
}

// chargeLibraryCall charges for a call before it is made, by the most that it can read or build.
func chargeLibraryCall(r *run, function string, args []ref.Val) {
	r.charge(2)
	switch function {
	case "size", "first", "last", "type", "dyn", "optional.of", "optional.ofNonZeroValue", "value", "hasValue":
		if _, isText := args[0].(types.String); !isText {
			return
		}
	case "flatten":
		depth, given := args[len(args)-1].(types.Int)
		if !given {
			depth = 1
		}
		chargeNested(r, args[0], depth)
	case "lists.range":
		count, _ := args[0].(types.Int)
		r.charge(4 * int(min(max(count, 0), MaxCost)))
	case "split":
		r.charge(strings.Count(textAt(args, 0), textAt(args, 1)))
	case "replace":
		r.charge(strings.Count(textAt(args, 0), textAt(args, 1)) * (1 + len(textAt(args, 2))) / bytesPerUnit)
	case "indexOf", "lastIndexOf":
		r.charge(len(textAt(args, 0)) * (1 + len(textAt(args, 1))/bytesPerUnit) / bytesPerUnit)
	}
	for _, arg := range args {
		if _, isObject := arg.(traits.Mapper); !isObject {
			r.charge(sizeOf(arg))
		}
	}
}

func textAt(args []ref.Val, i int) string {
	text, _ := args[i].(types.String)
	return string(text)
}
