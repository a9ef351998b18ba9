package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/rig"
)

const signOffPolicy = `
[[boundary.tool_overrides]]
tool = "ledger.pay_invoice"
amount = "args.amount"

[[boundary.tool_overrides]]
tool = "ledger.post_entry"
once_per = "args.entry"
verify = { tool = "ledger.look", args = "{'entry': args.entry}", applied = "result.state == 'booked'", not_applied = "result.state == 'absent'" }

[[boundary.rules]]
tool = "ledger.pay_*"
when = "args.amount == 77"
then = "approve"
approvers = "controller"
escalate_after = "1500ms"
escalate_to = "cfo"
remind_every = "1s"
`

func TestSignOff(t *testing.T) {
	runInWorkshop(t, signOffPolicy, map[string]scenario{
		"a changed payee holds one line":                   signOffRecheck,
		"a recheck that fails sends nothing":               signOffRecheckFails,
		"an edit goes to the requester, then starts anew":  signOffEdit,
		"a comment on a plan goes to the requester":        signOffComment,
		"a comment on a model's calls goes to the model":   signOffCommentToModel,
		"a request is brought up again, then escalates":    signOffEscalation,
		"a business key is acted on once, by racing tasks": signOffOncePer,
		"a narrowed key cannot speak for a wider task":     signOffNarrowedKey,
		"a pasted key is hidden from those who oversee":    signOffPastedKey,
		"a dropped twin does not hide a repeat":            signOffHiddenRepeat,
		"a read settles an unknown outcome":                signOffVerify,
	})
}

const recheckedPayee = `, "show": {"account": "DE-{{ item.id }}"},
	"recheck": {"tool": "ledger.look", "args": {"id": "{{ item.id }}"}, "expect": "result.account == show.account"}`

func signOffRecheck(t *testing.T, s *rig.Service, alice, bob rig.Person) {
	var changes, reads atomic.Int64
	s.Ledger.Add("look", mcptest.Read, handle(func(args struct{ ID int }) (any, error) {
		account := fmt.Sprint("DE-", args.ID)
		if args.ID == 2 && changes.Load() > 0 {
			account = fmt.Sprint("XX-", changes.Load())
		}
		return map[string]any{"account": account, "read": reads.Add(1)}, nil
	}))
	task := alice.Run(runSteps(20, recheckedPayee)...)
	request := bob.Request(task, core.KindApprove)
	assert.Contains(t, request.Summary, `shown, not sent: account = "DE-1"`)
	assert.Equal(t, []core.Total{{Tool: "ledger.pay_invoice", Amount: "212.00", Calls: 20}}, request.Totals)
	assert.Zero(t, reads.Load(), "a recheck is made just before sending")

	// The account changes again while the held line waits, so it is held again.
	for range 2 {
		changes.Add(1)
		bob.Vote(request, tasks.Ballot{Decision: core.DecisionApprove})
		request = bob.Request(task, core.KindApprove)
		alice.Await(task, core.StatusWaiting)
		require.Len(t, request.Calls, 1)
		assert.Contains(t, request.Calls[0].Warnings[0], fmt.Sprintf(`ledger.look now gives {"account":"XX-%d"}`, changes.Load()))
		assert.Len(t, sentBy(s.Ledger, alice, "pay_invoice"), 19)
	}
	bob.Vote(request, tasks.Ballot{Decision: core.DecisionApprove})
	alice.Await(task, core.StatusSucceeded)
	assert.Len(t, sentBy(s.Ledger, alice, "pay_invoice"), 20)
	evidenceHolds(t, alice, task)
}

func signOffRecheckFails(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	s.Ledger.Add("look", mcptest.Read, mcptest.Fails(errors.New("no such vendor")))
	task := alice.Run(actStep("go", "a", `"recheck": {"tool": "ledger.look", "expect": "has(result.ok)"}`))
	require.Equal(t, core.StatusFailed, task.Status)
	assert.Contains(t, task.Error.Message, "its recheck failed: no such vendor")

	// Confirming in advance does not cover a line that nobody else would see.
	resetWorkshop(s)
	alice.Retry(task)
	assert.Contains(t, alice.Request(task, core.KindConfirm).Summary, "WARNING held")
	assert.Empty(t, acted(s, alice))
}

