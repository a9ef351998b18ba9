// Package e2e tests the built program from outside, as its users meet it.
package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/rig"
)

const (
	payment = `{"amount":90071992547409.93,"invoice_id":12345678901234567891}`

	payStep     = `{"id": "pay", "tool": "ledger.pay_invoice", "args": ` + payment + `}`
	postStep    = `{"id": "post", "tool": "ledger.post_entry", "args": {"memo": "rent"}}`
	balanceStep = `{"id": "balance", "tool": "ledger.get_balance", "args": {"account": "A-1"}}`
)

// newLedger returns an installation, not yet started, whose ledger has a read, a write and a payment.
func newLedger(t *testing.T) *rig.Service {
	s := rig.New(t)
	resetLedger(s)
	return s
}

func resetLedger(s *rig.Service) {
	s.Ledger.Put(mcptest.Tool{
		Name: "get_balance", Hints: mcptest.Read, Handler: mcptest.Returns(json.RawMessage(`{"balance":1204.50}`)),
		Schema: `{"type": "object", "properties": {"account": {"type": "string"}}, "required": ["account"]}`,
	})
	s.Ledger.Add("post_entry", mcptest.Write, nil)
	s.Ledger.Add("pay_invoice", mcptest.Dangerous, nil)
	s.Ledger.Add("list_invoices", mcptest.Read, handle(func(args struct{ Count int }) (any, error) {
		rows := make([]string, args.Count)
		for i := range rows {
			rows[i] = fmt.Sprintf(`{"id":%d,"amount":%[1]d.10}`, i+1)
		}
		return json.RawMessage(`{"invoices":[` + strings.Join(rows, ",") + `]}`), nil
	}))
}

// runSteps lists so many invoices and pays each. more is added to the paying step.
func runSteps(count int, more string) []string {
	return []string{
		fmt.Sprintf(`{"id": "due", "tool": "ledger.list_invoices", "args": {"count": %d}}`, count),
		`{"id": "pay", "tool": "ledger.pay_invoice", "for_each": "steps.due.invoices",
			"args": {"invoice_id": "{{ item.id }}", "amount": "{{ item.amount }}"}` + more + `}`,
	}
}

// handle makes a tool's handler from a function of its decoded arguments.
func handle[Args any](run func(Args) (any, error)) mcptest.Handler {
	return func(_ context.Context, raw json.RawMessage) (any, error) {
		var args Args
		if err := json.Unmarshal(raw, &args); err != nil {
			return nil, err
		}
		return run(args)
	}
}

// sentBy returns the arguments of each call to a tool that arrived in a person's name.
func sentBy(server *mcptest.Server, person rig.Person, tool string) []string {
	sent := []string{}
	for _, request := range server.Requests() {
		if request.Tool == tool && request.Meta["countersign/user"] == person.ID {
			sent = append(sent, string(request.Args))
		}
	}
	return sent
}

func asJSON(t testing.TB, value any) string {
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return string(data)
}

// A scenario is one test on a service that it shares with others. Alice asks, and Bob approves.
type scenario func(t *testing.T, s *rig.Service, alice, bob rig.Person)

// runScenarios gives each scenario its own people, and the ledger's tools as they were at first.
func runScenarios(t *testing.T, s *rig.Service, scenarios map[string]scenario) {
	for name, run := range scenarios {
		t.Run(name, func(t *testing.T) {
			resetLedger(s)
			alice, bob := s.Pair(t)
			run(t, s, alice, bob)
		})
	}
}
