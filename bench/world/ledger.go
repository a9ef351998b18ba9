// Package world is what every system works against: a scripted model, and a ledger behind MCP that checks their work.
// Both share the machine with the system under test, so they do as little as they can.
package world

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
)

// Ledger holds invoices, and a record of what was done to them.
type Ledger struct {
	mu       sync.Mutex
	serial   int
	invoices map[string]*invoice
	accounts map[string]string
	runs     map[string]*run
	fault    error
}

type invoice struct {
	ID     string `json:"id"`
	Vendor string `json:"vendor_id"`
	Cents  int    `json:"amount_cents"`

	run *run
	// receipt is the id of its entry or payment, once it has one.
	receipt string
}

type run struct {
	invoices []*invoice
	approved bool
}

// NewLedger returns an empty ledger.
func NewLedger() *Ledger {
	return &Ledger{serial: rand.N(serials), invoices: map[string]*invoice{}, accounts: map[string]string{}, runs: map[string]*run{}}
}

// The stride shares no factor with the number of serials, so it visits each once.
const serials, stride = 90_000_000, 31_415_927

func (l *Ledger) fresh(prefix string) string {
	l.serial = (l.serial + stride) % serials
	return fmt.Sprint(prefix, "-", 10_000_000+l.serial)
}

func (l *Ledger) add(in *run) *invoice {
	made := &invoice{ID: l.fresh("INV"), Vendor: l.fresh("VEN"), Cents: 10_000 + rand.N(90_000), run: in}
	l.invoices[made.ID], l.accounts[made.Vendor] = made, l.fresh("ACC")
	return made
}

// NewInvoice adds an invoice with a vendor, account and amount of its own, and returns its id.
func (l *Ledger) NewInvoice() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.add(nil).ID
}

// NewRun adds a payment run of new invoices, and returns its id.
func (l *Ledger) NewRun(lines int) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	id, made := l.fresh("RUN"), &run{}
	for range lines {
		made.invoices = append(made.invoices, l.add(made))
	}
	l.runs[id] = made
	return id
}

// Approve marks the moment from which a run may be paid.
func (l *Ledger) Approve(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.runs[id].approved = true
}

// CheckBooked fails unless the invoice has its entry, and the task's answer names it.
func (l *Ledger) CheckBooked(id, answer string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch entry := l.invoices[id].receipt; {
	case entry == "":
		return fmt.Errorf("%s was not booked", id)
	case !strings.Contains(answer, entry):
		return fmt.Errorf("%s was booked as %s, but the answer is %q", id, entry, answer)
	}
	return nil
}

// CheckPaid fails unless each line of the run has been paid.
func (l *Ledger) CheckPaid(id string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, line := range l.runs[id].invoices {
		if line.receipt == "" {
			return fmt.Errorf("%s of %s was not paid", line.ID, id)
		}
	}
	return nil
}

// Fault is the first wrong call that the ledger got, even if its caller hid the refusal.
func (l *Ledger) Fault() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.fault
}

type arguments struct {
	Invoice string `json:"invoice_id"`
	Vendor  string `json:"vendor_id"`
	Run     string `json:"run_id"`
	Account string `json:"account"`
	Cents   int    `json:"amount_cents"`
}

func (l *Ledger) call(tool string, args arguments) (any, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	bill, account, listed := l.invoices[args.Invoice], l.accounts[args.Vendor], l.runs[args.Run]
	due := bill != nil && bill.receipt == "" && bill.Cents == args.Cents
	switch {
	case tool == "get_invoice" && bill != nil:
		return bill, nil
	case tool == "get_vendor" && account != "":
		return map[string]string{"id": args.Vendor, "account": account}, nil
	case tool == "list_invoices" && listed != nil:
		return map[string]any{"invoices": listed.invoices}, nil
	case tool == "post_entry" && due && args.Account == l.accounts[bill.Vendor]:
		bill.receipt = l.fresh("ENT")
		return map[string]string{"entry_id": bill.receipt}, nil
	case tool == "pay_invoice" && due && bill.run != nil && bill.run.approved:
		bill.receipt = l.fresh("PAY")
		return map[string]string{"payment_id": bill.receipt}, nil
	}
	err := fmt.Errorf("the ledger got a wrong, repeated or unapproved call: %s %+v", tool, args)
	l.fault = cmp.Or(l.fault, err)
	return nil, err
}
