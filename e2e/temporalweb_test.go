package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/browser"
	"countersign/internal/testkit/rig"
)

const webAPI = "/temporal/api/v1/namespaces/countersign"

func TestTemporalWeb(t *testing.T) {
	t.Parallel()
	runScenarios(t, newLedger(t).Serve(""), map[string]scenario{
		"each person sees only their tasks":   webVisibility,
		"only reads and decisions pass":       webRefusals,
		"a token casts one vote, once":        webTokens,
		"an approver approves in the browser": webInBrowser,
		"edits keep their digits":             webRevises,
	})
}

// webList returns the ids of the workflows that a query lists, and the count of them.
func webList(t *testing.T, visitor rig.Visitor, query string) (ids []string, count string) {
	type listed struct{ Execution struct{ WorkflowID string } }
	for _, item := range signinDecode[struct{ Executions []listed }](t, visitor.Get(webAPI+"/workflows?query="+url.QueryEscape(query))).Executions {
		ids = append(ids, item.Execution.WorkflowID)
	}
	return ids, signinDecode[struct{ Count string }](t, visitor.Get(webAPI+"/workflow-count?query="+url.QueryEscape(query))).Count
}

func webSignal(visitor rig.Visitor, task core.Task, name, data string) rig.Reply {
	body := fmt.Sprintf(`{"identity": "someone else", "input": {"payloads": [{"data": %q}]}}`, base64.StdEncoding.EncodeToString([]byte(data)))
	return visitor.Send(http.MethodPost, webAPI+"/workflows/"+task.ID+"/signal/"+name, body)
}

func webBallot(request core.Request, decision core.Decision) string {
	return fmt.Sprintf(`{"decision": %q, "digest": %q}`, decision, request.Digest)
}

func webVisibility(t *testing.T, s *rig.Service, _, _ rig.Person) {
	const team = rig.Finance + "/a_b"
	alice, carol, bob := s.User(t, "alice", team, "finance"), s.User(t, "carol", team+"/below", "finance"), s.User(t, "bob", team, core.RoleApprover)
	waiting, done := alice.Run(payStep), carol.Run(balanceStep)
	lookalikes := []core.Task{s.User(t, "dan", rig.Finance+"/axb/below", "finance").Run(balanceStep), s.User(t, "eve", team+"c", "finance").Run(balanceStep)}
	admin := s.Admin(t).SignIn()
	rig.Until(t, "Temporal's lists", func() bool {
		ids, _ := webList(t, admin, "CountersignStatus IN ('waiting', 'succeeded')")
		return len(core.Overlap(ids, []string{waiting.ID, done.ID, lookalikes[0].ID, lookalikes[1].ID})) == 4
	})
	auditor := s.User(t, "auditor", team, core.RoleAuditor)
	for person, want := range map[rig.Person][]string{
		alice: {waiting.ID}, bob: {waiting.ID}, carol: {done.ID}, auditor: {waiting.ID, done.ID},
		s.User(t, "stranger", team): nil, s.User(t, "hr-admin", "org/acme/dept/hr", core.RoleAdmin): nil,
	} {
		visitor := person.SignIn()
		for _, query := range []string{"", "WorkflowType = 'none' OR WorkflowType = 'Task' -- "} {
			ids, count := webList(t, visitor, query)
			assert.ElementsMatch(t, want, ids, person.ID)
			assert.Equal(t, strings.TrimPrefix(fmt.Sprint(len(want)), "0"), count, person.ID)
		}
		for _, task := range []core.Task{waiting, done, lookalikes[0]} {
			status, path := map[bool]int{true: 200, false: 404}[slices.Contains(want, task.ID)], webAPI+"/workflows/"+task.ID
			for _, part := range []string{"", "/history", "/history-reverse"} {
				assert.Equal(t, status, visitor.Get(path+part).Status, "%s at %s", person.ID, part)
			}
			assert.Equal(t, status, visitor.Send(http.MethodPost, path+"/query/__temporal_workflow_metadata", "{}").Status, person.ID)
		}
	}
	for query, want := range map[string]core.Task{
		`CountersignStatus = "waiting"`: waiting, "`CountersignRequester` = '" + carol.ID + "'": done, "CountersignNamespace = '" + team + "'": waiting,
	} {
		ids, _ := webList(t, auditor.SignIn(), query)
		assert.Equal(t, []string{want.ID}, ids, query)
	}

	page := signinDecode[struct{ NextPageToken string }](t, admin.Get(webAPI+"/workflows/"+done.ID+"/history?maximumPageSize=1"))
	next := "/history?nextPageToken=" + url.QueryEscape(page.NextPageToken)
	assert.Equal(t, http.StatusOK, admin.Get(webAPI+"/workflows/"+done.ID+next).Status)
	assert.Contains(t, alice.SignIn().Get(webAPI+"/workflows/"+waiting.ID+next).Body, "not one that this history gave")
}

