package ledger

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/shopspring/decimal"

	"countersign/examples/internal/tools"
	"countersign/internal/plan/expr"
)

//go:embed seed.json
var seed []byte

// ledger is the journal's changes, applied in order.
type ledger struct {
	mu       sync.Mutex
	journal  *journal
	accounts table[account]
	vendors  table[vendor]
	orders   table[purchaseOrder]
	invoices table[invoice]
	payments table[payment]
	entries  int
	// done holds the payment or entry that each request id made.
	done map[string]any
}

func open(dir string, samples change) (*ledger, error) {
	l := &ledger{done: map[string]any{}}
	var err error
	if l.journal, err = openJournal(dir, l.apply); err != nil {
		return nil, fmt.Errorf("open the ledger in %s: %w", dir, err)
	}
	if len(l.accounts.rows) == 0 {
		if err := l.commit(samples); err != nil {
			return nil, errors.Join(fmt.Errorf("start a ledger in %s: %w", dir, err), l.Close())
		}
	}
	return l, nil
}

// Close waits for a call in progress, and frees the folder.
func (l *ledger) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.journal.failure = errors.New("it is closed")
	return l.journal.close()
}

// locked runs one call at a time, and none once memory may differ from the journal.
func locked[In, Out any](l *ledger, handle func(In) (Out, error)) func(In) (Out, error) {
	return func(in In) (out Out, err error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.journal.failure != nil {
			return out, fmt.Errorf("%w: the ledger must be restarted: %w", tools.ErrOutcomeUnknown, l.journal.failure)
		}
		return handle(in)
	}
}

func (l *ledger) commit(c change) error {
	if err := l.journal.append(c); err != nil {
		return fmt.Errorf("%w: %w", tools.ErrOutcomeUnknown, err)
	}
	return l.apply(c)
}

func (l *ledger) apply(c change) error {
	for _, a := range c.Accounts {
		l.accounts.add(a.ID, a)
	}
	for _, v := range c.Vendors {
		l.vendors.add(v.ID, v)
	}
	for _, o := range c.Orders {
		l.orders.add(o.ID, o)
	}
	for _, i := range c.Invoices {
		from, err := get(&l.vendors, "vendor", i.VendorID)
		if err != nil {
			return err
		}
		i.Vendor, i.Status = from.Name, statusOpen
		l.invoices.add(i.ID, i)
	}
	for _, p := range c.Payments {
		if _, err := get(&l.invoices, "invoice", p.InvoiceID); err != nil {
			return err
		}
		if err := l.move(p.Account, decimal.Decimal.Sub, p.Amount); err != nil {
			return err
		}
		l.invoices.find(p.InvoiceID).Status = statusPaid
		l.payments.add(p.ID, p)
		l.done[p.RequestID] = p
	}
	for _, e := range c.Entries {
		if err := l.move(e.Account, decimal.Decimal.Add, e.Amount); err != nil {
			return err
		}
		l.entries++
		l.done[e.RequestID] = e
	}
	delete(l.done, "") // Calls with no request id have nothing in common.
	return nil
}

func (l *ledger) move(accountID string, by func(balance, amount decimal.Decimal) decimal.Decimal, digits json.Number) error {
	bank, err := get(&l.accounts, "account", accountID)
	if err != nil {
		return err
	}
	balance, badBalance := expr.ParseDecimal(string(bank.Balance))
	amount, badAmount := expr.ParseDecimal(string(digits))
	if err := errors.Join(badBalance, badAmount); err != nil {
		return err
	}
	l.accounts.find(accountID).Balance = expr.FormatDecimal(by(balance, amount))
	return nil
}

// get returns a copy of a row, or an error that names what is missing.
func get[T any](rows *table[T], noun, id string) (row T, err error) {
	if found := rows.find(id); found != nil {
		return *found, nil
	}
	return row, fmt.Errorf("there is no %s %.60q", noun, id)
}
