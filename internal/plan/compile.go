package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"countersign/internal/core"
	"countersign/internal/plan/expr"
)

// The variables of a plan's expressions.
const (
	varParams = "params"
	varSteps  = "steps"
	varItem   = "item"
	varUser   = "user"
	varNow    = "now"
	varResult = "result"
	varArgs   = "args"
	varShow   = "show"
)

var language = expr.NewEnv(varParams, varSteps, varItem, varUser, varNow, varResult, varArgs, varShow)

// stepCompiler compiles the expressions of one step, and notes the steps that they read.
type stepCompiler struct {
	*parser
	hasItem bool
	// answered is the step's id while compiling what follows a call, which may read the call and its result.
	answered string
	// readsResult is set by an expression that does.
	readsResult bool
	reads       []string
	err         error
}

// withoutBraces lets a key that takes an expression be written {{ like an argument }}. No
// expression can begin with two braces, so there is one reading.
func withoutBraces(text string) string {
	if inner, ok := strings.CutPrefix(text, "{{"); ok {
		if source, rest, err := expr.Cut(inner); err == nil && rest == "" {
			return source
		}
	}
	return text
}

func (c *stepCompiler) expression(source string) (*expr.Expr, error) {
	c.expressions++
	c.expressionBytes += len(source)
	if c.expressions > MaxExpressions || c.expressionBytes > MaxExpressionBytes {
		return nil, fmt.Errorf("a plan may have up to %d expressions, of %d KiB in all", MaxExpressions, MaxExpressionBytes>>10)
	}
	source = strings.TrimSpace(source)
	compiled, err := language.Compile(source)
	if err != nil {
		return nil, inExpression(source, err)
	}
	reads, complete := compiled.Fields(varSteps)
	switch {
	case !complete:
		return nil, inExpression(source, errors.New("name the step that is read, as in steps.ID"))
	case compiled.Uses(varItem) && !c.hasItem:
		return nil, inExpression(source, errors.New("item has a value only under for_each"))
	case c.answered == "" && (compiled.Uses(varResult) || compiled.Uses(varArgs) || compiled.Uses(varShow)):
		return nil, inExpression(source, errors.New("result, args and show have values only in until, paginate, undo and a recheck's expect"))
	}
	c.readsResult = c.readsResult || compiled.Uses(varResult) || slices.Contains(reads, c.answered)
	c.reads = append(c.reads, slices.DeleteFunc(slices.Clone(reads), func(id string) bool { return id == c.answered })...)
	return compiled, nil
}

func inExpression(source string, err error) error {
	return fmt.Errorf("%w (in {{ %s }})", err, core.Printable(core.Shorten(source, 100)))
}

func (c *stepCompiler) template(value any, at path) (template, error) {
	switch v := value.(type) {
	case string:
		compiled, err := c.text(v, at.String)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", at, err)
		}
		return compiled, nil
	case map[string]any:
		fields, err := c.object(v, at)
		if err != nil || slices.ContainsFunc(fields, func(f field) bool { return varies(f.value) }) {
			return fields, err
		}
	case []any:
		items := make(list, len(v))
		for i, item := range v {
			var err error
			if items[i], err = c.template(item, append(at, strconv.Itoa(i))); err != nil {
				return nil, err
			}
		}
		if slices.ContainsFunc(items, varies) {
			return items, nil
		}
	}
	return constant{value}, nil
}

func (c *stepCompiler) object(written map[string]any, at path) (object, error) {
	fields := make(object, 0, len(written))
	for _, name := range slices.Sorted(maps.Keys(written)) {
		value, err := c.template(written[name], append(at, name))
		if err != nil {
			return nil, err
		}
		fields = append(fields, field{name, value})
	}
	return fields, nil
}

func (c *stepCompiler) text(written string, location func() string) (template, error) {
	if !strings.Contains(written, "{{") {
		return constant{written}, nil
	}
	var parts text
	for written != "" {
		before, after, found := strings.Cut(written, "{{")
		if before != "" {
			parts = append(parts, constant{before})
		}
		if !found {
			break
		}
		source, rest, err := expr.Cut(after)
		if err != nil {
			return nil, err
		}
		compiled, err := c.expression(source)
		if err != nil {
			return nil, err
		}
		parts, written = append(parts, hole{compiled, location()}), rest
	}
	if len(parts) == 1 {
		return parts[0], nil
	}
	return parts, nil
}
