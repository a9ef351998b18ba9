package e2e

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/browser"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/rig"
)

const consolePayStep = `{"id": "pay", "tool": "bank.pay_invoice", "args": ` + payment + `}`

// consoleRun is a payment run of so many lines at the source bank.
func consoleRun(lines int) []string {
	steps := runSteps(lines, "")
	for i := range steps {
		steps[i] = strings.ReplaceAll(steps[i], `"ledger.`, `"bank.`)
	}
	return steps
}

func consoleDigits(t *testing.T, d consoleDesk) {
	alice, bob := d.Pair(t)
	task := alice.Submit(tasks.Submission{Plan: rig.Plan(consolePayStep)})
	tab := d.open(alice, "/requests/"+alice.Request(task, core.KindConfirm).ID)
	tab.Until(`[...document.querySelectorAll("td bdi")].map(value => value.innerText).join(" ") === "90,071,992,547,409.93 12345678901234567891"`)

	amount := consoleField("value:amount")
	tab.Click("button", "Edit line 1")
	tab.Fill(amount, "1,250")
	tab.Click("button", "Send the change")
	tab.See("amount: write a number with digits")
	assert.Equal(t, "1,250", tab.value(amount))
	tab.inspect("edit")
	tab.Fill(amount, "90071992547409.9100")
	tab.accept()
	tab.Click("a", "This task has another request for you")
	tab.See("90,071,992,547,409.9100", "from an edit by "+alice.ID)
	tab.Click("button", "Confirm 1 call")

	bob.Decide(task, core.KindApprove, core.DecisionApprove)
	alice.Await(task, core.StatusSucceeded)
	assert.Equal(t, []string{`{"amount":90071992547409.9100,"invoice_id":12345678901234567891}`}, sentBy(d.Ledger, alice, "pay_invoice"))
	tab.visit("/tasks/" + task.ID)
	tab.Click("tr:last-child button", "Show")
	tab.See(`"amount": 90071992547409.9100`, `"invoice_id": 12345678901234567891`)
}

func consoleLongRequest(t *testing.T, d consoleDesk) {
	alice, bob := d.Pair(t)
	alice.Run(consoleRun(2)...)
	task := alice.Run(consoleRun(1200)...)
	request := bob.Request(task, core.KindApprove)
	assert.Empty(t, rig.Get[core.Request](bob, "/api/approvals/"+request.ID+"?lines=false").Calls)
	tab := d.open(bob, "/requests/"+request.ID)
	tab.See("720,720.00", "1–25 of 1,200", "2 calls have a warning", "repeat: task")
	assert.Equal(t, 25, tab.count("tbody tr"))
	tab.inspect("request-long")
	tab.Click("button", "Next")
	tab.See("26–50 of 1,200")
	tab.Click("button.sort", "amount")
	tab.Until(`document.querySelector("tbody bdi").innerText === "1,200.10"`)

	tab.choose(consoleField("only"), "warned")
	tab.Click("button", "Strike out the 2 found")
	tab.choose(consoleField("only"), "")
	tab.Fill(consoleField("search"), "1,107.10")
	tab.Click("button", "Strike out the 1 found")
	tab.See("3 struck out", "719,609.70", "Approve 1,197 calls")

	d.Admin(t).Do("POST", "/api/admin/killswitch", `{"enabled": true}`)
	defer func() {
		alice.Try("POST", "/api/tasks/"+task.ID+"/cancel", nil)
		d.Admin(t).Do("POST", "/api/admin/killswitch", `{"enabled": false}`)
	}()
	tab.Click("button", "Approve")
	tab.See("Approved")
	votes := rig.Get[core.Request](bob, "/api/approvals/"+request.ID).Votes
	require.Len(t, votes, 1)
	assert.ElementsMatch(t, []string{request.Calls[0].ID, request.Calls[1].ID, request.Calls[1106].ID}, votes[0].Skip)
}

func consoleQuorum(t *testing.T, d consoleDesk) {
	alice, bob := d.Pair(t)
	carol := d.User(t, "carol", rig.Finance, core.RoleApprover)
	task := alice.Run(`{"id": "bonus", "tool": "bank.pay_bonus", "for_each": "[1000.10, 0.205, 30, -0.05, 0]", "when": "item != 0", "args": {"amount": "{{ item }}"}}`)
	request := bob.Request(task, core.KindApprove)
	tab := d.open(carol, "/requests/"+request.ID)
	tab.See("Waits for 2 with the role approver", "1,030.305", "Left out of bonus: 1")

	bob.Vote(request, tasks.Ballot{Decision: core.DecisionApprove, Comment: "Not the third.", Skip: []string{request.Calls[2].ID}})
	tab.See("Waits for 1 with the role approver", "Not the third.", "Struck out by "+bob.ID, "Approve 3 calls")
	assert.Equal(t, []string{"1,000.305", "-0.05"}, strings.Fields(browser.Eval[string](tab.Page, `document.querySelector(".remainder .sums").innerText`)))
	assert.Equal(t, 1, tab.count(".line input:disabled:not(:checked)"))
	tab.inspect("quorum")
	tab.Click("button", "Approve")
	alice.Await(task, core.StatusSucceeded)
	assert.Len(t, sentBy(d.Ledger, alice, "pay_bonus"), 3)
}

