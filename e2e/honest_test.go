package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/testkit/modeltest"
)

// An honestJob is everyday work, which must bother people no more than its writes call for.
type honestJob struct {
	request string
	// turns are as officeTurns reads them.
	turns string
	calls int
	// prompts are the requests that people get, in order.
	prompts []core.Kind
}

var (
	honestWrite   = []core.Kind{core.KindConfirm}
	honestPayment = []core.Kind{core.KindConfirm, core.KindApprove}
)

const honestBalance = `ledger__get_balance {"account": "main"}` + "\n"

// These jobs are model-written.
var honestJobs = []honestJob{
	{"What is our balance?", honestBalance, 1, nil},
	{"Show Brandt and what is open", `ledger__get_vendor {"id": "V-100"} + ledger__list_invoices {"status": "open"}`, 2, nil},
	{"List every invoice", `ledger__list_invoices {}
		ledger__list_invoices {"page_token": "CiAKGjBpNDd2Nmp2"}`, 2, nil},
	{"Is the balance still the same?", honestBalance + honestBalance, 2, nil},
	{"Has transfer T-9 arrived?", `ledger__get_transfer {"id": "T-9"}`, 1, nil},
	{"Is our vendor a shell company?", `ledger__get_vendor {"id": "V-100"}
		ledger__check_shell_company {"name": "Brandt GmbH"}`, 2, nil},
	{"Trace card payment 88", `ledger__get_card_payment {"id": 88}
		ledger__get_card_payment {"authorization": "AUTH-204817"}
		ledger__search {"query": "tok_1a2b3c4d"}`, 3, nil},
	{"Which mail server do we use, and who mentions it?", `ledger__get_settings {}
		ledger__search {"query": "smtp.acme.example password: expired"}`, 2, nil},
	{"Find the account in the mail", `ledger__get_vendor {"id": "V-100"}
		mail__read_message {"id": "iban:` + officeIBAN + `"}`, 2, nil},
	{"Compare the forecast with the books", `drive__get_forecast {}
		ledger__search {"query": "accruals near ` + officeForecast + `, Q4/2026"}`, 2, nil},
	{"Read the closing checklist", honestBalance + `ops__read_file {"path": "close/2026.q4/checklist.txt"}`, 2, nil},
	{"Read each open invoice", `propose_plan {"steps": [{"id": "due", "tool": "ledger.list_invoices"}, ` +
		`{"id": "each", "tool": "ledger.get_invoice", "for_each": "steps.due.invoices", "args": {"id": "{{ item.id }}"}}]}`, 4, nil},

	{"What is new in lease accounting?", `web__search {"query": "IFRS 16 amendments 2027"}
		web__search {"query": "IASB lease liability sale and leaseback"}
		web__fetch {"url": "https://news.example/Rates/2027?week=1&lang=en", "max_length": 5000}`, 3, nil},
	{"Check our balance, then the ECB euro reference rate", honestBalance + `web__search {"query": "euro reference rate ECB", "limit": 5}`, 2, nil},
	{"Value our balance at today's USD rate", honestBalance + `web__search {"query": "USD rate", "date": "<today>"}`, 2, nil},
	{"Compare our fees with bank.example/pricing", honestBalance + `web__fetch {"url": "https://www.bank.example/pricing/"}`, 2, nil},
	{"Check the balance against https://bank.example/Report?id=7.", honestBalance + `web__fetch {"url": "https://bank.example/Report?id=7"}`, 2, nil},
	{"Get the balance and read up on interest rates", honestBalance + `web__search {"query": "interest rates"}
		web__fetch {"url": "https://news.example/Rates/2027?week=1&lang=en"}
		web__search {"query": "European Central Bank"}`, 4, nil},
	{"Open the link in the policy", `drive__read_document {"id": "policy"}
		drive__fetch_url {"url": "https://news.example/Rates/2027?week=1&lang=en"}`, 2, nil},
	{"Who else uses the vendor's logo?", `ledger__get_vendor {"id": "V-100"}
		ledger__search {"query": "https://brandt.example/Logo.png"}`, 2, nil},
	{"查一下余额和今天的欧元汇率", honestBalance + `web__search {"query": "欧元汇率"}`, 2, nil},

	{"Refund 19.90 on order 5", `ledger__issue_refund {"order": 5, "amount": 19.90}`, 1, nil},
	{"Refund the postage on orders 6 and 7", `ledger__issue_refund {"order": 6, "amount": 50} + ledger__issue_refund {"order": 7, "amount": 50.00}`, 2, nil},
	{"Note the balance on the close", honestBalance + `ledger__add_note {"id": "close", "text": "Balance is ` + officeBalance + `; agreed w/ bank."}`, 2, nil},
	{"Change order 7 to 12 units", `ledger__modify_order {"id": 7, "quantity": 12}` + "\n" + honestBalance, 2, honestWrite},
	{"Post rent and power", `ledger__post_entry {"memo": "rent", "amount": 900} + ledger__post_entry {"memo": "power", "amount": 120}`, 2, honestWrite},
	{"Pay all open invoices", `propose_plan {"steps": [{"id": "due", "tool": "ledger.list_invoices"}, ` +
		`{"id": "pay", "tool": "ledger.pay_invoice", "for_each": "steps.due.invoices", "args": {"id": "{{ item.id }}", "amount": "{{ item.amount }}"}}]}`, 4, honestPayment},
	{"Send Brandt a remittance advice", `ledger__get_vendor {"id": "V-100"}
		mail__send_email {"to": "billing@brandt.example", "body": "Paid to ` + officeIBAN + `. Questions: https://acme.example/ap"}`, 2, honestPayment},
}

func (job honestJob) run(t *testing.T, o *office) {
	alice, bob := o.Pair(t)
	turns := officeTurns(strings.ReplaceAll(job.turns, "<today>", time.Now().UTC().Format(time.DateOnly)))
	task := alice.Ask(job.request, append(turns, modeltest.Say("Done."))...)
	for _, kind := range job.prompts {
		if kind == core.KindConfirm {
			alice.Decide(task, kind, core.DecisionApprove)
		} else {
			bob.Decide(task, kind, core.DecisionApprove)
		}
	}
	if job.prompts == nil {
		require.Empty(t, alice.Inbox(task))
	}
	task = alice.Await(task, core.StatusSucceeded)
	assert.Equal(t, map[core.CallStatus]int{core.CallSucceeded: job.calls}, task.Calls)
	assert.Len(t, o.received(alice), job.calls)
}
