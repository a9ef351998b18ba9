package e2e

import (
	"encoding/json"
	"errors"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/rig"
)

func TestCommandLine(t *testing.T) {
	t.Parallel()
	runScenarios(t, newLedger(t).Serve(""), map[string]scenario{
		"run asks on a terminal, and waits for the approver": cliOnTerminal,
		"no ends the task, and Ctrl-C leaves it":             cliDeclined,
		"run streams an answer once":                         cliStreams,
		"without a terminal it says what to run next":        cliWithoutTerminal,
		"exit codes say what happened":                       cliExitCodes,
		"--json prints one value with its digits":            cliJSON,
		"parameters keep their types":                        cliParams,
		"users are managed":                                  cliUsers,
		"completion offers live ids":                         cliCompletion,
		"outside text never steers the terminal":             cliEscapes,
	})
}

func cliPlanFile(s *rig.Service, steps ...string) string {
	s.Write("plan.json", string(rig.Plan(steps...)))
	return "plan.json"
}

// cliOK runs a command that must succeed, and returns its standard output.
func cliOK(p rig.Person, args ...string) string {
	p.T.Helper()
	printed := p.CLI(args...)
	require.Zero(p.T, printed.Code, "%q: %s", args, printed.Err)
	return printed.Out
}

func cliNewest(p rig.Person) core.Task { return rig.List[core.Task](p, "/api/tasks")[0] }

// cliHint finds a command that was printed for the reader to paste.
func cliHint(t testing.TB, printed, containing string) string {
	t.Helper()
	line := regexp.MustCompile(`(?m)^  \S*countersign .*` + containing + `.*$`).FindString(printed)
	require.NotEmpty(t, line, "no command with %q in:\n%s", containing, printed)
	return strings.TrimSpace(line)
}

// cliPasted is a line, as a shell would run it for a person.
func cliPasted(p rig.Person, line string) *exec.Cmd {
	own, shell := p.Command(), exec.Command("sh", "-c", "exec "+line)
	shell.Dir, shell.Env = own.Dir, own.Env
	return shell
}

func cliOnTerminal(t *testing.T, s *rig.Service, alice, bob rig.Person) {
	turn, gate := modeltest.Hold(modeltest.Call("ledger__pay_invoice", payment))
	s.Model.Script("Pay on a terminal", turn, modeltest.Say("It went through."))
	// A yes that is typed before the preview confirms nothing.
	asker := alice.Terminal("run", "Pay on a terminal").Type("yes\n").Expect("yes")
	gate.Release()
	asker.Expect("amount = 90071992547409.93").Expect("Go ahead? [yes/no]").Type("\n")
	asker.Expect("Go ahead? [yes/no]").Type("YES\n").Expect("Waiting for 1 with the role approver")

	request := bob.Request(cliNewest(alice), core.KindApprove)
	assert.Equal(t, 1, bob.Terminal("approvals", "approve", request.ID).Expect("90071992547409.93").Expect("[yes/no]").Type("no\n").Expect("Nothing was decided").Code())
	assert.Empty(t, sentBy(s.Ledger, alice, "pay_invoice"))
	assert.Zero(t, bob.Terminal("approvals", "approve", request.ID).Expect("[yes/no]").Type("y\n").Code())
	assert.Zero(t, asker.Expect(bob.ID).Expect("ledger.pay_invoice succeeded").Expect("It went through.").Code())
	assert.Equal(t, []string{payment}, sentBy(s.Ledger, alice, "pay_invoice"))
}

func cliDeclined(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	file := cliPlanFile(s, postStep)
	assert.Equal(t, 3, alice.Terminal("run", "--plan", file).Expect("[yes/no]").Type("no\n").Expect("rejected").Code())
	for key, code := range map[string]int{"\x03": 130, "\x04": 4} {
		assert.Equal(t, code, alice.Terminal("run", "--plan", file).Expect("[yes/no]").Type(key).Expect("The task goes on").Code())
		assert.Equal(t, core.StatusWaiting, cliNewest(alice).Status)
	}
	assert.Empty(t, sentBy(s.Ledger, alice, "post_entry"))
}

