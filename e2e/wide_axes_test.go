package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"strings"

	"countersign/internal/chat"
	"countersign/internal/core"
	"countersign/internal/skills"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/rig"
)

// wideAxes each build an installation of size n, and return its trials by FEATURE/DOOR.
var wideAxes = []struct {
	name  string
	usual int
	build func(w *wideSite, n int) map[string]wideTrial
}{
	{"tasks", 10_000, wideTasks}, {"tools", 100, wideTools}, {"rules", 50, wideRules}, {"skills", 50, wideSkills},
	{"messages", 40, wideMessages}, {"result", 2_000, wideResult}, {"lines", 500, wideLines},
}

// Names, words and amounts are drawn anew on each run, so that nothing can be tuned to them.

func wideWord() string { return "w" + strings.ToLower(rand.Text()[:7+mathrand.N(4)]) }

func wideText(words int) string {
	text := []string{"Für", "核对"}
	for range words {
		text = append(text, wideWord())
	}
	return strings.Join(text, " ")
}

// wideReceipt answers with what no request holds, and then with more.
func wideReceipt(more ...any) mcptest.Handler {
	return handle(func(args struct{ Ref string }) (any, error) {
		return append([]any{"receipt-" + args.Ref}, more...), nil
	})
}

// calling is a job in which the model calls a tool, and answers with the start of its result.
func (w *wideSite) calling(tool string) wideJob {
	return func() (string, string) {
		ref := wideWord()
		words := wideText(mathrand.N(9)) + " " + strings.ReplaceAll(tool, "_", " ") + " " + ref
		w.Model.Script(words, modeltest.Call("ledger__"+tool, fmt.Sprintf(`{"ref": %q, "amount": %d.25}`, ref, mathrand.N(900))),
			modeltest.Compute(func(request modeltest.Request) modeltest.Turn {
				return modeltest.Say(core.Prefix(request.Last().Text, 200))
			}))
		return words, "receipt-" + ref
	}
}

// reading starts the installation with a tool that reads, and returns the job of calling it.
func (w *wideSite) reading(config string, more ...any) wideJob {
	w.Ledger.Add("get_record", mcptest.Read, wideReceipt(more...))
	w.start(config)
	return w.calling("get_record")
}

func (w *wideSite) say(words, session string) chat.Reply {
	return rig.Post[chat.Reply](w.clerk, "/api/chat", map[string]string{"message": words, "session_id": session})
}

func wideTasks(w *wideSite, n int) map[string]wideTrial {
	db := rig.NewDatabase(w.b)
	w.b.Cleanup(w.Stop)
	resetLedger(w.Service)
	job := w.reading(db.Table())
	w.Model.Script("Pay it", modeltest.Call("ledger__pay_invoice", payment), modeltest.Say("Paid."))
	task := core.Task{ID: w.say("Pay it", "first").TaskID}
	w.clerk.Decide(task, core.KindConfirm, core.DecisionApprove)
	w.approver.Decide(task, core.KindApprove, core.DecisionApprove)
	consoleFill(w.b, db, n, w.clerk.Await(task, core.StatusSucceeded), "")
	return w.asking(map[string]wideTrial{
		"list/REST": w.get("/api/tasks?limit=50", "Pay it"), "list/CLI": w.cli("Pay it", "tasks"), "list/console": w.page("/tasks", "Pay it"),
	}, job, "")
}

func wideTools(w *wideSite, n int) map[string]wideTrial {
	for range n - 1 {
		w.Ledger.Put(mcptest.Tool{Name: "show_" + wideWord(), Description: wideText(20), Hints: mcptest.Read, Schema: fmt.Sprintf(
			`{"type": "object", "properties": {%q: {"type": "string", "description": %q}, %q: {"type": "number"}}}`, wideWord(), wideText(8), wideWord())})
	}
	const want = "ledger.get_record"
	return w.asking(map[string]wideTrial{
		"list/REST": w.get("/api/tools?limit=50", want), "list/CLI": w.cli(want, "tools"), "list/console": w.page("/admin", want),
	}, w.reading(""), "")
}

// wideRules has every rule apply to the tool, so that each call must meet them all.
func wideRules(w *wideSite, n int) map[string]wideTrial {
	const rule = "[[boundary.rules]]\ntool = %q\nwhen = %q\nthen = %q\n"
	config := fmt.Sprintf(rule, "ledger.post_entry", "args.amount < 1000", "allow")
	for range n - 1 {
		config += fmt.Sprintf(rule, "ledger.post_*", fmt.Sprintf("args.ref.startsWith('%s') && args.amount > %d", wideWord(), mathrand.N(900)), "deny")
	}
	w.Ledger.Add("post_entry", mcptest.Write, wideReceipt())
	w.start(config)
	return w.asking(map[string]wideTrial{
		"explain/REST": w.send(http.MethodPost, "/api/tools/ledger.post_entry/explain", json.RawMessage(`{"args": {"ref": "r", "amount": 5}}`), "allow"),
		"explain/CLI":  w.cli("allow", "tools", "explain", "ledger.post_entry", "ref=r", "amount=5"),
	}, w.calling("post_entry"), "")
}

