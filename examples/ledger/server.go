// Package ledger is an accounts-payable ledger served over MCP. Its state survives a crash.
package ledger

import (
	_ "embed"
	"encoding/json"
	"io"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"countersign/examples/internal/tools"
)

// PaymentPlan lists the open invoices of a source named "ledger" (step due) and pays each (step pay).
//
//go:embed payment-run.json
var PaymentPlan string

// NewServer opens the ledger kept in dir, and fills a new one with sample vendors and invoices.
// No other server can open dir until the Closer is closed.
func NewServer(dir string) (*server.MCPServer, io.Closer, error) {
	var samples change
	if err := json.Unmarshal(seed, &samples); err != nil {
		return nil, nil, err
	}
	return serve(dir, samples)
}

// NewWeekServer is NewServer with the 800 invoices of a weekly payment run.
func NewWeekServer(dir string) (*server.MCPServer, io.Closer, error) { return serve(dir, aWeek()) }

func serve(dir string, samples change) (*server.MCPServer, io.Closer, error) {
	l, err := open(dir, samples)
	if err != nil {
		return nil, nil, err
	}
	s := tools.NewServer("ledger", "An accounts-payable ledger: vendors, their invoices, and the bank accounts that pay them.")
	addReads(s, l)
	addWrites(s, l)
	return s, l, nil
}

var (
	invoiceArg = mcp.WithString("invoice_id", mcp.Required(), mcp.Description("The invoice's id, such as INV-1004."))
	vendorArg  = mcp.WithString("vendor_id", mcp.Required(), mcp.Description("The vendor's id, such as V-100."))
	accountArg = mcp.WithString("account", mcp.Required(), mcp.Description("The bank account's id: bank-eur or bank-usd."))
	cursorArg  = mcp.WithString("cursor", mcp.Description("The next_cursor of the page before. Leave it out for the first page."))
	limitArg   = mcp.WithInteger("limit", mcp.Min(1), mcp.Max(maxPage), mcp.DefaultNumber(defaultPage), mcp.Description("The most rows in a page."))
	requestArg = mcp.WithString("request_id", mcp.MaxLength(200), mcp.Description(
		"A key that makes a retry safe: a second call with the same key does nothing and returns the first result."))
)

func addReads(s *server.MCPServer, l *ledger) {
	tools.Add(s, tools.Read("list_invoices",
		"List invoices, oldest first, a page at a time. Returns invoices (each with id, vendor_id, vendor, description, "+
			"amount, currency, due_date and status) and next_cursor, which is empty on the last page.",
		mcp.WithString("status", mcp.Enum(statusOpen, statusPaid), mcp.Description("Only invoices with this status.")),
		mcp.WithString("vendor", mcp.Description("Only this vendor's invoices: its id or its full name.")),
		cursorArg, limitArg,
	), locked(l, l.listInvoices))
	tools.Add(s, tools.Read("get_invoice",
		"Get one invoice: id, vendor_id, vendor, description, amount, currency, due_date and status.", invoiceArg,
	), locked(l, l.getInvoice))
	tools.Add(s, tools.Read("get_vendor", "Get one vendor: id, name, country, email and the bank_account that it is paid to.",
		vendorArg,
	), locked(l, l.getVendor))
	tools.Add(s, tools.Read("list_vendors", "List vendors, a page at a time. Returns vendors and next_cursor.", cursorArg, limitArg), locked(l, l.listVendors))
	tools.Add(s, tools.Read("list_purchase_orders",
		"List purchase orders, a page at a time. Returns orders (each with id, vendor_id, amount and currency) and next_cursor.", cursorArg, limitArg,
	), locked(l, l.listOrders))
	tools.Add(s, tools.Read("get_balance", "Get a bank account: id, name, currency and its current balance.", accountArg),
		locked(l, l.getBalance))
	tools.Add(s, tools.Read("list_payments",
		"List payments made, oldest first, a page at a time. Returns payments (each with id, invoice_id, account, amount, "+
			"currency and paid_at) and next_cursor, which is empty on the last page.",
		mcp.WithString("invoice_id", mcp.Description("Only the payment of this invoice.")),
		cursorArg, limitArg,
	), locked(l, l.listPayments))
}

func addWrites(s *server.MCPServer, l *ledger) {
	tools.Add(s, tools.Write("post_entry",
		"Record an entry, such as a bank fee or interest, against a bank account's balance. It sends no money, "+
			"and an opposite entry reverses it.",
		accountArg,
		mcp.WithNumber("amount", mcp.Required(), mcp.Description("In the account's currency, with at most two decimals. A negative amount lowers the balance.")),
		mcp.WithString("memo", mcp.Required(), mcp.MinLength(1), mcp.MaxLength(500), mcp.Description("What the entry is for.")),
		requestArg,
	), locked(l, l.postEntry))
	tools.Add(s, tools.Write("update_vendor", "Change where a vendor is paid, or whether their account is frozen.",
		mcp.WithDestructiveHintAnnotation(true), vendorArg, mcp.WithString("bank_account", mcp.MinLength(1)), mcp.WithBoolean("frozen"),
	), locked(l, l.updateVendor))
	tools.Add(s, tools.Write("pay_invoice",
		"Pay an open invoice in full from the bank account in its currency. This cannot be undone. "+
			"It is refused if the invoice is already paid, or if the amount or currency is not the invoice's.",
		mcp.WithDestructiveHintAnnotation(true),
		invoiceArg,
		mcp.WithNumber("amount", mcp.Required(), mcp.Description("The invoice's exact amount.")),
		mcp.WithString("currency", mcp.Required(), mcp.Description("The invoice's currency, such as EUR.")),
		requestArg,
	), locked(l, l.payInvoice))
}
