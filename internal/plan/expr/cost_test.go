package expr_test

import (
	"encoding/json"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/plan/expr"
)

const runTotal = "args.amount > 100 && sum(calls.map(c, c.args.amount)) > 50000"

// doubled applies a step to its own result 30 times.
func doubled(start, step string) string {
	return "[" + start + "]" + strings.Repeat(".map(v, "+step+")", 30)
}

var runaways = map[string]string{
	"nested loops":      "calls.all(a, calls.all(b, a.tool == b.tool)) || true",
	"bare loops":        "calls.all(a, calls.all(b, has(a.tool)))",
	"absorbed errors":   "calls.all(a, calls.all(b, a.nope || b.nope || true))",
	"arithmetic":        "calls.all(a, calls.all(b, a.args.amount / b.args.amount * 1e300 != -1))",
	"objects":           "calls.map(a, calls.map(b, {'a': a, 'b': b})).size()",
	"doubled text":      doubled("'0123456789'", "v + v"),
	"doubled list":      doubled("[1]", "v + v"),
	"shared result":     doubled("1", "[v, v]"),
	"shared comparison": doubled("1", "[v, v]") + ".all(v, v == v)",
	"shared flatten":    doubled("1", "[v, v]") + ".flatten(40).size()",
	"replace":           "x.replace('a', x).size()",
	"join":              "calls.map(c, '').join(x).size()",
	"search":            "x.indexOf(x.substring(500000) + 'b')",
	"pattern":           "x.matches('(a?){1000}b')",
	"many patterns":     "calls.all(c, !'a'.matches(c.args.id + '{1000}'))",
	"range":             "lists.range(99999999999).size()",
	"zones":             "calls.all(c, now.getHours(c.args.id) > 0 || true)",
}

func largeVars(t testing.TB) map[string]any {
	vars := sampleVars(t)
	vars["calls"], vars["x"] = manyCalls(100_000), strings.Repeat("a", 1_000_000)
	return vars
}

func TestRunawaysAreStopped(t *testing.T) {
	vars := largeVars(t)
	// To keep the test quick, most of the budget goes first on calls that cost much and take no time.
	const afterSpending = "lists.range(70).exists(i, x.startsWith(string(i))) ? null : "
	_, err := compile(t, afterSpending+"calls.all(c, c.tool != '')").Eval(vars)
	require.NoError(t, err)
	for name, source := range runaways {
		_, err := compile(t, afterSpending+source).Eval(vars)
		assert.ErrorContains(t, err, "too much work", name)
	}
}

func TestLargeJobsFit(t *testing.T) {
	vars := largeVars(t)
	for _, c := range cases(`
		sum(calls.filter(c, c.tool == 'ledger.pay' && c.args.amount > 0).map(c, c.args).map(a, a.amount * 2)) => 9999920000.00
		calls.filter(c, c.args.id in calls.map(d, d.args.id)).size() => 100000
		calls.map(c, c.args.id).distinct().size() => 100000
		calls.sortBy(c, c.args.id).last().value().args.amount => 99999.10
		calls.slice(0, 800).filter(a, calls.slice(0, 800).exists(b, a.args.id == b.args.id && abs(a.args.amount - b.args.amount) < 1)).size() => 800
	`) {
		got, err := evalJSON(c[0], vars)
		if assert.NoError(t, err, c[0]) {
			assert.Equal(t, c[1], got, c[0])
		}
	}
}

func TestSourceLimits(t *testing.T) {
	for source, want := range map[string]string{
		" ":      "empty",
		"'\xff'": "UTF-8",
		strings.Repeat(" ", expr.MaxLength) + "1":                   "longer than 4096 bytes",
		strings.Repeat("(", 2000) + "1" + strings.Repeat(")", 2000): "nested more than 64 deep",
		"x" + strings.Repeat(".a", 2000):                            "nested more than 64 deep",
	} {
		_, err := env.Compile(source)
		assert.ErrorContains(t, err, want, "%.40s", source)
	}
}

func TestBindComputesFixedPartsOnceAndLazily(t *testing.T) {
	calls := manyCalls(10_000)
	bound := compile(t, runTotal).Bind(map[string]any{"calls": calls})
	holds, err := bound.Bool(calls[0].(map[string]any))
	require.NoError(t, err)
	assert.False(t, holds)
	assert.Less(t, bound.Spent(), int64(20), "the total was not needed yet")

	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			for i, call := range calls {
				holds, err := bound.Bool(call.(map[string]any))
				assert.NoError(t, err)
				assert.Equal(t, i >= 100, holds)
			}
		})
	}
	workers.Wait()
	assert.Less(t, bound.Spent(), int64(100*len(calls)))
}

func TestBindRecomputesWhatVaries(t *testing.T) {
	bound := compile(t, "sum(calls.map(c, c.args.amount * x)) + size(calls)").Bind(map[string]any{"calls": manyCalls(2)})
	for x, want := range []json.Number{"2.00", "3.20", "4.40"} {
		got, err := bound.Eval(map[string]any{"x": x})
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestAFixedPartThatCostsTooMuchIsTriedOnce(t *testing.T) {
	bound := compile(t, runaways["replace"]).Bind(map[string]any{"x": strings.Repeat("a", 100_000)})
	for range 3 {
		_, err := bound.Eval(nil)
		assert.ErrorContains(t, err, "too much work")
	}
	assert.Less(t, bound.Spent(), int64(2*expr.MaxCost))
}