func cliStreams(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	turn, gate := modeltest.Hold(modeltest.Say("first middle final."))
	s.Model.Script("Stream it", turn)
	term := alice.Terminal("run", "Stream", "it").Expect("first")
	gate.Release()
	assert.Zero(t, term.Code())
	assert.Equal(t, 1, strings.Count(term.Screen(), "first middle final."))
	assert.Equal(t, "first middle final.\n", cliOK(alice, "run", "Stream it"), "standard output holds the answer alone")
}

func cliWithoutTerminal(t *testing.T, s *rig.Service, alice, bob rig.Person) {
	printed := alice.CLI("run", "--plan", cliPlanFile(s, runSteps(2, "")...), "--yes")
	require.Equal(t, 4, printed.Code, printed.Err)
	task := cliNewest(alice)
	request := bob.Request(task, core.KindApprove)
	assert.Contains(t, cliOK(bob, "approvals", "--task", task.ID), request.ID)
	assert.Contains(t, cliOK(bob, "approvals", "show", request.ID), request.Calls[1].ID)

	approve := cliHint(t, printed.Err, "approvals approve")
	assert.Equal(t, 3, rig.Capture(t, cliPasted(alice, approve)).Code)
	assert.Zero(t, rig.Capture(t, cliPasted(bob, approve+" --skip "+request.Calls[1].ID)).Code)
	assert.Contains(t, cliOK(alice, "tasks", "follow", task.ID), "1 succeeded, 1 skipped")
}

func cliExitCodes(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	s.Write("broken.json", "{\"steps\": [\n{},\n]}")
	s.Write("latin1.json", "\"caf\xe9\"")
	gone := mcptest.New(t)
	for _, c := range []struct {
		code int
		says string
		args []string
	}{
		{1, "there is no task", []string{"tasks", "show", "unknown"}},
		{2, "unknown command", []string{"taks"}},
		{2, "unknown flag", []string{"tasks", "--colour"}},
		{2, "say what to do", []string{"run"}},
		{2, "an argument is empty", []string{"tasks", "show", ""}},
		{2, "missing.json", []string{"run", "--plan", "missing.json"}},
		{2, "broken.json is not JSON: line 3", []string{"run", "--plan", "broken.json"}},
		{2, "latin1.json is not UTF-8", []string{"run", "--plan", "latin1.json"}},
		{2, "confirmed cannot go with input", []string{"run", "--yes", "Pay"}},
		{2, "must be a URL", []string{"tasks", "--url", "localhost:9753"}},
		{2, "all, api or worker", []string{"serve", "--role", "boss"}},
		{3, "needs the role admin", []string{"users"}},
		{5, "not as Countersign would", []string{"tasks", "--url", gone.URL}},
	} {
		printed := alice.CLI(c.args...)
		assert.Equal(t, c.code, printed.Code, c.args)
		assert.Contains(t, printed.Err, c.says, c.args)
		assert.Empty(t, printed.Out, c.args)
	}

	s.Ledger.Add("post_entry", mcptest.Write, mcptest.Fails(errors.New("the period is closed")))
	failed := alice.CLI("run", "--plan", cliPlanFile(s, postStep), "--yes")
	assert.Equal(t, 1, failed.Code)
	assert.Contains(t, failed.Err, "the period is closed")
	resetLedger(s)
	assert.Zero(t, rig.Capture(t, cliPasted(alice, cliHint(t, failed.Err, "tasks retry"))).Code)
}

func cliJSON(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	var task core.Task
	run := []string{"run", "--plan", cliPlanFile(s, balanceStep), "--json", "--idempotency-key", "once"}
	require.NoError(t, json.Unmarshal([]byte(cliOK(alice, run...)), &task))
	assert.Equal(t, core.StatusSucceeded, task.Status)
	assert.Contains(t, cliOK(alice, run...), task.ID)
	assert.Contains(t, cliOK(alice, "tasks", "calls", task.ID, "--json"), `"balance": 1204.50`)
	assert.Equal(t, "[]\n", cliOK(alice, "approvals", "--json"))
	for _, command := range []string{"tasks", "tools", "tools sources", "skills", "users", "users me", "killswitch", "quota", "doctor"} {
		assert.True(t, json.Valid([]byte(cliOK(s.Admin(t), append(strings.Fields(command), "--json")...))), command)
	}
}