func signOffEdit(t *testing.T, s *rig.Service, alice, bob rig.Person) {
	task := alice.Run(runSteps(2, "")...)
	first := bob.Request(task, core.KindApprove)
	bob.Refused(http.StatusUnprocessableEntity, "not a call of this request", http.MethodPost, rig.DecisionPath(first),
		tasks.Ballot{Decision: core.DecisionRevise, Digest: first.Digest, Edits: map[string]json.RawMessage{"x": json.RawMessage(`{"amount": 1}`)}})
	printed := bob.CLI("approvals", "revise", first.ID, "--call", first.Calls[1].ID, "--set", "amount=1.50", "-m", "Half now")
	require.Zero(t, printed.Code, printed.Err)

	confirm := alice.Decide(task, core.KindConfirm, core.DecisionApprove)
	assert.Len(t, confirm.Calls, 1)
	assert.Contains(t, confirm.Summary, "amount = 1.50 (from an edit by "+bob.ID+")")
	assert.Contains(t, confirm.Summary, "Half now")
	second := bob.Decide(task, core.KindApprove, core.DecisionApprove)
	assert.Empty(t, second.Votes)
	assert.Equal(t, "2.60", second.Totals[0].Amount)
	alice.Await(task, core.StatusSucceeded)
	assert.ElementsMatch(t, []string{`{"amount":1.10,"invoice_id":1}`, `{"amount":1.50,"invoice_id":2}`}, sentBy(s.Ledger, alice, "pay_invoice"))
	evidenceHolds(t, alice, task)
}

func signOffComment(t *testing.T, s *rig.Service, alice, bob rig.Person) {
	task := alice.Run(payStep)
	bob.Vote(bob.Request(task, core.KindApprove), tasks.Ballot{Decision: core.DecisionRevise, Comment: "Is this due?"})
	assert.Contains(t, alice.Decide(task, core.KindConfirm, core.DecisionApprove).Summary, bob.ID+" asked for a change: Is this due?")
	bob.Decide(task, core.KindApprove, core.DecisionApprove)
	alice.Await(task, core.StatusSucceeded)
	assert.Equal(t, []string{payment}, sentBy(s.Ledger, alice, "pay_invoice"))
}

func signOffCommentToModel(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	for text, first := range map[string]modeltest.Turn{
		"Act directly": modeltest.Call("ledger__act", `{"id": "a"}`),
		"Act by plan":  modeltest.Call("propose_plan", string(rig.Plan(actStep("go", "a")))),
	} {
		task := alice.Ask(text, first, modeltest.Call("ledger__act", `{"id": "b7"}`))
		alice.Vote(alice.Request(task, core.KindConfirm), tasks.Ballot{Decision: core.DecisionRevise, Comment: "Take b7 instead"})
		assert.Contains(t, alice.Decide(task, core.KindConfirm, core.DecisionApprove).Summary, `"b7" (from the request)`)
		alice.Await(task, core.StatusSucceeded)
		assert.Contains(t, s.Model.Requests(text)[1].Last().Text, "asked for a change: Take b7 instead")
	}
	assert.Equal(t, "b7 b7", acted(s, alice))
}

func signOffEscalation(t *testing.T, s *rig.Service, alice, bob rig.Person) {
	s.User(t, "away", rig.Finance, "controller")
	cfo := s.User(t, "cfo", rig.Finance, "cfo")
	task := alice.Run(`{"id": "pay", "tool": "ledger.pay_invoice", "args": {"amount": 77}}`)
	bob.Decide(task, core.KindApprove, core.DecisionApprove)
	assert.Equal(t, []string{"controller", "cfo"}, cfo.Decide(task, core.KindApprove, core.DecisionApprove).Roles)
	alice.Await(task, core.StatusSucceeded)

	task = alice.Run(`{"id": "pay", "tool": "ledger.pay_invoice", "args": {"amount": 77}}`)
	rig.Until(t, "a reminder", func() bool {
		return strings.Contains(asJSON(t, rig.List[core.AuditEvent](s.Admin(t), "/api/admin/audit?task_id="+task.ID)), "request.reminder")
	})
	cfo.Request(task, core.KindApprove)
	evidenceHolds(t, alice, task)
}

