package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/rig"
)

const (
	modelContext = 16000
	modelRounds  = 60
	modelToken   = "archive-token-0123456789abcdef"
)

func TestModels(t *testing.T) {
	t.Parallel()
	db, s, archive := rig.NewDatabase(t), newLedger(t), mcptest.New(t)
	// It has a tool with the name of one of the ledger's, and another schema.
	archive.Put(mcptest.Tool{Name: "get_balance", Hints: mcptest.Read, Handler: mcptest.Returns("archived"), Schema: `{"type": "object", "required": ["year"]}`})
	dead := mcptest.New(t)
	dead.SetDown(true)
	s.Write("agent.toml", strings.Replace(s.Config(
		rig.Source("archive", archive, rig.Finance, "finance", fmt.Sprintf("token = %q", modelToken))+rig.Source("dead", dead, rig.Finance, "finance")+db.Table(),
	), "[llm]\n", fmt.Sprintf("[llm]\ncontext_tokens = %d\nmax_rounds = %d\n", modelContext, modelRounds), 1))
	s.Start()
	runScenarios(t, s, map[string]scenario{
		"parallel calls run side by side":           modelParallel,
		"a cut-off reply runs no tool":              modelCutOff,
		"mistakes go back to the model":             modelMistakes,
		"mistakes and rounds are bounded":           modelBounded,
		"a proposed plan runs on the same executor": modelPlan,
		"Retry-After is honoured":                   modelRetryAfter,
		"after an outage a retry goes on":           modelOutage,
		"a redeployed source is reached again":      modelRedeploy,
		"a tool's name leads to its own source": func(t *testing.T, s *rig.Service, alice, _ rig.Person) {
			alice.Await(alice.Ask("Compare the years", modeltest.Call("archive__get_balance", `{"year":2025}`)), core.StatusSucceeded)
			assert.Equal(t, []string{`{"year":2025}`}, sentBy(archive, alice, "get_balance"))
			assert.Empty(t, sentBy(s.Ledger, alice, "get_balance"))
			assert.Subset(t, s.Model.Requests("Compare the years")[0].Functions, []string{"archive__get_balance", "ledger__get_balance"}, "a dead source hides no other")
			assert.Regexp(t, `(?s)dead +(out|failing).*\ndead: .*503`, cliOK(s.Admin(t), "tools", "sources"))
		},
		"huge results and long tasks swell neither context nor history": func(t *testing.T, s *rig.Service, alice, _ rig.Person) { modelLarge(t, s, db, alice) },
		"no secret or data reaches the log or the history":              func(t *testing.T, s *rig.Service, alice, bob rig.Person) { modelDiscreet(t, s, db, alice, bob) },
	})
}

func modelBalance(account string) modeltest.Turn {
	return modeltest.Call("ledger__get_balance", fmt.Sprintf(`{"account":%q}`, account))
}

func modelLastRequest(s *rig.Service, containing string) modeltest.Request {
	requests := s.Model.Requests(containing)
	return requests[len(requests)-1]
}

func modelParallel(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	var arrived sync.WaitGroup
	arrived.Add(3)
	s.Ledger.Add("list_invoices", mcptest.Read, func(_ context.Context, args json.RawMessage) (any, error) {
		arrived.Done()
		arrived.Wait()
		return args, nil
	})
	list := func(n int) modeltest.Turn {
		return modeltest.Call("ledger__list_invoices", fmt.Sprintf(`{"page":%d}`, n))
	}
	alice.Await(alice.Ask("Read three pages", modeltest.Calls(list(1), list(2), list(3))), core.StatusSucceeded)
	assert.Equal(t, []string{`{"page":1}`, `{"page":2}`, `{"page":3}`}, modelLastRequest(s, "Read three pages").Results())
}