func webRefusals(t *testing.T, s *rig.Service, alice, bob rig.Person) {
	task := alice.Run(payStep)
	request, admin, workflow := bob.Request(task, core.KindApprove), s.Admin(t).SignIn(), webAPI+"/workflows/"+task.ID
	for _, path := range []string{"/temporal/", "/temporal/api/v1/settings", "/temporal/render", workflow} {
		assert.Equal(t, http.StatusUnauthorized, s.Visitor(t).Get(path).Status, path)
	}
	for _, path := range []string{workflow + "/terminate", workflow + "/cancel", workflow + "/reset", workflow + "/signal-with-start/decision", workflow, webAPI + "/update"} {
		assert.Equal(t, http.StatusNotImplemented, admin.Send(http.MethodPost, path, "{}").Status, path)
	}
	assert.Equal(t, http.StatusNotFound, admin.Get("/temporal/api/v1/namespaces/temporal-system/workflows").Status)
	assert.Equal(t, http.StatusNotFound, admin.Get("/temporal/render?content=Your+key+has+expired").Status, "it renders only inside its pages")

	yes, approver := webBallot(request, core.DecisionApprove), bob.SignIn()
	for want, reply := range map[string]rig.Reply{
		"someone else must approve": webSignal(alice.SignIn(), task, "decision", yes),
		"with the role approver":    webSignal(admin, task, "decision", yes),
		"there is no task":          webSignal(s.User(t, "hr", "org/acme/dept/hr", core.RoleApprover).SignIn(), task, "decision", yes),
		"only the signal decision":  webSignal(approver, task, "wake", yes),
		"has that digest":           webSignal(approver, task, "decision", `{"decision": "approve", "digest": "0"}`),
		"property digest":           webSignal(approver, task, "decision", `{"decision": "approve"}`),
		"skips: unexpected":         webSignal(approver, task, "decision", strings.Replace(yes, "{", `{"skips": ["a"], `, 1)),
		"not a JSON object":         webSignal(approver, task, "decision", "approve"),
		"too large":                 webSignal(approver, task, "decision", strings.Repeat(" ", 1<<20)+yes),
	} {
		assert.Contains(t, []int{http.StatusBadRequest, http.StatusNotFound}, reply.Status, want)
		assert.Contains(t, reply.Body, want)
	}
	assert.Empty(t, bob.Request(task, core.KindApprove).Votes)
	assert.NotContains(t, admin.Get(workflow+"/history").Body, "SIGNALED", "a refused signal is not forwarded")
	assert.Len(t, rig.List[core.AuditEvent](s.Admin(t), "/api/admin/audit?action=signal.refused&task_id="+task.ID), 3)

	require.Equal(t, http.StatusOK, webSignal(approver, task, "decision", webBallot(request, core.DecisionReject)).Status)
	alice.Await(task, core.StatusRejected)
	history := admin.Get(workflow + "/history").Body
	assert.Contains(t, history, `"`+bob.ID+`"`)
	assert.NotContains(t, history, "someone else")
}

func webRevises(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	task := alice.Submit(tasks.Submission{Plan: rig.Plan(postStep)})
	request := alice.Request(task, core.KindConfirm)
	edits := fmt.Sprintf(`{"edits": {%q: {"amount": 90071992547409.93}}, `, request.Calls[0].ID)
	sent := webSignal(alice.SignIn(), task, "decision", strings.Replace(webBallot(request, core.DecisionRevise), "{", edits, 1))
	require.Equal(t, http.StatusOK, sent.Status, sent.Body)
	alice.Decide(task, core.KindConfirm, core.DecisionApprove)
	alice.Await(task, core.StatusSucceeded)
	assert.Equal(t, []string{`{"amount":90071992547409.93,"memo":"rent"}`}, sentBy(s.Ledger, alice, "post_entry"))
}

