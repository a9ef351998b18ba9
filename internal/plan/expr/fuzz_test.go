package expr_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/plan/expr"
)

// Any source is refused, fails or gives JSON; it does the same each time, and changes no input.
func FuzzEval(f *testing.F) {
	for _, source := range []string{
		"sum(x.rows.filter(r, r.n > 0.1).map(r, r.n * 3 / 7))", "x.rows.sortBy(r, r.id).reverse()[?0].orValue(null)", "'%s: %.2f'.format([x.text, 1e3])",
		"x.text.matches('^a.*') && x.text.substring(1, 2) in ['é']", "timestamp('2027-01-31') - duration('24h')", "lists.range(9).map(i, [i, {'a': 0x1F}]).flatten()",
		"x.rows.keyedBy('id')['b'].n % round(2.345, 2)", "r'''\\''' + \"1.5\" // 2.5", "1e400 * 1e400", "((",
	} {
		f.Add(source)
	}
	const input = `{"rows":[{"id":"b","n":1.10},{"id":"a","n":90071992547409.93}],"text":"aéz"}`
	env := expr.NewEnv("x")
	f.Fuzz(func(t *testing.T, source string) {
		compiled, err := env.Compile(source)
		if err != nil {
			return
		}
		x, _ := core.Decode([]byte(input))
		value, fault := compiled.Eval(map[string]any{"x": x})
		again, faultAgain := compiled.Eval(map[string]any{"x": x})
		require.Equal(t, []any{value, fault == nil}, []any{again, faultAgain == nil})
		_, err = core.Encode(value)
		require.NoError(t, err)
		after, _ := core.Encode(x)
		require.Equal(t, input, string(after))
	})
}
