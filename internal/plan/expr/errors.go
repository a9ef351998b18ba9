package expr

import (
	"errors"
	"fmt"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"countersign/internal/core"
)

// errorCost is the price of making an error, which a loop may absorb many times.
const errorCost = 8

const noOverload = "no such overload"

var kinds = map[string]string{
	numberType.TypeName():          "a number",
	types.StringType.TypeName():    "a string",
	types.BoolType.TypeName():      "a boolean",
	types.NullType.TypeName():      "null",
	types.ListType.TypeName():      "a list",
	types.MapType.TypeName():       "an object",
	types.TimestampType.TypeName(): "a timestamp",
	types.DurationType.TypeName():  "a duration",
	types.BytesType.TypeName():     "bytes",
	types.OptionalType.TypeName():  "an optional value",
	types.TypeType.TypeName():      "a type",
}

// KindOf names the kind of a value for a message: "a number", "a list", "null".
func KindOf(value any) string {
	if kind, ok := kinds[adapt(value).Type().TypeName()]; ok {
		return kind
	}
	return "an unsupported value"
}

func wrongKinds(function string, args []ref.Val) ref.Val {
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = KindOf(arg)
	}
	return types.NewErr("cannot apply %s to %s", spelling(function), strings.Join(names, " and "))
}

// spelling is a function's name as it is written.
func spelling(function string) string {
	if symbol, ok := operators.FindReverse(function); ok {
		return symbol
	}
	return function + "()"
}

// reword turns the interpreter's errors into plain words.
func reword(err error) error {
	message := core.Printable(core.Shorten(err.Error(), 200))
	cause, subject, _ := strings.Cut(message, ": ")
	switch cause {
	case "no such key":
		message = fmt.Sprintf("there is no field %q", subject)
	case "no such attribute(s)":
		message = subject + " has no value here"
	case "index out of bounds":
		message = "the list has no item at index " + subject
	case "unsupported index type 'string' in list":
		message = "a list has no fields; take an item first, as in list[0].name"
	case "optional.none() dereference":
		message = "the optional value is absent"
	case noOverload:
		message = "&&, ||, ?: and the condition of a loop need true or false, and or() and orValue() need an optional value"
	}
	return errors.New(message)
}

// syntaxError reports the first issue, without the parser's list of every token it would take.
func syntaxError(source string, issue *cel.Error) error {
	if strings.Contains(issue.Message, "recursion") {
		return fmt.Errorf("the expression is nested more than %d deep", MaxDepth)
	}
	offset, found := common.NewTextSource(source).LocationOffset(issue.Location)
	if !strings.HasPrefix(issue.Message, "Syntax error") || !found {
		return errors.New(core.Printable(core.Shorten(issue.Message, 200)))
	}
	characters := []rune(source)
	rest := string(characters[min(max(int(offset), 0), len(characters)):])
	if strings.TrimSpace(rest) == "" {
		return errors.New("the expression ends too soon")
	}
	return fmt.Errorf("syntax error at character %d, near %.20q", offset+1, rest)
}
