package expr_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/plan/expr"
)

var env = expr.NewEnv("args", "calls", "user", "now", "x")

func sampleVars(t testing.TB) map[string]any {
	args, err := core.Decode([]byte(`{
		"amount": 10000.01, "fee": 1.10, "big": 12345678901234567891, "huge": 1e999999, "one": 1, "sci": 1E+2,
		"name": "深圳 Acme", "none": null, "list": [3, 1.0, 2.50], "key": "b", "map": {"c": 3, "a": 1, "b": 2},
		"rows": [{"id": "b", "n": 2}, {"id": "a", "n": 10}, {"id": "c", "n": 2.0}]}`))
	require.NoError(t, err)
	calls, err := core.Decode([]byte(`[{"args": {"amount": 1.10}}, {"args": {"amount": 2.10}}, {"args": {"amount": 3.10}}]`))
	require.NoError(t, err)
	return map[string]any{
		"args": args, "calls": calls,
		"user": map[string]any{"roles": []string{"finance", "admin"}, "namespace": core.Namespace("org/acme"), "age": 7},
		"now":  time.Date(2027, 7, 1, 22, 30, 0, 0, time.FixedZone("", -3600)),
	}
}

func evalJSON(source string, vars map[string]any) (string, error) {
	compiled, err := env.Compile(source)
	if err != nil {
		return "", err
	}
	value, err := compiled.Eval(vars)
	if err != nil {
		return "", err
	}
	encoded, err := core.Encode(value)
	return string(encoded), err
}

// cases reads lines of the form SOURCE => EXPECTED.
func cases(table string) (pairs [][2]string) {
	for line := range strings.Lines(table) {
		if source, want, ok := strings.Cut(line, " => "); ok {
			pairs = append(pairs, [2]string{strings.TrimSpace(source), strings.TrimSpace(want)})
		}
	}
	return pairs
}

