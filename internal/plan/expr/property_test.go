package expr_test

import (
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"countersign/internal/plan/expr"
)

func randomNumber(random *rand.Rand) string {
	text := []string{"", "-"}[random.IntN(2)] + fmt.Sprint(1+random.IntN(9))
	for range random.IntN(24) {
		text += fmt.Sprint(random.IntN(10))
	}
	return text + []string{"", ".10", fmt.Sprint(".", random.Uint64()), fmt.Sprint("e", random.IntN(40)-30)}[random.IntN(4)]
}

func rational(t *testing.T, number any) *big.Rat {
	value, ok := new(big.Rat).SetString(fmt.Sprint(number))
	require.True(t, ok, number)
	return value
}

func TestArithmeticAgreesWithRationals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		left, right := randomNumber(random), randomNumber(random)
		source := strings.ReplaceAll("[x + B, x - B, x * B, x / B, x < B, x, B]", "B", right)
		value, err := compile(t, source).Eval(map[string]any{"x": json.Number(left)})
		require.NoError(t, err, source)
		got, a, b := value.([]any), rational(t, left), rational(t, right)

		for i, want := range []*big.Rat{new(big.Rat).Add(a, b), new(big.Rat).Sub(a, b), new(big.Rat).Mul(a, b)} {
			require.Zero(t, want.Cmp(rational(t, got[i])), "x = %s in %s", left, source)
		}
		drift := new(big.Rat).Quo(rational(t, got[3]), new(big.Rat).Quo(a, b))
		drift.Abs(drift.Sub(drift, big.NewRat(1, 1)))
		require.LessOrEqual(t, drift.Cmp(rational(t, fmt.Sprint("5e-", expr.DivisionDigits))), 0, "x = %s in %s", left, source)
		require.Equal(t, []any{a.Cmp(b) < 0, json.Number(left), json.Number(right)}, got[4:])
	}
}

func randomSource(random *rand.Rand, depth int) string {
	leaves := strings.Fields(`args.list args.map args.rows args.name args.fee args.huge args.?nope args.?fee calls user.roles now
		duration('1h') x 0 1 -2 1.5 'a' '' b'a' null true [] {} string`)
	forms := strings.Fields(`_+_ _-_ _*_ _/_ _%_ _==_ _<_ _||_ -_ !_ _?_:_ [_,_] [?_] {_:_} {?_:_} _[_] _[?_] _.a _.?a !has(_.a) (_)in(_)
		_.map(x,_) _.filter(x,_) _.exists_one(x,_) dyn(_).sortBy(x,_) _.optMap(x,_) _.orValue(_) _.or(_) _.hasValue(_) _.value()
		size(_) sum(_) min(_) max(_,_) abs(_) round(_,_) decimal(_) int(_) string(_) bool(_) bytes(_) type(_) dyn(_) timestamp(_)
		_.sort() _.distinct() _.flatten() _.flatten(_) _.slice(_,_) _.reverse() _.first() _.last() _.hasAll(_) _.join(_) _.format(_)
		_.matches(_) _.split(_) _.replace(_,_) _.indexOf(_,_) _.substring(_,_) _.charAt(_) _.contains(_) _.getHours(_) _.getDate()
		optional.ofNonZeroValue(_) lists.range(_) strings.quote(_)`)
	if depth == 0 {
		return leaves[random.IntN(len(leaves))]
	}
	form := strings.ReplaceAll(forms[random.IntN(len(forms))], "exists_one", "exists#one")
	parts := strings.Split(form, "_")
	source := parts[0]
	for _, part := range parts[1:] {
		source += "(" + randomSource(random, random.IntN(depth)) + ")" + part
	}
	return strings.ReplaceAll(source, "#", "_")
}

// Whatever is called on whatever, the result is JSON or a plain error, and Bind does not change it.
func TestRandomExpressionsNeverBreakTheEvaluator(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	vars := sampleVars(t)
	for range 3000 {
		source := randomSource(random, 3)
		compiled := compile(t, source)
		bound := compiled.Bind(vars)
		for _, x := range []any{json.Number("1"), []any{"a", "b"}} {
			all := sampleVars(t)
			all["x"] = x
			want, wantErr := compiled.Eval(all)
			got, err := bound.Eval(map[string]any{"x": x})
			require.Equal(t, want, got, source)
			require.Equal(t, wantErr, err, source)
			require.NotRegexp(t, `internal error|overload|\*?(types|expr)\.`, fmt.Sprint(err), source)
			_, err = json.Marshal(got)
			require.NoError(t, err, source)
		}
	}
}
