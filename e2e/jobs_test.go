package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/examples"
	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/rig"
)

const (
	jobsHR = "org/acme/dept/hr"
	jobsIT = "org/acme/dept/it"
)

// serveJob runs the shipped configuration, with a skill installed for the role staff.
func serveJob(t *testing.T, skill string) *rig.Service {
	t.Parallel()
	s := rig.New(t)
	shipped, err := os.ReadFile(filepath.Join(rig.Root(), "examples", "agent.toml"))
	require.NoError(t, err)
	require.NoError(t, os.Mkdir(filepath.Join(s.Dir, "books"), 0o700))
	s.Env = []string{"PATH=" + filepath.Dir(rig.Binary(t)) + string(os.PathListSeparator) + os.Getenv("PATH")}
	s.Write("agent.toml", "port = 0\n"+strings.Replace(string(shipped), `"4h"`, `"1s"`, 1))
	s.Start()
	for _, command := range [][]string{{"skills", "publish", "--example", skill}, {"skills", "install", skill, "--role", "staff"}} {
		printed := s.Admin(t).CLI(command...)
		require.Zero(t, printed.Code, printed.Err)
	}
	return s
}

// behindItsBack calls an example server's tool while the service is down.
func behindItsBack(t *testing.T, s *rig.Service, name, tool, args string) (result json.RawMessage) {
	rig.Until(t, "the server's folder", func() bool {
		server, state, err := examples.Servers[name](filepath.Join(s.Dir, "books"))
		if err != nil {
			return false
		}
		defer state.Close()
		answer, err := server.GetTool(tool).Handler(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{RawArguments: json.RawMessage(args)}})
		require.NoError(t, err)
		require.False(t, answer.IsError, answer.Content)
		result = answer.StructuredContent.(json.RawMessage)
		return true
	})
	return result
}

func lineFor(t *testing.T, request core.Request, invoice string) string {
	for _, line := range request.Calls {
		if strings.Contains(string(line.Args), invoice) {
			return line.ID
		}
	}
	require.FailNow(t, "no line for "+invoice)
	return ""
}

func TestJobPaymentRun(t *testing.T) {
	s := serveJob(t, "payment-run")
	admin, clerk := s.Admin(t), s.User(t, "clerk", rig.Finance, "staff")
	controller, cfo := s.User(t, "controller", rig.Finance, "controller"), s.User(t, "cfo", "org/acme", "cfo")
	s.User(t, "away", rig.Finance, "controller")
	run, again := clerk.Submit(tasks.Submission{Skill: "payment-run", Confirmed: true}), clerk.Submit(tasks.Submission{Skill: "payment-run", Confirmed: true})

	request := controller.Request(run, core.KindApprove)
	require.Len(t, request.Calls, 784)
	assert.Equal(t, 2, request.Quorum)
	assert.Regexp(t, `784 calls, total [\d,]+\.\d\d EUR and [\d,]+\.\d\d USD`, request.Summary)
	assert.Equal(t, 16, request.LeftOut[0].Count)
	assert.Contains(t, request.LeftOut[0].Items[0], "INV-2050")
	assert.Contains(t, controller.Request(again, core.KindApprove).Summary, "WARNING repeat")

	// One controller strikes out a line. The other is away, so the CFO signs. Then V-207's account changes.
	admin.Do(http.MethodPost, "/api/admin/killswitch", `{"enabled": true}`)
	controller.Vote(request, tasks.Ballot{Decision: core.DecisionApprove, Skip: []string{lineFor(t, request, "INV-2011")}})
	assert.Len(t, rig.List[core.Request](clerk, "/api/tasks/"+run.ID+"/requests")[0].Votes, 1)
	cfo.Decide(run, core.KindApprove, core.DecisionApprove)
	s.Kill()
	behindItsBack(t, s, "ledger-week", "update_vendor", `{"vendor_id": "V-207", "bank_account": "XX-ELSEWHERE"}`)
	s.Start()
	admin.Do(http.MethodPost, "/api/admin/killswitch", `{"enabled": false}`)

	rig.Until(t, "the run to be under way", func() bool { return clerk.Task(run).Calls[core.CallSucceeded] > 200 })
	s.Crash()
	for held := 0; held < 20; held += len(request.Calls) {
		request = controller.Request(run, core.KindApprove)
		var all []string
		for _, line := range request.Calls {
			all = append(all, line.ID)
			assert.Contains(t, strings.Join(line.Warnings, " "), "XX-ELSEWHERE")
		}
		assert.Equal(t, core.RequestWithdrawn, controller.Vote(request, tasks.Ballot{Decision: core.DecisionApprove, Skip: all}).Status, "nothing is left for a second signature")
	}
	run = clerk.Await(run, core.StatusFailed)
	assert.Contains(t, run.Output, "pay (ledger.pay_invoice): 758 succeeded, 5 failed, 21 skipped; 16 left out")

	s.Stop()
	behindItsBack(t, s, "ledger-week", "update_vendor", `{"vendor_id": "V-240", "frozen": false}`)
	s.Start()
	attempts := func(task core.Task) (sent int) {
		for _, call := range clerk.Calls(task) {
			if call.Tool == "ledger.pay_invoice" {
				sent += call.Attempts
			}
		}
		return sent
	}
	before := attempts(run)
	retried := clerk.CLI("tasks", "retry", run.ID)
	assert.Equal(t, "Paid 763 of 800 open invoices.\n", retried.Out, retried.Err)
	assert.Equal(t, before+5, attempts(run))
	evidenceHolds(t, clerk, run)

	// Of the second run, only what the first did not pay is left to send.
	request = controller.Request(again, core.KindApprove)
	struck := []string{lineFor(t, request, "INV-2011")}
	for _, line := range request.Calls {
		if strings.Contains(string(line.Show), "Supplier 207") {
			struck = append(struck, line.ID)
		}
	}
	controller.Vote(request, tasks.Ballot{Decision: core.DecisionApprove, Skip: struck})
	cfo.Decide(again, core.KindApprove, core.DecisionApprove)
	assert.Equal(t, "Paid 0 of 800 open invoices.", clerk.Await(again, core.StatusSucceeded).Output)
	assert.Zero(t, attempts(again))

	s.Stop()
	var books struct{ Payments []any }
	require.NoError(t, json.Unmarshal(behindItsBack(t, s, "ledger-week", "list_payments", `{"limit": 1000}`), &books))
	assert.Len(t, books.Payments, 763)
}

