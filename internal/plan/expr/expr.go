// Package expr is the expression language of plans and rules: CEL in which every number is an
// exact decimal.
//
// Values in and out are those of core.Decode. time.Time, []string, []map[string]any and Go
// integers are also taken in; floats are refused. Inputs are never changed, and a result may share
// memory with them.
package expr

import (
	"slices"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/ext"
	lru "github.com/hashicorp/golang-lru/v2"
)

// Limits on one expression.
const (
	// MaxLength is the longest source, in bytes.
	MaxLength = 4096
	// MaxDepth is the deepest nesting of brackets, calls and operators.
	MaxDepth = 64
	// MaxCost is the most work in one evaluation. An operation, or an item visited, costs about 1.
	MaxCost = 10_000_000

	maxNodes  = 10_000
	cacheSize = 2048
)

// base parses and plans. Its type checker goes unused, as it knows only CEL's own numbers.
var base = sync.OnceValue(func() *cel.Env {
	return must(cel.NewEnv(
		cel.CustomTypeAdapter(adapter{}),
		cel.OptionalTypes(), ext.Strings(), ext.Lists(),
		cel.ParserRecursionLimit(MaxDepth), cel.ExpressionNodeLimit(maxNodes),
	))
})

// must is for constructors whose arguments are constants.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Env compiles expressions over a set of variables. It is safe for concurrent use.
type Env struct {
	variables []string
	compiled  *lru.Cache[string, *Expr]
}

// NewEnv returns an Env whose expressions may read the named variables.
func NewEnv(variables ...string) *Env {
	return &Env{variables: slices.Clone(variables), compiled: must(lru.New[string, *Expr](cacheSize))}
}

// Compile checks the syntax, variables and functions of source. Recent results are cached.
func (e *Env) Compile(source string) (*Expr, error) {
	if cached, ok := e.compiled.Get(source); ok {
		return cached, nil
	}
	compiled, err := compile(source, e.variables)
	if err != nil {
		return nil, err
	}
	e.compiled.Add(compiled.source, compiled)
	return compiled, nil
}

// Expr is a compiled expression. It is safe for concurrent use.
type Expr struct {
	source  string
	program cel.Program
	uses    map[string]*usage
	slots   int
}

// usage is how an expression reads one variable.
type usage struct {
	fields []string
	whole  bool
}

// String returns the source.
func (e *Expr) String() string { return e.source }

// Uses reports whether the expression reads the variable.
func (e *Expr) Uses(variable string) bool { return e.uses[variable] != nil }

// Fields returns the fields of variable that the expression names, as in v.a or v["a"].
// If complete is false, it also uses the variable in a way that may reach any other field.
func (e *Expr) Fields(variable string) (names []string, complete bool) {
	used := e.uses[variable]
	if used == nil {
		return nil, true
	}
	return slices.Clone(used.fields), !used.whole
}

// Eval returns the value of the expression. Timestamps come out as RFC 3339 text.
func (e *Expr) Eval(vars map[string]any) (any, error) { return e.Bind(vars).Eval(nil) }

// Bool is Eval for a condition: a value other than true or false is an error.
func (e *Expr) Bool(vars map[string]any) (bool, error) { return e.Bind(vars).Bool(nil) }