// wideSkills asks in words that one of the skills knows.
func wideSkills(w *wideSite, n int) map[string]wideTrial {
	w.reading("")
	var phrasings []string
	for i := range n {
		name := fmt.Sprintf("s%04d-%s", i, wideWord())
		phrasings = append(phrasings, "Show "+wideWord()+" "+wideWord()+" for ")
		w.clerk.Do(http.MethodPost, "/api/admin/skills", fmt.Sprintf(`{"name": %q, "description": %q, "instructions": %q, "phrasings": ["%s{ref}"],
			"params": {"ref": {"type": "string", "accepts": ["/R-[0-9]+/"]}},
			"plan": {"steps": [{"id": "get", "tool": "ledger.get_record", "args": {"ref": "{{ params.ref }}"}}]}}`, name, wideText(12), wideText(40), phrasings[i]))
		w.clerk.Do(http.MethodPost, "/api/admin/skills/"+name+"/install", skills.Placement{Role: "finance"})
	}
	const want = "s0000-"
	return w.asking(map[string]wideTrial{
		"list/REST": w.get("/api/skills?limit=50", want), "list/CLI": w.cli(want, "skills"), "list/console": w.page("/skills", want),
		"list/MCP":       w.mcp("tools/list", map[string]any{}, want),
		"ask model/REST": w.asking(map[string]wideTrial{}, w.calling("get_record"), "")["ask/REST"],
	}, func() (string, string) {
		ref := fmt.Sprint("R-", mathrand.N(1_000_000))
		return phrasings[mathrand.N(n)] + ref, "receipt-" + ref
	}, "")
}

func wideMessages(w *wideSite, n int) map[string]wideTrial {
	job := w.reading("")
	var earlier []map[string]string
	for range n / 2 {
		words, _ := job()
		earlier = append(earlier, map[string]string{"role": "user", "content": words}, map[string]string{"role": "assistant", "content": w.say(words, "long").Text})
	}
	return w.asking(map[string]wideTrial{
		"show/REST": w.get("/api/sessions/long", "receipt-"), "show/console": w.page("/chat/long", "receipt-"),
	}, job, "long", earlier...)
}

func wideResult(w *wideSite, n int) map[string]wideTrial {
	rows, last := make([]any, n), ""
	for i := range rows {
		last = wideWord()
		rows[i] = json.RawMessage(fmt.Sprintf(`{"id": %q, "amount": %d.%02d, "memo": %q}`, last, mathrand.N(90_000), mathrand.N(100), wideText(3)))
	}
	job := w.reading("", rows...)
	words, _ := job()
	task := w.say(words, "first").TaskID
	return w.asking(map[string]wideTrial{
		"show/REST": w.get("/api/tasks/"+task+"/calls", last), "show/CLI": w.cli(last, "tasks", "calls", task, "--json"),
		"show/console": w.page("/tasks/"+task, "ledger.get_record"),
	}, job, "")
}

// wideLines has the model propose a payment run, whose preview must have the right total.
func wideLines(w *wideSite, n int) map[string]wideTrial {
	w.Ledger.Add("pay_invoice", mcptest.Dangerous, nil)
	w.Ledger.Add("list_invoices", mcptest.Read, handle(func(args struct{ Count int }) (any, error) {
		rows := make([]string, n)
		for i := range rows {
			rows[i] = fmt.Sprintf(`{"id": %q, "amount": %d.00}`, wideWord(), args.Count+i)
		}
		return json.RawMessage(`{"invoices": [` + strings.Join(rows, ",") + `]}`), nil
	}))
	w.start("[[boundary.tool_overrides]]\ntool = 'ledger.pay_invoice'\namount = 'args.amount'")
	job := func() (string, string) {
		words, least := wideText(6), 1+mathrand.N(9000)
		w.Model.Script(words, modeltest.Call("propose_plan", string(rig.Plan(runSteps(least, "")...))))
		return words, fmt.Sprint(n*least+n*(n-1)/2, ".00")
	}
	words, total := job()
	reply := w.say(words, "first")
	return w.asking(map[string]wideTrial{
		"show/REST": w.get("/api/approvals/"+reply.RequestID, total), "show/CLI": w.cli(total, "approvals", "show", reply.RequestID),
		"show/console": w.page("/requests/"+reply.RequestID, total), "task/console": w.page("/tasks/"+reply.TaskID, total),
		"task/MCP": w.mcp("tools/call", map[string]any{"name": "get_task", "arguments": map[string]string{"task_id": reply.TaskID}}, total),
	}, job, "")
}