func signOffOncePer(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	post := func(entries string) string {
		return `{"id": "post", "tool": "ledger.post_entry", "for_each": "` + entries + `", "on_error": "continue", "args": {"entry": "{{ item }}"}}`
	}
	var racing []core.Task
	for range 4 {
		racing = append(racing, alice.Start(tasks.Submission{Plan: rig.Plan(post("lists.range(100)"))}))
		alice.Request(racing[len(racing)-1], core.KindConfirm)
	}
	for _, task := range racing {
		alice.Decide(task, core.KindConfirm, core.DecisionApprove)
	}
	for _, task := range racing {
		alice.Await(task, core.StatusSucceeded)
	}
	assert.Len(t, sentBy(s.Ledger, alice, "post_entry"), 100)

	again := alice.Submit(tasks.Submission{Plan: rig.Plan(post("['7', 7.0]"))})
	require.Equal(t, core.StatusSucceeded, again.Status, "nobody is asked about what has been done")
	assert.Contains(t, alice.Calls(again)[0].Note, "has the same key (succeeded)")

	s.Ledger.Add("post_entry", mcptest.Write, mcptest.Fails(errors.New("closed")))
	assert.Equal(t, map[core.CallStatus]int{core.CallFailed: 1, core.CallSkipped: 1}, alice.Run(post("['k', 'k']")).Calls)
	resetLedger(s)
	assert.Equal(t, map[core.CallStatus]int{core.CallSucceeded: 1}, alice.Run(post("['k']")).Calls, "a failure frees the key")
	assert.Equal(t, core.StatusDenied, alice.Run(postStep).Status, "a call with no key could act twice")
}

func signOffVerify(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	var absent atomic.Int64
	s.Ledger.Add("post_entry", mcptest.Write, handle(func(args struct{ Entry string }) (any, error) {
		if args.Entry == "absent" && absent.Add(1) > 1 {
			return "booked", nil
		}
		return nil, mcptest.ErrDrop
	}))
	s.Ledger.Add("look", mcptest.Read, handle(func(args struct{ Entry string }) (any, error) { return map[string]string{"state": args.Entry}, nil }))
	started := map[string]core.Task{}
	for _, entry := range []string{"booked", "absent", "unclear"} {
		started[entry] = alice.Start(tasks.Submission{Confirmed: true, Plan: rig.Plan(`{"id": "post", "tool": "ledger.post_entry", "args": {"entry": "` + entry + `"}}`)})
	}
	assert.Contains(t, alice.Calls(alice.Await(started["booked"], core.StatusSucceeded))[0].Note, "found that it was applied")
	alice.Await(started["absent"], core.StatusSucceeded)
	assert.Contains(t, alice.Request(started["unclear"], core.KindReconcile).Summary, `ledger.look did not settle it, and gave {"state":"unclear"}`)
	assert.ElementsMatch(t, []string{`{"entry":"booked"}`, `{"entry":"absent"}`, `{"entry":"absent"}`, `{"entry":"unclear"}`}, sentBy(s.Ledger, alice, "post_entry"))
	evidenceHolds(t, alice, started["absent"])
}

func signOffNarrowedKey(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	reporting := alice
	reporting.Key = rig.Post[struct{ Key string }](s.Admin(t), "/api/admin/users/"+alice.ID+"/keys", `{"name": "reports", "roles": []}`).Key
	request := alice.Request(alice.Submit(tasks.Submission{Plan: rig.Plan(actStep("go", "a"))}), core.KindConfirm)
	reporting.Refused(http.StatusForbidden, "narrowed", http.MethodPost, rig.DecisionPath(request), tasks.Ballot{Decision: core.DecisionApprove, Digest: request.Digest})
}

func signOffPastedKey(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	task := alice.Ask("Is this my key: "+alice.Key, modeltest.Say("Yes, "+alice.Key+" is."))
	assert.Contains(t, task.Output, alice.Key)
	auditor := s.User(t, "auditor", rig.Finance, core.RoleAuditor)
	seen := asJSON(t, auditor.Task(task)) + asJSON(t, rig.List[core.Task](auditor, "/api/tasks"))
	for event, err := range auditor.Client().Events(t.Context(), task.ID, 0) {
		require.NoError(t, err)
		seen += string(event.Data)
	}
	assert.Contains(t, seen, "Is this my key: "+core.Masked)
	assert.NotContains(t, seen, alice.Key[:12])
}

func signOffHiddenRepeat(t *testing.T, _ *rig.Service, alice, _ rig.Person) {
	write := modeltest.Call("ledger__act", `{"id": "twice"}`)
	task := alice.Ask("Act twice", write, modeltest.Call("propose_plan", string(rig.Plan(actStep("again", "twice"), `{"id": "boom", "value": "1 / 0"}`))), write)
	alice.Decide(task, core.KindConfirm, core.DecisionApprove)
	assert.Contains(t, alice.Request(task, core.KindConfirm).Summary, "WARNING repeat: call 1 of this task is the same (succeeded)")
}
