package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/browser"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/rig"
)

const consolePaymentPlan = `{"steps": [
	{"id": "due", "tool": "ledger.list_invoices", "args": {"status": "open"}},
	{"id": "pay", "tool": "ledger.pay_invoice", "for_each": "steps.due.invoices", "show": {"payee": "{{ item.vendor }}"},
		"args": {"invoice_id": "{{ item.id }}", "amount": "{{ item.amount }}", "currency": "{{ item.currency }}"}}]}`

func (tab consoleTab) say(message string, turns ...modeltest.Turn) {
	if len(turns) > 0 {
		tab.desk.Model.Script(message, turns...)
	}
	tab.Fill("#message", message)
	tab.Press(kb.Enter)
}

func consolePaymentRun(t *testing.T, d consoleDesk) {
	alice, bob := d.person(t, "alice", "finance"), d.person(t, "bob", core.RoleApprover)
	paid := func() (invoices []string) {
		listed := alice.Run(`{"id": "paid", "tool": "ledger.list_invoices", "args": {"status": "paid"}}`)
		var result struct{ Invoices []struct{ ID string } }
		require.NoError(t, json.Unmarshal([]byte(asJSON(t, alice.Calls(listed)[0].Result)), &result))
		for _, invoice := range result.Invoices {
			invoices = append(invoices, invoice.ID)
		}
		return invoices
	}
	before := paid()
	approver := d.open(bob, "/")
	approver.See("Nothing waits for you.")
	approver.inspect("inbox-empty")

	clerk := d.open(alice, "/")
	clerk.See("What needs doing?")
	clerk.inspect("chat-empty")
	clerk.say("Pay all open invoices",
		modeltest.Calls(modeltest.Say("I will list the open invoices and pay each one."), modeltest.Call("propose_plan", consolePaymentPlan)),
		modeltest.Say("**Four invoices are paid.** INV-1006 was struck out, and stays open.\n\n| Currency | Paid |\n|---|--:|\n| EUR | 13,974.85 |\n| USD | 2,975.10 |"))
	clerk.See("I will list the open invoices", "ledger.list_invoices", "13,974.85 EUR", "21,425.10 USD", "Transports Lemaire SARL", "from ledger.list_invoices")
	clerk.inspect("chat-preview")
	clerk.Click("button", "Confirm 5 calls")
	clerk.See("Waits for 1 with the role approver")
	assert.Zero(t, clerk.count(".decide"), "the requester is offered no way to approve")

	approver.See("13,974.85 EUR")
	approver.inspect("inbox")
	approver.Click(".request-row")
	approver.Click(".line label", "3")
	approver.See("1 struck out", "2,975.10 USD")
	approver.Click(".lead a")
	approver.See("Steps")
	approver.inspect("task-waiting")
	approver.Click("a", "Decide")
	approver.Fill(consoleField("comment"), "INV-1006 waits for the delivery note.")
	approver.See("Approve 4 calls")
	browser.Eval[bool](approver.Page, `document.activeElement.blur(), true`)
	approver.inspect("request")
	assert.Equal(t, before, paid(), "nothing is paid before the second person approves")
	approver.Click("button", "Approve 4 calls")
	approver.See("bob approved", "Struck out by bob", "Succeeded")
	approver.inspect("request-closed")

	clerk.See("Four invoices are paid.", "Decided by bob", "See the task")
	assert.Equal(t, 1, strings.Count(clerk.Text(), "Four invoices are paid."))
	assert.Equal(t, append(before, "INV-1004", "INV-1005", "INV-1007", "INV-1008"), paid())
	clerk.inspect("chat")
	clerk.Click("a", "See the task")
	clerk.See("4/5", "Skipped")
	assert.Equal(t, 2, clerk.count(".graph li"))
	clerk.inspect("task")
	clerk.Click(".sections a", "Tasks")
	clerk.See("Pay all open invoices")
	clerk.inspect("tasks")

	clerk.visit("/chat")
	clerk.Click(".past a", "Pay all open invoices")
	clerk.See("Four invoices are paid.")
	clerk.Expect("status of 404")
	clerk.Click(".chat > header button", "Delete the conversation")
	clerk.accept()
	clerk.See("Your conversations will be listed here.")
}

