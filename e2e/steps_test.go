package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/rig"
)

// newWorkshop is newLedger with tools that echo: look is a read, and act a write that fails for an id which begins with "bad".
func newWorkshop(t *testing.T) *rig.Service {
	s := newLedger(t)
	resetWorkshop(s)
	return s
}

func resetWorkshop(s *rig.Service) {
	echo := handle(func(args map[string]json.RawMessage) (any, error) {
		if strings.HasPrefix(string(args["id"]), `"bad`) {
			return nil, errors.New("it is out of order")
		}
		return args, nil
	})
	s.Ledger.Add("look", mcptest.Read, echo)
	s.Ledger.Add("act", mcptest.Write, echo)
}

func runInWorkshop(t *testing.T, config string, scenarios map[string]scenario) {
	t.Parallel()
	for name, run := range scenarios {
		scenarios[name] = func(t *testing.T, s *rig.Service, alice, bob rig.Person) {
			resetWorkshop(s)
			run(t, s, alice, bob)
		}
	}
	runScenarios(t, newWorkshop(t).Serve(config), scenarios)
}

// actStep is a write with an id, and any further keys.
func actStep(step, id string, more ...string) string {
	return fmt.Sprintf(`{"id": %q, "tool": "ledger.act", "args": {"id": %q}%s}`, step, id, strings.Join(append([]string{""}, more...), ", "))
}

// acted lists the ids that act was sent in a person's name, in order.
func acted(s *rig.Service, person rig.Person) string {
	var ids []string
	for _, args := range sentBy(s.Ledger, person, "act") {
		var call struct{ ID any }
		_ = json.Unmarshal([]byte(args), &call)
		ids = append(ids, fmt.Sprint(call.ID))
	}
	return strings.Join(ids, " ")
}

func stepStatuses(p rig.Person, task core.Task) map[string]string {
	statuses := map[string]string{}
	for _, step := range rig.List[core.StepView](p, "/api/tasks/"+task.ID+"/steps") {
		statuses[step.ID] = step.Status
	}
	return statuses
}

func TestSteps(t *testing.T) {
	runInWorkshop(t, "", map[string]scenario{
		"values, conditions and an answer":         stepsCompute,
		"a guard stops what waits for it":          stepsGuard,
		"pages are joined, and never cut short":    stepsPaginate,
		"a read is repeated until it passes":       stepsPoll,
		"a sleep pauses the task":                  stepsSleep,
		"a question is put to the requester":       stepsInput,
		"a model fills in a schema":                stepsAsk,
		"a dry run stops at the preview":           stepsDryRun,
		"a bad plan is refused whole":              stepsRefused,
		"a model's bad plan goes back to it":       stepsProposedBadly,
		"a write that hangs on a write asks again": stepsSecondRequest,
	})
}

func stepsCompute(t *testing.T, _ *rig.Service, alice, _ rig.Person) {
	task := alice.Submit(tasks.Submission{Params: json.RawMessage(`{"rows": [0.1, 0.2, 7]}`), Plan: json.RawMessage(`{"steps": [
		{"id": "small", "for_each": "params.rows", "when": "item < 1", "value": "item"},
		{"id": "never", "when": "false", "tool": "ledger.act"},
		{"id": "seen", "tool": "ledger.look", "args": {"sum": "{{ sum(steps.small) }}", "never": "{{ steps.never }}"}}],
		"answer": "Total {{ steps.seen.sum }}, {{ steps.seen.never }}."}`)})
	assert.Equal(t, "Total 0.3, null.", task.Output)
	assert.Equal(t, map[string]string{"small": "succeeded", "never": "skipped", "seen": "succeeded"}, stepStatuses(alice, task))
}

func stepsGuard(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	task := alice.Submit(tasks.Submission{Plan: rig.Plan(balanceStep, `{"id": "enough", "guard": "steps.balance.balance > 5000"}`, actStep("go", "a", `"depends_on": ["enough"]`))})
	require.Equal(t, core.StatusFailed, task.Status, "nobody is asked about a write that cannot happen")
	assert.Contains(t, task.Error.Message, `step "enough": its guard is not true`)
	assert.Empty(t, acted(s, alice))
	assert.Equal(t, map[string]string{"balance": "succeeded", "enough": "failed", "go": "not_run"}, stepStatuses(alice, task))
}