func TestJobRollingRestart(t *testing.T) {
	s := serveJob(t, "rolling-restart")
	operator, lead := s.User(t, "operator", jobsIT, "staff"), s.User(t, "lead", jobsIT, core.RoleApprover)
	restart := func(pool string) core.Task {
		task := operator.Submit(tasks.Submission{Skill: "rolling-restart", Params: json.RawMessage(`{"pool": "` + pool + `"}`)})
		assert.Len(t, operator.Decide(task, core.KindConfirm, core.DecisionApprove).Calls, 12)
		assert.Len(t, lead.Decide(task, core.KindApprove, core.DecisionApprove).Calls, 3)
		return task
	}
	task := restart("web")
	for event, err := range operator.Client().Events(t.Context(), task.ID, 0) {
		require.NoError(t, err)
		if strings.Contains(string(event.Data), "fleet.get_health") {
			break
		}
	}
	s.Crash()
	rig.Until(t, "the restart to end", func() bool {
		// If the kill met a restart in flight, the fleet knows what became of it.
		for _, doubt := range lead.Inbox(task) {
			var health struct{ Restarts int }
			require.NoError(t, json.Unmarshal(behindItsBack(t, s, "fleet", "get_health", string(doubt.Calls[0].Args)), &health))
			lead.Vote(doubt, tasks.Ballot{Decision: []core.Decision{core.DecisionNotApplied, core.DecisionApplied}[health.Restarts]})
		}
		return operator.Task(task).Status.Final()
	})
	assert.Equal(t, "Restarted web-1, web-2, web-3.", operator.Task(task).Output)

	task = operator.Await(restart("batch"), core.StatusFailed)
	assert.Contains(t, task.Error.Message, "batch-2 is locked by a running job. The steps that have an undo were undone")
	s.Stop()
	for pool, want := range map[string]string{"web": "[{true 1} {true 1} {true 1}]", "batch": "[{true 1} {true 0} {true 0}]"} {
		var fleet struct {
			Hosts []struct {
				Serving  bool
				Restarts int
			}
		}
		require.NoError(t, json.Unmarshal(behindItsBack(t, s, "fleet", "list_hosts", `{"pool": "`+pool+`"}`), &fleet))
		assert.Equal(t, want, fmt.Sprint(fleet.Hosts))
	}
}

func TestJobOffboarding(t *testing.T) {
	s := serveJob(t, "offboard")
	manager := s.User(t, "manager", "org/acme", "staff")
	hr, it := s.User(t, "hr", jobsHR, core.RoleApprover), s.User(t, "it", jobsIT, core.RoleApprover)
	started := manager.CLI("run", "--skill", "offboard", "employee=E-1001", "last_day=2027-01-31", "--yes", "--detach")
	require.Zero(t, started.Code, started.Err)
	task := core.Task{ID: strings.TrimSpace(started.Out)}

	forIT := it.Request(task, core.KindApprove)
	assert.Len(t, forIT.Calls, 3)
	assert.Contains(t, hr.Decide(task, core.KindApprove, core.DecisionApprove).Summary, `name = "Maren Okafor" (from directory.get_person)`)
	hr.Refused(http.StatusForbidden, jobsIT, http.MethodPost, rig.DecisionPath(forIT), tasks.Ballot{Decision: core.DecisionApprove, Digest: forIT.Digest})
	s.Crash()
	assert.Equal(t, 2, manager.Task(task).Calls[core.CallSucceeded], "nothing changes until both have signed")

	it.Vote(forIT, tasks.Ballot{Decision: core.DecisionApprove})
	question := manager.Request(task, core.KindInput)
	assert.Contains(t, question.Summary, "Collect the laptop LT-0417 from Maren Okafor.")
	assert.Equal(t, "pending", stepStatuses(manager, task)["unlist"])
	manager.Vote(question, tasks.Ballot{Decision: core.DecisionAnswer, Answer: json.RawMessage(`"in the safe"`)})
	assert.Equal(t, "Maren Okafor leaves on 2027-01-31. Accounts closed: 3. Laptop LT-0417: in the safe", manager.Await(task, core.StatusSucceeded).Output)

	s.Stop()
	const who = `{"employee": "E-1001"}`
	assert.JSONEq(t, `{"systems": [], "laptop": "LT-0417"}`, string(behindItsBack(t, s, "it", "get_access", who)))
	assert.Contains(t, string(behindItsBack(t, s, "hr", "get_contract", who)), `"last_day":"2027-01-31"`)
	assert.Contains(t, string(behindItsBack(t, s, "directory", "get_person", who)), `"listed":false`)
}