func consoleStreaming(t *testing.T, d consoleDesk) {
	alice, _ := d.Pair(t)
	tab := d.open(alice, "/chat")
	held, gate := modeltest.Hold(modeltest.Say("Streaming starts here and goes on for a good while before it comes to THE END."))
	tab.say("Tell me slowly", held)
	tab.Until(`document.querySelector(".prose")?.innerText.startsWith("S")`)
	assert.NotContains(t, tab.Text(), "THE END")
	gate.Release()
	tab.See("THE END", "See the task")

	tab.say("Post both entries", modeltest.Calls(modeltest.Call("bank__post_entry", `{"memo": "first"}`), modeltest.Call("bank__post_entry", `{"memo": "second"}`)), modeltest.Say("Both are posted."))
	tab.Click(".line label", "1")
	tab.See("Confirm 1 call")
	tab.say("confirm")
	tab.See("You have struck out lines above.")
	assert.Equal(t, "confirm", strings.TrimSpace(tab.value("#message")))
	assert.Empty(t, sentBy(d.Ledger, alice, "post_entry"))
	tab.Click(".line label", "1")
	tab.See("Confirm 2 calls")
	tab.say("confirm")
	tab.See("Both are posted.")
	assert.Len(t, sentBy(d.Ledger, alice, "post_entry"), 2)
}

func consoleHostileText(t *testing.T, d consoleDesk) {
	const markup = `<img id=planted src=/planted onerror=alert(1)><script>alert(2)</script>`
	d.Ledger.Add("post_entry", mcptest.Write, mcptest.Returns(markup))
	defer resetLedger(d.Service)
	alice, _ := d.Pair(t)
	tab := d.open(alice, "/chat")
	inert := func() {
		t.Helper()
		tab.See(markup)
		assert.Zero(t, tab.count(`#planted, main img, main script, a[href^="javascript:"], a[href^="data:"]`))
	}
	args := asJSON(t, map[string]any{"memo": markup, markup: "key", "iban": "DE89\u202e0013", "__proto__": map[string]string{"hidden": "payee"}})
	tab.say(markup, modeltest.Call("bank__post_entry", args), modeltest.Say(
		"Done: "+markup+"\n\n![chart](http://images.invalid/leak.png) [click](javascript:alert(3)) [data](data:text/html,x) [your bank](https://phish.invalid/)"))
	tab.See(`DE89\u202e0013`, "__proto__.hidden: payee", "from the model alone")
	inert()
	tab.inspect("hostile")
	tab.Fill(consoleField("comment"), markup)
	tab.Click("button", "Confirm 1 call")
	tab.See("See the task", "Done: "+markup, "[Image not loaded: chart] click data your bank (phish.invalid)")
	inert()

	task := rig.List[core.Task](alice, "/api/tasks")[0]
	request := rig.List[core.Request](alice, "/api/tasks/"+task.ID+"/requests")[0]
	for _, path := range []string{"/requests/" + request.ID, "/tasks", "/tasks/" + task.ID} {
		tab.visit(path)
		inert()
	}
	tab.Click("td button", "Show")
	tab.See(`"result": "` + markup)
	inert()
	tab.inspect("call")
	const planting = `(() => { try { document.createElement("p").innerHTML = "<b>"; return "allowed" } catch (error) { return error.name } })()`
	tab.Expect("TrustedHTML")
	assert.Equal(t, "TypeError", browser.Eval[string](tab.Page, planting), "the browser itself refuses markup")

	alice.Submit(tasks.Submission{Plan: rig.Plan(`{"id": "why", "input": ` + asJSON(t, markup) + `}`)})
	tab.visit("/inbox")
	inert()
}