func stepsPaginate(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	s.Ledger.Add("look", mcptest.Read, handle(func(args struct{ Pages, At int }) (any, error) {
		page := map[string]any{"rows": []int{2 * args.At, 2*args.At + 1}}
		if args.At+1 < args.Pages {
			page["next"] = args.At + 1
		}
		return page, nil
	}))
	list := func(pages, more string) string {
		return `{"id": "all", "tool": "ledger.look", "args": {"pages": ` + pages + `}, "paginate": {"arg": "at", "next": "result.?next", "items": "rows", "max": 3}` + more + `}`
	}
	assert.Contains(t, alice.Run(list("3", "")).Output, "all: [0,1,2,3,4,5]")
	assert.Contains(t, alice.Run(list(`"{{ item }}"`, `, "for_each": "[2, 1]"`)).Output, "all: [[0,1,2,3],[0,1]]")

	task := alice.Run(list("4", ""), actStep("use", "{{ size(steps.all) }}"))
	require.Equal(t, core.StatusFailed, task.Status)
	assert.Contains(t, task.Error.Message, "more than 3 pages")
	assert.Empty(t, acted(s, alice))
}

func stepsPoll(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	var reads atomic.Int64
	s.Ledger.Add("look", mcptest.Read, handle(func(struct{}) (any, error) { return map[string]int64{"n": reads.Add(1)}, nil }))
	assert.Contains(t, alice.Run(`{"id": "up", "tool": "ledger.look", "until": "result.n >= 3", "every": "10ms"}`).Output, `up: {"n":3}`)

	task := alice.Run(`{"id": "up", "tool": "ledger.look", "until": "result.n > 1000", "every": "50ms", "timeout": "200ms"}`, actStep("then", "a", `"depends_on": ["up"]`))
	require.Equal(t, core.StatusFailed, task.Status)
	assert.Contains(t, task.Error.Message, "result.n > 1000 was still not true after 200ms")
	assert.Empty(t, acted(s, alice))

	reads.Store(1000)
	alice.Retry(task)
	alice.Await(task, core.StatusSucceeded)
	assert.Equal(t, "a", acted(s, alice))
}

func stepsSleep(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	task := alice.Run(actStep("first", "a"), `{"id": "nap", "sleep": "{{ now + duration('240h') }}", "depends_on": ["first"]}`, actStep("then", "b", `"depends_on": ["nap"]`))
	assert.Equal(t, core.StatusPaused, task.Status)
	assert.Contains(t, task.Reason, "step nap sleeps until")
	assert.Equal(t, "a", acted(s, alice))

	began := time.Now()
	alice.Await(alice.Run(`{"id": "nap", "for_each": "['300ms', '1ms']", "sleep": "{{ item }}"}`, actStep("then", "c", `"depends_on": ["nap"]`)), core.StatusSucceeded)
	assert.GreaterOrEqual(t, time.Since(began), 300*time.Millisecond)
	assert.Equal(t, "a c", acted(s, alice))
}

func stepsInput(t *testing.T, s *rig.Service, alice, bob rig.Person) {
	task := alice.Ask("Book it somewhere", modeltest.Call("propose_plan", string(rig.Plan(
		`{"id": "which", "input": "Which account, {{ user.id }}?\u001b[2J", "schema": {"type": "integer"}}`, actStep("book", "{{ steps.which }}")))))
	question := alice.Request(task, core.KindInput)
	assert.Equal(t, "The task asks:\nWhich account, "+alice.ID+`?\u001b[2J`, question.Summary)
	assert.Empty(t, bob.Inbox(task))
	alice.Refused(http.StatusUnprocessableEntity, "must be an integer", http.MethodPost, rig.DecisionPath(question),
		tasks.Ballot{Decision: core.DecisionAnswer, Digest: question.Digest, Comment: "the first"})

	printed := alice.CLI("approvals", "answer", question.ID, "-m", "4711")
	require.Zero(t, printed.Code, printed.Err)
	assert.Equal(t, map[string]string{"id": "request"}, alice.Decide(task, core.KindConfirm, core.DecisionApprove).Calls[0].Origins)
	alice.Await(task, core.StatusSucceeded)
	assert.Equal(t, []string{`{"id":4711}`}, sentBy(s.Ledger, alice, "act"))
}

