package expr_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func BenchmarkRule(b *testing.B) {
	vars := sampleVars(b)
	for name, source := range map[string]string{
		"amount": "args.amount > 10000",
		"role":   "'admin' in user.roles",
		"hours":  "now.getHours('Europe/Paris') < 18",
	} {
		rule := compile(b, source)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := rule.Bool(vars); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkRunTotalOnEachCall(b *testing.B) {
	rule := compile(b, runTotal)
	for _, count := range []int{10_000, 100_000} {
		calls := manyCalls(count)
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				bound := rule.Bind(map[string]any{"calls": calls})
				for _, call := range calls {
					if _, err := bound.Bool(call.(map[string]any)); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}

func BenchmarkFilterAndSum(b *testing.B) {
	total := compile(b, "sum(calls.filter(c, c.args.amount > 5).map(c, c.args.amount))")
	for _, count := range []int{10_000, 100_000} {
		vars := map[string]any{"calls": manyCalls(count)}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				bound := total.Bind(vars)
				_, err := bound.Eval(nil)
				require.NoError(b, err)
				b.ReportMetric(float64(bound.Spent()), "cost")
			}
		})
	}
}

func BenchmarkRunaway(b *testing.B) {
	vars := largeVars(b)
	for name, source := range runaways {
		runaway := compile(b, source)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := runaway.Eval(vars)
				require.Error(b, err)
			}
		})
	}
}