func TestValues(t *testing.T) {
	vars := sampleVars(t)
	for _, c := range cases(`
		0.1 + 0.2 == 0.3 => true
		12345678901234567891 + 1 => 12345678901234567892
		-12345678901234567891 => -12345678901234567891
		- 1.50 => -1.50
		2 -1.5 => 0.5
		--1.5 => 1.5
		-9223372036854775808 => -9223372036854775808
		[args.big == 12345678901234567891, args.big == 12345678901234567890] => [true,false]
		0.10000000000000000000000001 > 0.1 => true
		['深圳', 1.10, '1.5', .5, 1e2, 0x1F, 7u, 1e350 > 1e349, 1e-350 > 0] => ["深圳",1.10,"1.5",0.5,1e2,31,7,true,true]
		'99999999999999999999999' + r'\' + """ 1e999 " """ => "99999999999999999999999\\ 1e999 \" "
		[args.fee, args.huge, args.sci, args.list] => [1.10,1e999999,1E+2,[3,1.0,2.50]]
		args.amount > 10000 => true
		[1 < 1, 1 <= 1.0, 1 >= 1.00, 2 >= 3, 1 != 1.0, 'a' < 'b'] => [false,true,true,false,false,true]
		sum(calls.map(c, c.args.amount)) == 6.3 => true
		[sum(calls.map(c, c.args.amount)), sum([]), args.list.sum()] => [6.30,0,6.50]
		[args.fee * 3, args.fee - 2, -args.fee, 7 % 4, -7.5 % 2] => [3.30,-0.90,-1.10,3,-1.5]
		[7 / 2, 10.00 / 4, 100 / 10, 0 / 3] => [3.5,2.5,10,0]
		2 / 3 => 0.6666666666666666666666666666666667
		-100 / 3 => -33.33333333333333333333333333333333
		1e-20 / 3 > 0 => true
		[round(2.345, 2), round(-2.5), round(1.1, 3), round(1250, -2), abs(-1.10)] => [2.35,-3,1.100,1300,1.10]
		[min(args.list), max(args.list), min(2, 1.50, 3), max('a', 'b')] => [1.0,3,1.50,"b"]
		[decimal('1.10'), double('0.1') * 3, int(-2.9), int('42'), int(1e30) == 1e30] => [1.10,0.3,-2,42,true]
		[string(args.fee), string(1 + 1), string(true), string(args.big)] => ["1.10","2","true","12345678901234567891"]
		[size(args.list) > 2, args.name.size(), size(args.map) / 2] => [true,7,1.5]
		[args.list[0], args.list[args.one], args.list[size(args.list) - 1], args.map[args.key], args['one']] => [3,1.0,2.50,2,1]
		[args.one in [1, 2], 2.5 in args.list, 4 in args.list, 'a' in args.map, 1 in args.map] => [true,true,false,true,false]
		[40.0 in lists.range(50), 50 in lists.range(50), '4' in lists.range(50)] => [true,false,false]
		['admin' in user.roles, user.namespace.startsWith('org/'), user.age + 1] => [true,true,8]
		user => {"age":7,"namespace":"org/acme","roles":["finance","admin"]}
		[[1, {'a': 2}] == [1.0, {'a': 2.00}], [1] == ['1'], 1 == '1', args.none == null, args.map == {'a': 1, 'b': 2, 'c': 3}] => [true,false,false,true,true]
		[['a', 'b'] == ['ab', ''], [[], [1]] == [[1], []], user.roles == ['finance', 'admin'], [1] + [2] == [1, 2]] => [false,false,true,true]
		now => "2027-07-01T23:30:00Z"
		[now.getHours(), now.getHours('Europe/Paris'), now.getDate('Asia/Kolkata'), now.getHours('-05:00')] => [23,1,2,18]
		now.getHours("Europe/Paris") < 18 => true
		[now - duration('24h'), timestamp('2027-07-01') < now, now - timestamp('2027-07-01'), int(timestamp(60))] => ["2027-06-30T23:30:00Z",true,"23h30m0s",60]
		[has(args.fee), has(args.nope), args.?nope.orValue(1.50), args.?fee.value(), args.?nope, args.list[?9].hasValue()] => [true,false,1.50,1.10,null,false]
		[args.?fee.optMap(f, f * 2), args.?nope.or(args.?one), args.?fee.hasValue(1.1), optional.ofNonZeroValue(0.0), optional.none()] => [2.20,1,true,null,null]
		{'a': args.fee, ?'b': args.?nope, args.key + 'b': [?args.?nope]} => {"a":1.10,"bb":[]}
		[args.map.map(k, k), {'z': 1, 'y': 2, 'x': 3}.filter(k, k != 'y')] => [["a","b","c"],["x","z"]]
		[args.list.exists_one(n, n == 1), args.list.all(n, n > 0), args.list.exists(n, n > 3), args.list.map(n, n > 1, n * 2)] => [true,true,false,[6,5.00]]
		args.list.map(args, args + 1) => [4,2.0,3.50]
		[1, 2].map(a, [10, 20].map(b, a + b + size(calls))) => [[14,24],[15,25]]
		[args.list.sort(), args.rows.sortBy(r, r.n).map(r, r.id), ['b', 'a'].sort()] => [[1.0,2.50,3],["b","c","a"],["a","b"]]
		[[1, 1.0, '1', [1], [1.00]].distinct(), args.list.slice(1, 3), args.list.reverse(), [args.list, [4]].flatten()] => [[1,"1",[1]],[1.0,2.50],[2.50,1.0,3],[3,1.0,2.50,4]]
		[args.list.first().value(), args.list.last(), lists.range(3), args.list + [4]] => [3,2.50,[0,1,2],[3,1.0,2.50,4]]
		[user.roles.hasAny(['x', 'admin']), user.roles.hasAll(['x', 'admin']), [1].hasOnly([1.0, 2]), [1].hasExactly([1, 2])] => [true,false,true,false]
		[args.name.substring(0, 2), args.name.indexOf('A'), 'a,b'.split(','), 'aXa'.replace('a', 'b', 1), ' A '.trim().lowerAscii()] => ["深圳",3,["a","b"],"bXa","a"]
		[args.list.join(', '), user.roles.join(), 'INV-12'.matches('^INV-\\d+$'), ['a'].all(p, 'b'.matches(p))] => ["3, 1.0, 2.50","financeadmin",true,false]
		'%s owes %.1f (%d%%) %f'.format(['A', 12345678901234567891.25, 5, 1]) => "A owes 12345678901234567891.3 (5%) 1.000000"
		[type(args.fee) == decimal, type(args.name) == string, type(args.list) == map] => [true,true,false]
		[args.nope > 1 || true, false && args.nope, args.one > 0 ? args.fee : args.nope] => [true,false,1.10]
	`) {
		got, err := evalJSON(c[0], vars)
		if assert.NoError(t, err, c[0]) {
			assert.Equal(t, c[1], got, c[0])
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	vars := sampleVars(t)
	for _, c := range cases(`
		1 + => the expression ends too soon
		'深圳' = 2 => syntax error at character 6, near "= 2"
		99999999999999999999999 ) => syntax error at character 25
		amount > 1 => unknown name "amount"; the variables are args, calls, user, now, x
		args.list.total() => unknown function "total"
		args.name.substring() => substring() cannot take 0 arguments
		args.list.map(1, 2) => argument is not an identifier
		Thing{a: 1} => an object is written
		1e999999 => more than 400 digits
		1e99999999999999999999 => more than 400 digits
		args.huge > 1 => more than 400 digits
		args.huge != 1 => more than 400 digits
		[args.huge] == [1] => more than 400 digits
		decimal('1e-999999') => more than 400 digits
		1e300 * 1e300 => more than 400 digits
		round(1, 999999999) => up to 400
		decimal('1,5') => not a number
		1 / 0.0 => division by zero
		1 % 0 => division by zero
		args.nope => there is no field "nope"
		x => x has no value here
		args.list[3] => no item at index 3
		args.list[0.5] => whole number
		args.list.id => a list has no fields
		args.name > 1 => cannot compare a string with a number
		args.name + 1.5 => cannot apply + to a string and a number
		-args.name => cannot apply - to a string
		!args.one => cannot apply ! to a number
		size(args.fee) => cannot apply size() to a number
		args.one && true => need true or false
		args.list.filter(n, n) => need true or false
		args.one.map(n, n) => cannot loop over a number
		sum([1, '2']) => the item at index 1 is a string
		min([]) => empty list
		[1, 'a'].sort() => cannot compare
		{1: 2} => key must be a string
		b'a' => JSON cannot carry
		now.getHours('Mars/Base') => not a time zone
		now.getHours('Local') => not a time zone
		'a'.matches('(') => missing closing )
		'%e'.format([1]) => format() knows
		'%d'.format(['a']) => takes a number
		'%s %s'.format([1]) => more clauses than values
	`) {
		_, err := evalJSON(c[0], vars)
		assert.ErrorContains(t, err, c[1], c[0])
	}
}

func TestFloatsAreRefused(t *testing.T) {
	for _, x := range []any{0.1, []float64{0.1}, map[string]any{"a": []any{0.1}}} {
		_, err := evalJSON("x", map[string]any{"x": x})
		assert.ErrorContains(t, err, "float64")
	}
}

func TestTypedSlicesAreLists(t *testing.T) {
	rows := []map[string]any{{"n": json.Number("1.10")}, {"n": 2}}
	got, err := evalJSON("[x, x[1].n + 1, x.map(r, r.n * 2), x.slice(0, 1).map(r, r.n + 1), x.reverse()[0]]", map[string]any{"x": rows})
	require.NoError(t, err)
	assert.Equal(t, `[[{"n":1.10},{"n":2}],3,[2.20,4],[2.10],{"n":2}]`, got)
}

func TestBoolRefusesOtherValues(t *testing.T) {
	_, err := compile(t, "args.one").Bool(sampleVars(t))
	assert.EqualError(t, err, "the condition gives a number, not true or false")
}

func TestEvalLeavesItsInputAlone(t *testing.T) {
	vars := sampleVars(t)
	_, err := compile(t, "[user, args.list.sort(), args.list.reverse(), args.list + [1], args.rows.sortBy(r, r.id)]").Eval(vars)
	require.NoError(t, err)
	assert.Equal(t, sampleVars(t), vars)
}

func TestUsesAndFields(t *testing.T) {
	compiled := compile(t, `args.a + args["b-c"] + args.?d.orValue(0) > 0 && has(args.a) && [1].all(user, user > 0) && calls[x].id`)
	assert.True(t, compiled.Uses("args"))
	assert.False(t, compiled.Uses("user"), "a loop variable hides it")
	names, complete := compiled.Fields("args")
	assert.Equal(t, []string{"a", "b-c", "d"}, names)
	assert.True(t, complete)
	_, complete = compiled.Fields("calls")
	assert.False(t, complete)
}

func TestCompileIsCached(t *testing.T) {
	first := compile(t, "args.cached")
	assert.Same(t, first, compile(t, "args.cached"))
}

func TestCut(t *testing.T) {
	for _, source := range []string{` a `, `'}}'`, `"\"}}"`, `r'\'`, `'''}}'}'''`, `{'a': {'b': 1}}`, `{'}': 1}['}']`} {
		got, rest, err := expr.Cut(source + "}} tail }}")
		require.NoError(t, err)
		assert.Equal(t, []string{source, " tail }}"}, []string{got, rest})
	}
	_, _, err := expr.Cut(" a } ")
	assert.ErrorContains(t, err, "not closed")
}

func compile(t testing.TB, source string) *expr.Expr {
	compiled, err := env.Compile(source)
	require.NoError(t, err)
	return compiled
}

// manyCalls returns calls whose amounts are 0.10, 1.10, 2.10 and so on.
func manyCalls(count int) []any {
	calls := make([]any, count)
	for i := range calls {
		calls[i] = map[string]any{"tool": "ledger.pay", "args": map[string]any{
			"id": fmt.Sprint("INV-", i), "amount": json.Number(fmt.Sprint(i, ".10")),
		}}
	}
	return calls
}
