package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	defaultPage = 100
	maxPage     = 1000
)

type paging struct {
	Cursor string `json:"cursor"`
	Limit  int    `json:"limit"`
}

// page returns the rows that match. A cursor is the id of the row to start at, so paying invoices
// between pages skips none.
func page[T any](t *table[T], p paging, id func(T) string, match func(T) bool) (rows []T, next string, err error) {
	start, known := t.position[p.Cursor]
	if !known && p.Cursor != "" {
		return nil, "", fmt.Errorf("cursor %.60q is not a next_cursor of this list", p.Cursor)
	}
	rows = []T{}
	for _, row := range t.rows[start:] {
		if !match(row) {
			continue
		}
		if len(rows) == cmp.Or(p.Limit, defaultPage) {
			return rows, id(row), nil
		}
		rows = append(rows, row)
	}
	return rows, "", nil
}

type invoiceFilter struct {
	Status string `json:"status"`
	Vendor string `json:"vendor"`
	paging
}

type invoicePage struct {
	Invoices   []invoice `json:"invoices"`
	NextCursor string    `json:"next_cursor" jsonschema:"Empty on the last page."`
}

func (l *ledger) listInvoices(filter invoiceFilter) (invoicePage, error) {
	chosen := slices.IndexFunc(l.vendors.rows, func(v vendor) bool {
		return v.ID == filter.Vendor || strings.EqualFold(v.Name, filter.Vendor)
	})
	if chosen < 0 && filter.Vendor != "" {
		return invoicePage{}, fmt.Errorf("no vendor has the id or full name %.60q", filter.Vendor)
	}
	rows, next, err := page(&l.invoices, filter.paging, func(i invoice) string { return i.ID }, func(i invoice) bool {
		return (filter.Status == "" || i.Status == filter.Status) && (chosen < 0 || i.VendorID == l.vendors.rows[chosen].ID)
	})
	return invoicePage{rows, next}, err
}

type paymentFilter struct {
	InvoiceID string `json:"invoice_id"`
	paging
}

type paymentPage struct {
	Payments   []payment `json:"payments"`
	NextCursor string    `json:"next_cursor" jsonschema:"Empty on the last page."`
}

func (l *ledger) listPayments(filter paymentFilter) (paymentPage, error) {
	if _, err := get(&l.invoices, "invoice", filter.InvoiceID); err != nil && filter.InvoiceID != "" {
		return paymentPage{}, err
	}
	rows, next, err := page(&l.payments, filter.paging, func(p payment) string { return p.ID }, func(p payment) bool {
		return filter.InvoiceID == "" || p.InvoiceID == filter.InvoiceID
	})
	return paymentPage{rows, next}, err
}

type vendorPage struct {
	Vendors    []vendor `json:"vendors"`
	NextCursor string   `json:"next_cursor" jsonschema:"Empty on the last page."`
}

func (l *ledger) listVendors(p paging) (vendorPage, error) {
	rows, next, err := page(&l.vendors, p, func(v vendor) string { return v.ID }, func(vendor) bool { return true })
	return vendorPage{rows, next}, err
}

type orderPage struct {
	Orders     []purchaseOrder `json:"orders"`
	NextCursor string          `json:"next_cursor" jsonschema:"Empty on the last page."`
}

func (l *ledger) listOrders(p paging) (orderPage, error) {
	rows, next, err := page(&l.orders, p, func(o purchaseOrder) string { return o.ID }, func(purchaseOrder) bool { return true })
	return orderPage{rows, next}, err
}

// key names the record that a get_ tool asks for.
type key struct {
	InvoiceID string `json:"invoice_id"`
	VendorID  string `json:"vendor_id"`
	Account   string `json:"account"`
}

func (l *ledger) getInvoice(k key) (invoice, error) { return get(&l.invoices, "invoice", k.InvoiceID) }
func (l *ledger) getVendor(k key) (vendor, error)   { return get(&l.vendors, "vendor", k.VendorID) }
func (l *ledger) getBalance(k key) (account, error) { return get(&l.accounts, "account", k.Account) }
