package examples_test

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/examples/ledger"
	"countersign/internal/core"
	"countersign/internal/plan"
)

func openLedger(t *testing.T, dir string) (peer, io.Closer) {
	s, closer, err := ledger.NewServer(dir)
	require.NoError(t, err)
	t.Cleanup(func() { _ = closer.Close() })
	return connect(t, s), closer
}

func column(page map[string]any, list, field string) (values []any) {
	for _, row := range page[list].([]any) {
		values = append(values, row.(map[string]any)[field])
	}
	return values
}

func (p peer) balance(account string) string {
	return string(p.call("get_balance", `{"account": "`+account+`"}`)["balance"].(json.Number))
}

const (
	payChairs = `{"invoice_id": "INV-1004", "amount": 1204.55, "currency": "EUR", "request_id": "r1"}`
	postFee   = `{"account": "bank-eur", "amount": -0.1, "memo": "fee", "request_id": "r2"}`
)

func TestPaymentPlanPaysEveryOpenInvoice(t *testing.T) {
	p, _ := openLedger(t, t.TempDir())
	run, err := plan.Parse([]byte(ledger.PaymentPlan))
	require.NoError(t, err)
	require.NoError(t, run.Check(func(tool string) (*plan.Schema, error) {
		return plan.CompileSchema(p.definition(strings.TrimPrefix(tool, "ledger.")).InputSchema)
	}))
	scope := plan.Scope{Steps: map[string]any{}}
	for _, step := range run.Steps {
		calls, _, err := step.Fill(scope)
		require.NoError(t, err)
		for _, call := range calls {
			encoded, err := core.Encode(call.Args)
			require.NoError(t, err)
			scope.Steps[step.ID] = p.call(strings.TrimPrefix(step.Tool, "ledger."), string(encoded))
		}
	}
	assert.Empty(t, p.call("list_invoices", `{"status": "open"}`)["invoices"])
	assert.Equal(t, "[412.80 2890.00 3150.00 1204.55 2975.10 18450.00 12680.40 89.90]",
		fmt.Sprint(column(p.call("list_payments", `{}`), "payments", "amount")))
	assert.Equal(t, []string{"107462.35", "35684.90"}, []string{p.balance("bank-eur"), p.balance("bank-usd")})
}

func TestLedgerAnnotations(t *testing.T) {
	p, _ := openLedger(t, t.TempDir())
	require.Len(t, p.server.ListTools(), 10)
	for name := range p.server.ListTools() {
		hints := p.definition(name).Hints
		assert.Equal(t, strings.HasPrefix(name, "get_") || strings.HasPrefix(name, "list_"), *hints.ReadOnly, name)
		assert.Equal(t, name == "pay_invoice" || name == "update_vendor", *hints.Destructive, name)
		assert.False(t, *hints.OpenWorld, name)
	}
}

func TestLedgerReads(t *testing.T) {
	p, _ := openLedger(t, t.TempDir())
	assert.Equal(t, []any{"INV-1006"}, column(p.call("list_invoices", `{"vendor": "深圳市明川电子有限公司"}`), "invoices", "id"))
	assert.Equal(t, []any{"INV-1001"}, column(p.call("list_invoices", `{"vendor": "V-100", "status": "paid"}`), "invoices", "id"))
	assert.Equal(t, []any{"PAY-2"}, column(p.call("list_payments", `{"invoice_id": "INV-1002"}`), "payments", "id"))
	assert.Equal(t, json.Number("89.90"), p.call("get_invoice", `{"invoice_id": "INV-1008"}`)["amount"])
	assert.Equal(t, "FR", p.call("get_vendor", `{"vendor_id": "V-101"}`)["country"])
}

func TestPayingBetweenPagesSkipsNothing(t *testing.T) {
	p, _ := openLedger(t, t.TempDir())
	first := p.call("list_invoices", `{"status": "open", "limit": 3}`)
	assert.Equal(t, []any{"INV-1004", "INV-1005", "INV-1006"}, column(first, "invoices", "id"))
	p.call("pay_invoice", payChairs)
	last := p.call("list_invoices", fmt.Sprintf(`{"status": "open", "limit": 2, "cursor": %q}`, first["next_cursor"]))
	assert.Equal(t, []any{"INV-1007", "INV-1008"}, column(last, "invoices", "id"))
	assert.Empty(t, last["next_cursor"])
}

