package expr

import (
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	lru "github.com/hashicorp/golang-lru/v2"

	"countersign/internal/core"
)

// Text writes a result for use inside a string: a string as it is, and anything else as JSON.
func Text(value any) (string, error) {
	if text, ok := value.(string); ok {
		return text, nil
	}
	encoded, err := core.Encode(value)
	return string(encoded), err
}

func textOf(r *run, value ref.Val) (string, error) {
	plain, _, err := export(r, value)
	if err != nil {
		return "", err
	}
	text, err := Text(plain)
	r.charge(2 + len(text)/bytesPerUnit)
	return text, err
}

func numberToString(r *run, args []ref.Val) ref.Val {
	n, ok := args[0].(*number)
	if !ok {
		return nil
	}
	digits := types.String(n.digits())
	r.charge(arithmeticCost + sizeOf(digits))
	return digits
}

func join(r *run, args []ref.Val) ref.Val {
	items, isList := itemsOf(r, args[0])
	separator, isText := types.String(""), true
	if len(args) == 2 {
		separator, isText = args[1].(types.String)
	}
	if !isList || !isText {
		return nil
	}
	r.charge(len(items) * len(separator) / bytesPerUnit)
	parts := make([]string, len(items))
	for i, item := range items {
		var err error
		if parts[i], err = textOf(r, item); err != nil {
			return types.WrapErr(err)
		}
	}
	return types.String(strings.Join(parts, string(separator)))
}

var formatClause = regexp.MustCompile(`^(?:[%sd]|(?:\.(\d{1,3}))?f)`)

// format replaces CEL's own, which puts numbers through a float.
func format(r *run, args []ref.Val) ref.Val {
	layout, isText := args[0].(types.String)
	values, isList := itemsOf(r, args[1])
	if !isText || !isList {
		return nil
	}
	r.charge(sizeOf(layout))
	var out strings.Builder
	for rest := string(layout); ; {
		before, after, found := strings.Cut(rest, "%")
		out.WriteString(before)
		if !found {
			return types.String(out.String())
		}
		r.charge(8)
		clause := formatClause.FindStringSubmatch(after)
		switch {
		case clause == nil:
			return types.NewErr("format() knows %%s, %%d, %%f, %%.2f and %%%%")
		case clause[0] == "%":
			out.WriteByte('%')
		case len(values) == 0:
			return types.NewErr("format() has more clauses than values")
		default:
			text, err := textOf(r, formatted(r, clause[0], clause[1], values[0]))
			if err != nil {
				return types.WrapErr(err)
			}
			out.WriteString(text)
			values = values[1:]
		}
		rest = after[len(clause[0]):]
	}
}

func formatted(r *run, clause, precision string, value ref.Val) ref.Val {
	_, isNumber := value.(*number)
	switch {
	case clause != "s" && !isNumber:
		return types.NewErr("%%%s takes a number, not %s", clause, KindOf(value))
	case clause == "s" || clause == "d":
		return value
	}
	places, err := strconv.ParseInt(precision, 10, 64)
	if err != nil {
		places = 6 // A bare %f, as in CEL.
	}
	return onNumbers(round)(r, []ref.Val{value, wholeNumber(places)})
}

// pattern is a compiled regular expression, with the size of its program.
type pattern struct {
	ref.Val
	regexp *regexp.Regexp
	size   int
}

const (
	maxPatternLength = 1000
	maxPatternSize   = 10_000
)

var patterns = must(lru.New[types.String, *pattern](128))

// compilePattern charges the same whether or not the pattern is cached, so that cost is repeatable.
func compilePattern(r *run, args []ref.Val) ref.Val {
	source, ok := args[0].(types.String)
	if !ok || len(source) > maxPatternLength {
		return types.NewErr("matches() takes a pattern that is a string of up to %d bytes", maxPatternLength)
	}
	r.charge(100 + 20*len(source))
	compiled, cached := patterns.Get(source)
	if !cached {
		tree, err := syntax.Parse(string(source), syntax.Perl)
		if err != nil {
			return types.WrapErr(err)
		}
		program, err := syntax.Compile(tree.Simplify())
		if err != nil {
			return types.WrapErr(err)
		}
		compiled = &pattern{Val: source, size: len(program.Inst)}
	}
	r.charge(10 * compiled.size)
	if compiled.size > maxPatternSize {
		return types.NewErr("the pattern of matches() repeats too much")
	}
	if !cached {
		compiled.regexp = regexp.MustCompile(string(source))
		patterns.Add(types.String(strings.Clone(string(source))), compiled)
	}
	return compiled
}

func matches(r *run, args []ref.Val) ref.Val {
	text, ok := args[0].(types.String)
	if !ok {
		return nil
	}
	compiled := args[1].(*pattern)
	r.charge(len(text) * compiled.size / bytesPerUnit)
	return types.Bool(compiled.regexp.MatchString(string(text)))
}