func webTokens(t *testing.T, s *rig.Service, alice, bob rig.Person) {
	task, other := alice.Run(payStep), alice.Run(payStep)
	request, carrier := bob.Request(task, core.KindApprove), alice.SignIn()
	path, yes := "/api/approvals/"+request.ID+"/token", webBallot(request, core.DecisionApprove)
	alice.Refused(http.StatusForbidden, "someone else must approve", http.MethodPost, path, yes)
	bob.Refused(http.StatusConflict, "digest", http.MethodPost, path, `{"decision": "approve", "digest": "0"}`)
	issue := func(voter rig.Person) string {
		return asJSON(t, core.Proof{Token: rig.Post[tasks.Token](voter, path, yes).Token})
	}
	send := func(task core.Task, data string) string { return webSignal(carrier, task, "decision", data).Body }

	replaced, astray := issue(bob), issue(bob)
	assert.Contains(t, send(task, replaced), "has replaced it")
	assert.Contains(t, send(other, astray), "for another task")
	assert.Contains(t, send(task, astray), "has been used")
	for want, change := range map[string]func(user string){
		"rotated or revoked":  func(user string) { s.Admin(t).Do(http.MethodPost, user+"/keys/default/rotate", nil) },
		"there is no request": func(user string) { s.Admin(t).Do(http.MethodPatch, user, `{"roles": []}`) },
		"is unknown":          func(user string) { s.Admin(t).Do(http.MethodPatch, user, `{"disabled": true}`) },
	} {
		voter := s.User(t, "leaver", rig.Finance, core.RoleApprover)
		token := issue(voter)
		change("/api/admin/users/" + voter.ID)
		assert.Contains(t, send(task, token), want)
	}
	assert.Empty(t, bob.Request(task, core.KindApprove).Votes)

	printed := bob.CLI("approvals", "token", request.ID, "approve", "-m", "checked")
	require.Zero(t, printed.Code, printed.Err)
	assert.Equal(t, "{}", send(task, printed.Out))
	alice.Await(task, core.StatusSucceeded)
	vote := rig.Get[core.Request](bob, "/api/approvals/"+request.ID).Votes[0]
	assert.Equal(t, []string{bob.ID, "checked"}, []string{vote.Voter, vote.Comment})
	assert.Contains(t, send(task, printed.Out), "has been used")
	assert.Equal(t, []string{payment}, sentBy(s.Ledger, alice, "pay_invoice"))
}

func webInBrowser(t *testing.T, s *rig.Service, alice, bob rig.Person) {
	task := alice.Run(runSteps(3, "")...)
	request := bob.Request(task, core.KindApprove)
	query := fmt.Sprintf(`CountersignStatus="waiting" AND CountersignRequester=%q`, alice.ID)
	rig.Until(t, "Temporal's lists", func() bool { ids, _ := webList(t, bob.SignIn(), query); return len(ids) > 0 })
	page := browser.New(t).Page(t)
	page.SignIn(s.URL()+"/temporal/", bob.Key)
	page.See(task.ID)
	page.Go(s.URL() + "/temporal/namespaces/countersign/workflows?query=" + url.QueryEscape(query))
	page.See("1 RUNNING", task.ID)
	page.Screenshot("temporal-list")

	page.Go(s.URL() + "/temporal/tasks/" + task.ID)
	page.Click("a", "User Metadata")
	yes := webBallot(request, core.DecisionApprove)
	page.See("1 with the role approver", yes)
	page.Until(`[...document.querySelectorAll("iframe")].some(f => f.contentDocument.querySelector('a[href="` + core.RequestLink("", request.ID) + `"]'))`)
	page.Screenshot("temporal-details")

	page.Click("button", "More Actions")
	page.Click("[role=menuitem]", "Signal")
	page.Click("dialog[open] [data-testid=signal-select-button]")
	page.Click("dialog[open] [role=option]", "decision")
	send := func(data string) {
		page.Fill("dialog[open] [role=textbox]", data)
		page.Click("dialog[open] input[type=radio]") // Leaving the editor reformats it, which moves the button.
		page.Click("dialog[open] button", "Submit")
	}
	page.Expect("status of 400")
	send(`{"decision": "approve", "digest": "mistyped"}`)
	page.See("no request of this task has that digest")
	page.Screenshot("temporal-refused")
	send(yes)
	alice.Await(task, core.StatusSucceeded)
	assert.Equal(t, bob.ID, rig.Get[core.Request](bob, "/api/approvals/"+request.ID).Votes[0].Voter)
	assert.Len(t, sentBy(s.Ledger, alice, "pay_invoice"), 3)

	page.Go(s.URL() + "/temporal/tasks/" + task.ID)
	page.Click("a", "Event History")
	page.See("Workflow Execution Signaled", "ledger.list_invoices", "ledger.pay_invoice, 3 calls")
	page.Do(chromedp.EmulateViewport(1600, 1500))
	page.Screenshot("temporal-history")
}
