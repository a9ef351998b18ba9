package ledger

import "encoding/json"

const (
	statusOpen = "open"
	statusPaid = "paid"
)

type account struct {
	ID       string      `json:"id"`
	Name     string      `json:"name"`
	Currency string      `json:"currency"`
	Balance  json.Number `json:"balance"`
}

type vendor struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Country     string `json:"country"`
	Email       string `json:"email"`
	BankAccount string `json:"bank_account"`
	Frozen      bool   `json:"frozen" jsonschema:"The bank refuses payments to a frozen account."`
}

type purchaseOrder struct {
	ID       string      `json:"id"`
	VendorID string      `json:"vendor_id"`
	Amount   json.Number `json:"amount"`
	Currency string      `json:"currency"`
}

type invoice struct {
	ID          string      `json:"id"`
	VendorID    string      `json:"vendor_id"`
	Vendor      string      `json:"vendor" jsonschema:"The vendor's name."`
	OrderID     string      `json:"order_id" jsonschema:"Its purchase order, if it has one."`
	Description string      `json:"description"`
	Amount      json.Number `json:"amount"`
	Currency    string      `json:"currency"`
	DueDate     string      `json:"due_date" jsonschema:"A date such as 2027-01-31."`
	Status      string      `json:"status" jsonschema:"open or paid."`
}

type payment struct {
	ID        string      `json:"id"`
	InvoiceID string      `json:"invoice_id"`
	Account   string      `json:"account" jsonschema:"The bank account that paid."`
	Amount    json.Number `json:"amount"`
	Currency  string      `json:"currency"`
	PaidAt    string      `json:"paid_at" jsonschema:"An RFC 3339 time."`
	RequestID string      `json:"request_id,omitempty"`
}

type entry struct {
	ID        string      `json:"id"`
	Account   string      `json:"account"`
	Amount    json.Number `json:"amount"`
	Memo      string      `json:"memo"`
	PostedAt  string      `json:"posted_at" jsonschema:"An RFC 3339 time."`
	RequestID string      `json:"request_id,omitempty"`
}

// change is one line of the journal: records that are added together or not at all.
type change struct {
	Accounts []account       `json:"accounts,omitempty"`
	Vendors  []vendor        `json:"vendors,omitempty"`
	Orders   []purchaseOrder `json:"orders,omitempty"`
	Invoices []invoice       `json:"invoices,omitempty"`
	Payments []payment       `json:"payments,omitempty"`
	Entries  []entry         `json:"entries,omitempty"`
}

// table keeps rows in the order they were added, and finds them by id.
type table[T any] struct {
	rows     []T
	position map[string]int
}

// add replaces a row that has the id.
func (t *table[T]) add(id string, row T) {
	if old := t.find(id); old != nil {
		*old = row
		return
	}
	if t.position == nil {
		t.position = map[string]int{}
	}
	t.position[id] = len(t.rows)
	t.rows = append(t.rows, row)
}

// find returns the row itself, or nil.
func (t *table[T]) find(id string) *T {
	if i, ok := t.position[id]; ok {
		return &t.rows[i]
	}
	return nil
}