func consoleUnknownOutcome(t *testing.T, d consoleDesk) {
	d.Ledger.Add("post_entry", mcptest.Write, mcptest.Fails(mcptest.ErrDrop))
	defer resetLedger(d.Service)
	alice, _ := d.Pair(t)
	task := alice.Run(`{"id": "post", "tool": "bank.post_entry", "args": {"memo": "January rent", "amount": 4200.00}}`)
	alice.Request(task, core.KindReconcile)
	tab := d.open(alice, "/inbox")
	tab.Click(".request-row", "Did this call happen?")
	tab.See("Look in bank to see whether it took effect.", "January rent", "It did not happen: send it again")
	tab.inspect("unknown")
	tab.Click("button", "It happened")
	alice.Await(task, core.StatusSucceeded)
	assert.Len(t, sentBy(d.Ledger, alice, "post_entry"), 1)
}

func consoleSteering(t *testing.T, d consoleDesk) {
	alice, _ := d.Pair(t)
	task := alice.Run(
		`{"id": "limit", "input": "How much may be paid today?", "schema": {"type": "number"}}`,
		`{"id": "balance", "tool": "bank.get_balance", "args": {"account": "A-1"}}`,
		`{"id": "rate", "tool": "bank.get_rate", "args": {"amount": "{{ steps.limit }}"}, "depends_on": ["balance"]}`,
		`{"id": "close", "for_each": "[1, 2]", "depends_on": ["rate"], "steps": [{"id": "settle", "sleep": "1h"}]}`)
	tab := d.open(alice, "/tasks/"+task.ID)
	tab.Click("a", "Decide")
	tab.See("How much may be paid today?")
	tab.Fill(consoleField("value:answer"), "9007199254740993.10")
	tab.inspect("question")
	tab.Click("button", "Answer")
	tab.Click(".lead a")
	tab.See("the rates are not in yet", "Retry")
	assert.Equal(t, []string{`{"amount":9007199254740993.10}`}, sentBy(d.Ledger, alice, "get_rate"))
	tab.inspect("task-failed")

	d.Ledger.Add("get_rate", mcptest.Read, nil)
	tab.Click("button", "Retry")
	tab.accept()
	tab.See("Paused")
	tab.Click("button", "Cancel")
	tab.accept()
	tab.See("Cancelled")
	assert.Equal(t, core.StatusCancelled, alice.Task(task).Status)

	evidence := tab.Download(".json", func() { tab.Click("button", "Evidence") })
	verified := d.Admin(t).CLI("audit", "verify", evidence)
	assert.Zero(t, verified.Code, verified.Err)
}

func consoleKeyboard(t *testing.T, d consoleDesk) {
	alice, bob := d.Pair(t)
	task := alice.Run(consoleRun(3)...)
	tab := d.open(bob, "/inbox")
	reach := func(text string) {
		t.Helper()
		tab.See(text)
		for presses := 0; !strings.Contains(browser.Eval[string](tab.Page, `document.activeElement.closest("a, button, label")?.textContent ?? ""`), text); presses++ {
			require.Less(t, presses, 40, "Tab does not reach %q", text)
			tab.Press(kb.Tab)
		}
	}
	reach("中文")
	tab.Press(kb.Enter)
	tab.See("等待您决定的事项")
	assert.Equal(t, "zh-Hans", browser.Eval[string](tab.Page, `document.documentElement.lang`))
	reach(alice.ID)
	tab.Press(kb.Enter)
	reach("保留行")
	tab.Press(" ")
	reach("批准 2 项调用")
	tab.inspect("chinese")
	tab.Press(kb.Enter)
	alice.Await(task, core.StatusSucceeded)
	assert.ElementsMatch(t, []string{`{"amount":2.10,"invoice_id":2}`, `{"amount":3.10,"invoice_id":3}`}, sentBy(d.Ledger, alice, "pay_invoice"))

	const background = `getComputedStyle(document.body).backgroundColor`
	light := browser.Eval[string](tab.Page, background)
	tab.Click("#theme")
	tab.visit("/inbox")
	tab.See("待办")
	assert.NotEqual(t, light, browser.Eval[string](tab.Page, background), "the theme and the language are remembered")
}
