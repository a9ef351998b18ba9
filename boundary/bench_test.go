package boundary

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"countersign/internal/core"
)

// BenchmarkVerdict opens a gate, and examines and checks one payment, with 1,000 tools and 100 rules.
func BenchmarkVerdict(b *testing.B) {
	for _, matching := range []int{10, 100} {
		b.Run(fmt.Sprintf("%d rules match the tool", matching), func(b *testing.B) {
			w := newWorld(b)
			for i := len(w.authority.Pins); i < 1000; i++ {
				w.offer(fmt.Sprintf("ledger.tool_%d", i), plainWrite, takes("amount"))
			}
			for i := range 100 {
				pattern := "ledger.pay_*"
				if i >= matching {
					pattern = fmt.Sprintf("ledger.tool_%d*", i)
				}
				w.settings.Rules = append(w.settings.Rules, approval(pattern, fmt.Sprintf("args.amount > %d", 5000*i), "controller", 2))
			}
			call := w.propose(pay, `{"amount": 12680.40, "currency": "EUR", "invoice": "INV-1007", "memo": "Freight, Lyon to Hamburg"}`)
			catalog := w.gate().Catalog
			var verdict Verdict
			var err error
			b.ReportAllocs()
			for b.Loop() {
				gate := catalog.Gate(w.facts)
				err = gate.Examine([]*core.Call{call}, w)
				verdict = gate.Check(call)
			}
			require.NoError(b, err)
			require.Equal(b, "confirm, 2 controller, 1 approver", needs(&verdict))
		})
	}
}