func modelCutOff(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	task := alice.Ask("Read it twice", modeltest.CutOff(modelBalance("cut off")), modeltest.Attempts(modeltest.Dropped(modelBalance("dropped")), modelBalance("whole")))
	alice.Await(task, core.StatusSucceeded)
	assert.Equal(t, []string{`{"account":"whole"}`}, sentBy(s.Ledger, alice, "get_balance"))
	assert.Contains(t, s.Model.Requests("Read it twice")[1].Last().Text, "cut off")
}

func modelMistakes(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	task := alice.Ask("Find the balance somehow", modeltest.Calls(
		modeltest.Call("ledger__invented", `{}`), modeltest.Call("ledger__get_balance", `{"account":7}`),
		modeltest.Call("ledger__get_balance", `{"account":`), modeltest.Call("ledger__get_balance", `["A-1"]`),
	), modelBalance("A-1"), modeltest.Say("1,204.50"))
	assert.Equal(t, "1,204.50", alice.Await(task, core.StatusSucceeded).Output)
	told := modelLastRequest(s, "Find the balance somehow").Results()
	require.Len(t, told, 5)
	for i, want := range []string{`no tool named "ledger__invented"`, `"account"`, "not valid JSON", "must be a JSON object", `{"balance":1204.50}`} {
		assert.Contains(t, told[i], want)
	}
	assert.Len(t, sentBy(s.Ledger, alice, "get_balance"), 1)
}

func modelRepeating(turn func(round int) modeltest.Turn, rounds int) (turns []modeltest.Turn) {
	for round := range rounds {
		turns = append(turns, turn(round))
	}
	return turns
}

func modelBounded(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	task := alice.Ask("Keep inventing", modelRepeating(func(int) modeltest.Turn { return modeltest.Call("invented", `{}`) }, 20)...)
	require.Equal(t, core.StatusFailed, task.Status)
	assert.Equal(t, core.CodeModelFailed, task.Error.Code)
	assert.EqualValues(t, 4, task.Usage.ModelCalls)

	const elsewhere = rig.Finance + "/proj/brief"
	s.Admin(t).Do(http.MethodPut, "/api/admin/quota", core.Quota{Namespace: elsewhere, Rounds: new(int64(3))})
	task = s.User(t, "carol", elsewhere, "finance").Ask("Keep reading", modelRepeating(func(int) modeltest.Turn { return modelBalance("A-1") }, 20)...)
	require.Equal(t, core.StatusFailed, task.Status)
	assert.Equal(t, core.CodeTooManyRounds, task.Error.Code)
	assert.EqualValues(t, 3, task.Usage.ModelCalls)
}

func modelPlan(t *testing.T, s *rig.Service, alice, bob rig.Person) {
	task := alice.Ask("Pay all that is due", modeltest.Call("propose_plan", string(rig.Plan(runSteps(3, "")...))), modeltest.Say("Three are paid."))
	assert.Len(t, alice.Decide(task, core.KindConfirm, core.DecisionApprove).Calls, 3)
	bob.Decide(task, core.KindApprove, core.DecisionApprove)
	assert.EqualValues(t, 2, alice.Await(task, core.StatusSucceeded).Usage.ModelCalls)
	assert.Len(t, sentBy(s.Ledger, alice, "pay_invoice"), 3)
}

func modelRetryAfter(t *testing.T, _ *rig.Service, alice, _ rig.Person) {
	asked := make(chan time.Time, 10)
	clocked := func(turn modeltest.Turn) modeltest.Turn {
		return modeltest.Compute(func(modeltest.Request) modeltest.Turn { asked <- time.Now(); return turn })
	}
	task := alice.Ask("Wait your turn", clocked(modeltest.Attempts(modeltest.Fail(http.StatusTooManyRequests, 2*time.Second), modeltest.Say("Now."))))
	assert.Equal(t, "Now.", alice.Await(task, core.StatusSucceeded).Output)
	require.Len(t, asked, 2)
	first := <-asked
	assert.GreaterOrEqual(t, (<-asked).Sub(first), 2*time.Second)
}

