package ledger

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"countersign/internal/plan/expr"
)

var maxAmount = decimal.New(1, 15)

// inCents writes an amount with two decimals, so that equal amounts have the same digits.
func inCents(digits json.Number) (json.Number, error) {
	amount, err := expr.ParseDecimal(string(digits))
	if err != nil || amount.IsZero() || !amount.Equal(amount.Round(2)) || amount.Abs().GreaterThanOrEqual(maxAmount) {
		return "", errors.New("the amount must not be zero, and may have up to 15 digits before the point and 2 after")
	}
	return expr.FormatDecimal(amount.Round(2)), nil
}

func reusedRequest(id string) error {
	return fmt.Errorf("request_id %q was already used for a different call", id)
}

func now() string { return time.Now().UTC().Format(time.RFC3339) }

// payInvoice takes the payment's invoice, amount, currency and request id, and fills in the rest.
func (l *ledger) payInvoice(p payment) (_ payment, err error) {
	if p.Amount, err = inCents(p.Amount); err != nil {
		return p, err
	}
	if earlier, repeated := l.done[p.RequestID]; repeated {
		first, _ := earlier.(payment)
		if first.InvoiceID != p.InvoiceID || first.Amount != p.Amount || first.Currency != p.Currency {
			return p, reusedRequest(p.RequestID)
		}
		return first, nil
	}
	bill, err := get(&l.invoices, "invoice", p.InvoiceID)
	if err != nil {
		return p, err
	}
	if bill.Status != statusOpen {
		return p, fmt.Errorf("invoice %s is already paid", bill.ID)
	}
	if owed, _ := inCents(bill.Amount); p.Amount != owed || p.Currency != bill.Currency {
		return p, fmt.Errorf("invoice %s is for %s %s, not %s %.10s", bill.ID, bill.Amount, bill.Currency, p.Amount, p.Currency)
	}
	if l.vendors.find(bill.VendorID).Frozen {
		return p, fmt.Errorf("the bank refused it: the account of %s is frozen", bill.VendorID)
	}
	if p.Account, err = l.accountToPay(p); err != nil {
		return p, err
	}
	p.ID, p.PaidAt = fmt.Sprint("PAY-", len(l.payments.rows)+1), now()
	return p, l.commit(change{Payments: []payment{p}})
}

func (l *ledger) accountToPay(p payment) (string, error) {
	i := slices.IndexFunc(l.accounts.rows, func(a account) bool { return a.Currency == p.Currency })
	if i < 0 {
		return "", fmt.Errorf("there is no bank account in %s", p.Currency)
	}
	bank := l.accounts.rows[i]
	balance, err := expr.ParseDecimal(string(bank.Balance))
	if err == nil && balance.LessThan(decimal.RequireFromString(string(p.Amount))) {
		err = fmt.Errorf("account %s holds only %s %s", bank.ID, bank.Balance, bank.Currency)
	}
	return bank.ID, err
}

// postEntry takes the entry's account, amount, memo and request id, and fills in the rest.
func (l *ledger) postEntry(e entry) (_ entry, err error) {
	if e.Amount, err = inCents(e.Amount); err != nil {
		return e, err
	}
	if earlier, repeated := l.done[e.RequestID]; repeated {
		first, _ := earlier.(entry)
		if first.Account != e.Account || first.Amount != e.Amount || first.Memo != e.Memo {
			return e, reusedRequest(e.RequestID)
		}
		return first, nil
	}
	if _, err := get(&l.accounts, "account", e.Account); err != nil {
		return e, err
	}
	e.ID, e.PostedAt = fmt.Sprint("ENT-", l.entries+1), now()
	return e, l.commit(change{Entries: []entry{e}})
}

type vendorChange struct {
	VendorID    string `json:"vendor_id"`
	BankAccount string `json:"bank_account"`
	Frozen      *bool  `json:"frozen"`
}

func (l *ledger) updateVendor(c vendorChange) (vendor, error) {
	v, err := get(&l.vendors, "vendor", c.VendorID)
	if err != nil {
		return v, err
	}
	v.BankAccount, v.Frozen = cmp.Or(c.BankAccount, v.BankAccount), *cmp.Or(c.Frozen, &v.Frozen)
	return v, l.commit(change{Vendors: []vendor{v}})
}
