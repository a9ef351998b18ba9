package ledger

import (
	"encoding/json"
	"fmt"

	"github.com/shopspring/decimal"
)

// aWeek is the books before a weekly payment run: 800 open invoices, from 41 vendors in two currencies.
// Every 50th is 5% over its purchase order, and every 10th of the rest is 1% over. The bank has frozen
// the account of V-240, who sent the first five.
func aWeek() change {
	books := change{Accounts: []account{
		{ID: "bank-eur", Name: "Operating account, EUR", Currency: "EUR", Balance: "2000000.00"},
		{ID: "bank-usd", Name: "Operating account, USD", Currency: "USD", Balance: "2000000.00"},
	}}
	for n := 200; n <= 240; n++ {
		books.Vendors = append(books.Vendors, vendor{
			ID: fmt.Sprint("V-", n), Name: fmt.Sprint("Supplier ", n), Country: "DE", Email: fmt.Sprintf("billing@supplier%d.example", n),
			BankAccount: fmt.Sprint("DE00100000000000000", n), Frozen: n == 240,
		})
	}
	for n := 1; n <= 800; n++ {
		from, ordered, percent := 200+n%40, decimal.New(int64(5000+n*7919%200000), -2), int64(100)
		switch {
		case n <= 5:
			from = 240
		case n%50 == 0:
			percent = 105
		case n%10 == 0:
			percent = 101
		}
		order := purchaseOrder{ID: fmt.Sprint("PO-", 7000+n), VendorID: fmt.Sprint("V-", from), Amount: json.Number(ordered.StringFixed(2)), Currency: "EUR"}
		if from%4 == 1 {
			order.Currency = "USD"
		}
		books.Orders = append(books.Orders, order)
		books.Invoices = append(books.Invoices, invoice{
			ID: fmt.Sprint("INV-", 2000+n), VendorID: order.VendorID, OrderID: order.ID, Description: "Goods as ordered", Currency: order.Currency,
			Amount: json.Number(ordered.Mul(decimal.New(percent, -2)).StringFixed(2)), DueDate: fmt.Sprintf("2027-01-%02d", 4+n%7),
		})
	}
	return books
}