func stepsAsk(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	s.Model.Script("Classify rent", modeltest.Attempts(modeltest.Say("Probably housing."), modeltest.Say("```json\n{\"code\": 6010.50}\n```")))
	s.Model.Script("That cannot be used", modeltest.Say("```json\n{\"code\": 6010.50}\n```"))
	ask := `{"id": "kind", "ask": "Classify {{ 'rent' }}", "schema": {"type": "object", "required": ["code"]}}`
	task := alice.Submit(tasks.Submission{Plan: rig.Plan(ask, actStep("book", "{{ steps.kind.code }}"))})
	request := alice.Decide(task, core.KindConfirm, core.DecisionApprove)
	assert.Contains(t, request.Summary, "id = 6010.50 (from the model alone)")
	assert.EqualValues(t, 2, alice.Await(task, core.StatusSucceeded).Usage.ModelCalls)
	assert.Empty(t, s.Model.Requests("Classify rent")[0].Functions)

	task = alice.Run(`{"id": "kind", "ask": "Count them", "schema": {"type": "integer"}}`)
	require.Equal(t, core.StatusFailed, task.Status)
	assert.Contains(t, task.Error.Message, "the model gave no usable answer")
}

func stepsDryRun(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	s.Write("run.json", string(rig.Plan(runSteps(3, `, "when": "item.id != 2"`)...)))
	printed := alice.CLI("run", "--plan", "run.json", "--yes", "--dry-run")
	require.Zero(t, printed.Code, printed.Err)
	for _, want := range []string{"Dry run: nothing was changed. It would send 2 calls.", "amount = 3.10", `only when item.id != 2: 1 item`, `{"amount":2.10,"id":2}`, "1 with the role approver"} {
		assert.Contains(t, printed.Out, want)
	}
	for _, steps := range [][]string{{postStep}, {`{"id": "nap", "sleep": "1h"}`, actStep("go", "a", `"depends_on": ["nap"]`)}, {`{"id": "q", "input": "Which?"}`}} {
		task := alice.Submit(tasks.Submission{Plan: rig.Plan(steps...), Confirmed: true, DryRun: true})
		assert.Equal(t, core.StatusSucceeded, task.Status)
		assert.Contains(t, task.Output, "Dry run: nothing was changed.")
	}
	for _, request := range s.Ledger.Requests() {
		assert.False(t, request.Meta["countersign/user"] == alice.ID && request.Tool != "list_invoices", request.Tool)
	}
}

func stepsRefused(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	for want, step := range map[string]string{
		`step "in": you have no tool named "ledger.nope"`: `{"id": "g", "steps": [{"id": "in", "tool": "ledger.nope"}]}`,
		`step "b": you have no tool named "ledger.nope"`:  actStep("b", "b", `"undo": {"tool": "ledger.nope"}`),
		`step "b": until takes a tool that only reads`:    actStep("b", "b", `"until": "true"`),
		`step "b": recheck takes a tool that only reads`:  actStep("b", "b", `"recheck": {"tool": "ledger.act", "expect": "true"}`),
		`argument "account" is required`:                  actStep("b", "b", `"recheck": {"tool": "ledger.get_balance", "expect": "true"}`),
		`step "nap": sleep takes a duration`:              `{"id": "nap", "sleep": "soon"}`,
	} {
		alice.Refused(http.StatusUnprocessableEntity, want, http.MethodPost, "/api/tasks", tasks.Submission{Plan: rig.Plan(actStep("a", "a"), step), Confirmed: true})
	}
	task := alice.Run(`{"id": "g", "for_each": "lists.range(30000)", "steps": [` + actStep("a", "a") + "," + actStep("b", "b") + `]}`)
	assert.Contains(t, task.Error.Message, "more than 50000 steps")
	assert.Empty(t, acted(s, alice))
}

func stepsProposedBadly(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	bad := modeltest.Call("propose_plan", string(rig.Plan(balanceStep, `{"id": "again", "tool": "ledger__act", "until": "true"}`)))
	task := alice.Ask("Keep acting", bad, bad, bad, bad, bad, bad)
	require.Equal(t, core.StatusFailed, task.Status)
	asked := s.Model.Requests("Keep acting")
	assert.Len(t, asked, 4)
	assert.Contains(t, asked[1].Last().Text, `step "again": until takes a tool that only reads`)
	assert.Empty(t, alice.Calls(task))
}

func stepsSecondRequest(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	task := alice.Submit(tasks.Submission{Plan: rig.Plan(actStep("one", "a"), actStep("two", "{{ steps.one.id }}2"), actStep("three", "c", `"depends_on": ["one"]`))})
	assert.Len(t, alice.Decide(task, core.KindConfirm, core.DecisionApprove).Calls, 2)
	second := alice.Request(task, core.KindConfirm)
	require.Len(t, second.Calls, 1)
	assert.JSONEq(t, `{"id": "a2"}`, string(second.Calls[0].Args))
	assert.NotContains(t, acted(s, alice), "a2")
}