func TestLedgerRefusals(t *testing.T) {
	p, _ := openLedger(t, t.TempDir())
	p.call("post_entry", `{"account": "bank-usd", "amount": -57000, "memo": "sweep", "request_id": "taken"}`)
	for _, c := range [][3]string{
		{"pay_invoice", `{"invoice_id": "INV-1001", "amount": 412.80, "currency": "EUR"}`, "already paid"},
		{"pay_invoice", `{"invoice_id": "INV-1004", "amount": 1204.56, "currency": "EUR"}`, "is for 1204.55 EUR, not 1204.56 EUR"},
		{"pay_invoice", `{"invoice_id": "INV-1004", "amount": 1204.55, "currency": "USD"}`, "is for 1204.55 EUR"},
		{"pay_invoice", `{"invoice_id": "INV-1004", "amount": 1204.5500000000000001, "currency": "EUR"}`, "2 after"},
		{"pay_invoice", `{"invoice_id": "INV-1004", "amount": "1204.55", "currency": "EUR"}`, "amount"},
		{"pay_invoice", `{"invoice_id": "INV-9", "amount": 1, "currency": "EUR"}`, `no invoice "INV-9"`},
		{"pay_invoice", `{"invoice_id": "INV-1005", "amount": 2975.10, "currency": "USD"}`, "holds only 110.00 USD"},
		{"pay_invoice", strings.Replace(payChairs, "r1", "taken", 1), "already used"},
		{"post_entry", strings.Replace(postFee, "r2", "taken", 1), "already used"},
		{"post_entry", `{"account": "cash", "amount": 1, "memo": "x"}`, `no account "cash"`},
		{"post_entry", `{"account": "bank-eur", "amount": 1e300, "memo": "x"}`, "15 digits"},
		{"list_invoices", `{"vendor": "Nobody"}`, "no vendor"},
		{"list_invoices", `{"cursor": "nope"}`, "cursor"},
		{"list_invoices", `{"state": "open"}`, "state"},
		{"list_payments", `{"invoice_id": "INV-9"}`, "no invoice"},
	} {
		assert.Contains(t, p.refusal(c[0], c[1]), c[2])
	}
	assert.Equal(t, "121437.20", p.balance("bank-eur"))
}

func TestARequestActsOnceEvenAcrossARestart(t *testing.T) {
	dir := t.TempDir()
	p, closer := openLedger(t, dir)
	paid, posted := p.call("pay_invoice", payChairs), p.call("post_entry", postFee)
	_, _, err := ledger.NewServer(dir)
	require.ErrorContains(t, err, "another process has it open")
	require.NoError(t, closer.Close())
	_, err = p.send("post_entry", postFee)
	require.ErrorContains(t, err, "closed")

	p, _ = openLedger(t, dir)
	assert.Equal(t, paid, p.call("pay_invoice", payChairs))
	assert.Equal(t, posted, p.call("post_entry", postFee))
	assert.Equal(t, "120232.55", p.balance("bank-eur"))

	for _, want := range []string{"ENT-2", "ENT-3"} {
		assert.Equal(t, want, p.call("post_entry", `{"account": "bank-eur", "amount": 1, "memo": "no key"}`)["id"])
	}
}

func TestRacingPaymentsPayOnce(t *testing.T) {
	p, _ := openLedger(t, t.TempDir())
	var callers sync.WaitGroup
	var paid atomic.Int32
	for i := range 8 {
		callers.Go(func() {
			result, err := p.send("pay_invoice", strings.Replace(payChairs, "r1", fmt.Sprint(i), 1))
			if assert.NoError(t, err) && !result.IsError {
				paid.Add(1)
			}
		})
	}
	callers.Wait()
	assert.EqualValues(t, 1, paid.Load())
}

func TestACrashInMidWriteLosesOnlyThatWrite(t *testing.T) {
	dir := t.TempDir()
	p, closer := openLedger(t, dir)
	p.call("pay_invoice", payChairs)
	require.NoError(t, closer.Close())
	file := filepath.Join(dir, "journal.jsonl")
	journal, err := os.ReadFile(file)
	require.NoError(t, err)

	for _, length := range []int{0, 100, len(journal) - 50, len(journal) - 1} {
		require.NoError(t, os.WriteFile(file, journal[:length], 0o600))
		for range 2 {
			p, closer = openLedger(t, dir)
			assert.Equal(t, "PAY-4", p.call("pay_invoice", payChairs)["id"])
			assert.Equal(t, "120232.65", p.balance("bank-eur"))
			require.NoError(t, closer.Close())
		}
	}
}

func TestADamagedJournalIsRefusedAndKept(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "journal.jsonl")
	for _, damaged := range []string{"{}\nnot JSON\n{}\n", "{}\n" + `{"payments": [{"invoice_id": "INV-9"}]}` + "\n"} {
		require.NoError(t, os.WriteFile(file, []byte(damaged), 0o600))
		_, _, err := ledger.NewServer(dir)
		assert.ErrorContains(t, err, "line 2 of "+file)
		kept, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Equal(t, damaged, string(kept))
	}
}