func modelOutage(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	task := alice.Ask("Post through an outage", modeltest.Call("ledger__post_entry", `{"memo":"once"}`), modeltest.Say("Posted."))
	s.Model.SetDown(true)
	defer s.Model.SetDown(false)
	alice.Decide(task, core.KindConfirm, core.DecisionApprove)
	task = alice.Await(task, core.StatusFailed)
	assert.Equal(t, core.CodeModelUnavailable, task.Error.Code)
	assert.True(t, task.Error.Retryable)
	assert.Equal(t, core.StatusSucceeded, alice.Run(balanceStep).Status, "plans need no model")

	s.Model.SetDown(false)
	alice.Retry(task)
	assert.Equal(t, "Posted.", alice.Await(task, core.StatusSucceeded).Output)
	assert.Len(t, sentBy(s.Ledger, alice, "post_entry"), 1)
}

func modelRedeploy(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	for range 2 {
		s.Ledger.Redeploy()
		alice.Await(alice.Run(postStep), core.StatusSucceeded)
	}
	assert.Len(t, sentBy(s.Ledger, alice, "post_entry"), 2)
}

func modelLarge(t *testing.T, s *rig.Service, db rig.Database, alice rig.Person) {
	huge := strings.Repeat("Zeile 1.204,50 € 发票\n", 120_000) + "the end"
	require.Greater(t, len(huge), 2<<20)
	s.Ledger.Add("list_invoices", mcptest.Read, handle(func(args struct{ Page int }) (any, error) {
		if args.Page == 0 {
			return huge, nil
		}
		return core.Prefix(huge, 20_000), nil
	}))
	page := func(n int) modeltest.Turn {
		return modeltest.Call("ledger__list_invoices", fmt.Sprintf(`{"page":%d}`, n))
	}
	task := alice.Await(alice.Ask("Read the whole archive", modelRepeating(page, modelRounds-1)...), core.StatusSucceeded)

	assert.EqualValues(t, modelRounds, task.Usage.ModelCalls)
	assert.True(t, alice.Calls(task)[0].Result == huge, "the result is kept whole")
	for _, request := range s.Model.Requests("Read the whole archive") {
		assert.Less(t, len(request.Text()), 3*modelContext)
	}
	assert.Less(t, db.History(t, task).Size(), 8<<10*modelRounds)
}

func modelDiscreet(t *testing.T, s *rig.Service, db rig.Database, alice, bob rig.Person) {
	s.Ledger.Add("pay_invoice", mcptest.Dangerous, mcptest.Returns("private-result"))
	s.Ledger.Add("list_invoices", mcptest.Read, mcptest.Fails(mcptest.RPCError{Code: -32602, Message: "private-error, with " + modelToken}))
	task := alice.Ask("private-request",
		modeltest.Call("ledger__list_invoices", `{}`), modeltest.Call("ledger__pay_invoice", `{"iban":"private-argument"}`), modeltest.Say("private-answer"))
	alice.Decide(task, core.KindConfirm, core.DecisionApprove)
	bob.Decide(task, core.KindApprove, core.DecisionApprove)
	alice.Await(task, core.StatusSucceeded)
	refused := alice.Ask("Use a wrong key", modeltest.Refuse(http.StatusUnauthorized, "the key "+rig.ModelKey+" is wrong"))
	assert.Contains(t, refused.Error.Message, "the key "+core.Masked+" is wrong")
	db.History(t, task)
	require.Contains(t, db.Holding(t, task.ID), "temporal.history_node", "the search reaches into histories")

	for _, data := range []string{"private-request", "private-error", "private-argument", "private-result", "private-answer"} {
		tables := db.Holding(t, data)
		assert.NotEmpty(t, tables, data)
		assert.NotContains(t, strings.Join(tables, " "), "temporal", data)
		assert.NotContains(t, s.Log(), data)
	}
	for _, secret := range []string{rig.ModelKey, rig.AdminKey, modelToken, alice.Key} {
		assert.Empty(t, db.Holding(t, secret), secret)
		assert.NotContains(t, s.Log(), secret)
	}
	assert.NotContains(t, modelLastRequest(s, "private-request").Text(), modelToken)
}