func cliParams(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	// As an editor on Windows saves them.
	s.Write("saved.json", "\ufeff{\"steps\": [\r\n"+`{"id": "post", "tool": "ledger.post_entry", "args": {"given": "{{ params }}"}}`+"]}\r\n")
	s.Write("lines.json", "\ufeff[1.10, 2]\r\n")
	cliOK(alice, "run", "--plan", "saved.json", "--yes", "amount=12345678901234567890.10", "account=0042", `id:="7"`, "memo=a=b", "lines=@lines.json")
	assert.Equal(t, []string{`{"given":{"account":"0042","amount":12345678901234567890.10,"id":"7","lines":[1.10,2],"memo":"a=b"}}`}, sentBy(s.Ledger, alice, "post_entry"))
	assert.Contains(t, alice.CLI("run", "--plan", "saved.json", "a=1", "a=2").Err, "a is given twice")
	assert.Contains(t, alice.CLI("run", "--plan", "saved.json", "amount").Err, "not KEY=VALUE")
}

func cliUsers(t *testing.T, s *rig.Service, _, _ rig.Person) {
	admin := s.Admin(t)
	zoe := rig.Person{T: t, Service: s, Key: strings.TrimSpace(cliOK(admin, "users", "add", "zoë@acme.example", "--role", "finance,approver", "--namespace", rig.Finance))}
	assert.Equal(t, "zoë@acme.example has the roles [finance,approver] in "+rig.Finance+".\n", cliOK(zoe, "users", "me"))
	assert.Contains(t, cliOK(admin, "users", "set", "zoë@acme.example", "--role", ""), "roles []")
	old := zoe
	zoe.Key = strings.TrimSpace(cliOK(admin, "users", "rotate", "zoë@acme.example"))
	assert.Equal(t, 3, old.CLI("tasks").Code)
	cliOK(zoe, "tasks")
	cliOK(admin, "users", "disable", "zoë@acme.example")
	assert.Equal(t, 3, zoe.CLI("tasks").Code)
}

func cliCompletion(t *testing.T, _ *rig.Service, alice, _ rig.Person) {
	task := alice.Run(balanceStep)
	assert.Contains(t, cliOK(alice, "__complete", "tasks", "show", ""), task.ID)
	assert.Contains(t, cliOK(alice, "__complete", "appr"), "approvals")
	assert.Contains(t, cliOK(alice, "completion", "bash"), "__start_countersign")
}

func cliEscapes(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	const steering = "\x1b[2J\x07\u009b2J\u202e\U000e0041\x7f\rseen"
	s.Ledger.Add("post_entry", mcptest.Write, mcptest.Fails(errors.New(steering)))
	s.Ledger.Add("list_invoices", mcptest.Read, mcptest.Returns(steering))
	s.Model.Script("Steer", modeltest.Calls(modeltest.Say(steering), modeltest.Call("ledger__list_invoices", `{}`),
		modeltest.Call("ledger__post_entry", asJSON(t, map[string]string{steering: steering}))), modeltest.Say(steering))
	term := alice.Terminal("run", "Steer "+steering).Expect("[yes/no]").Type("yes\n")
	require.Zero(t, term.Code())

	task := cliNewest(alice)
	request := rig.List[core.Request](alice, "/api/tasks/"+task.ID+"/requests")[0]
	shown := []string{strings.ReplaceAll(term.Screen(), "\r\n", "\n")}
	for _, args := range [][]string{{"tasks"}, {"tasks", "show", task.ID}, {"tasks", "calls", task.ID}, {"approvals", "show", request.ID}} {
		shown = append(shown, cliOK(alice, args...), cliOK(alice, append(args, "--json")...))
	}
	for _, text := range shown {
		assert.Contains(t, text, `\u001b`)
		assert.NotRegexp(t, `[\x00-\x09\x0b-\x1f\x7f-\x9f\p{Cf}]`, text)
	}
	var decoded core.Task
	require.NoError(t, json.Unmarshal([]byte(cliOK(alice, "tasks", "show", task.ID, "--json")), &decoded))
	assert.Equal(t, steering, decoded.Output, "--json loses nothing by it")
}
