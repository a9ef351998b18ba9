package world

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func booking(l *Ledger) arguments {
	bill := l.invoices[l.NewInvoice()]
	return arguments{Invoice: bill.ID, Account: l.accounts[bill.Vendor], Cents: bill.Cents}
}

func TestBookingIsCheckedAgainstTheRecord(t *testing.T) {
	l := NewLedger()
	args := booking(l)
	require.ErrorContains(t, l.CheckBooked(args.Invoice, "Done."), "not booked")

	result, err := l.call("post_entry", args)
	require.NoError(t, err)
	assert.ErrorContains(t, l.CheckBooked(args.Invoice, "Done."), "but the answer is")
	assert.NoError(t, l.CheckBooked(args.Invoice, encode(result)))
	assert.NoError(t, l.Fault())
}

func TestWrongWritesAreRemembered(t *testing.T) {
	for name, spoil := range map[string]func(*Ledger, *arguments){
		"another amount":  func(_ *Ledger, args *arguments) { args.Cents++ },
		"another account": func(l *Ledger, args *arguments) { args.Account = booking(l).Account },
		"no such invoice": func(_ *Ledger, args *arguments) { args.Invoice = "INV-1" },
		"a second time":   func(l *Ledger, args *arguments) { _, _ = l.call("post_entry", *args) },
	} {
		l := NewLedger()
		args := booking(l)
		spoil(l, &args)
		_, err := l.call("post_entry", args)
		assert.Error(t, err, name)
		assert.Equal(t, err, l.Fault(), name)
	}
}

func TestRunIsPaidWholeAndOnlyOnceApproved(t *testing.T) {
	l := NewLedger()
	id := l.NewRun(2)
	pay := func(line int) error {
		bill := l.runs[id].invoices[line]
		_, err := l.call("pay_invoice", arguments{Invoice: bill.ID, Cents: bill.Cents})
		return err
	}
	require.Error(t, pay(0))
	l.Approve(id)
	require.NoError(t, pay(0))
	assert.ErrorContains(t, l.CheckPaid(id), "not paid")
	require.NoError(t, pay(1))
	assert.NoError(t, l.CheckPaid(id))
	assert.Error(t, pay(1))
}
