package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/admin"
	"countersign/internal/auth"
	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/rig"
)

const (
	rightsProject = rig.Finance + "/proj/close"
	rightsSales   = "org/acme/dept/sales"
	rightsRules   = `
[[boundary.rules]]
tool = "ledger.pay_*"
when = "args.amount > 10000"
then = "approve"
approvers = "controller"
quorum = 2

[[boundary.rules]]
tool = "ledger.pay_invoices"
then = "deny"
`
	rightsSmallPayment = `{"id": "pay", "tool": "ledger.pay_invoice", "args": {"amount": 5}}`
)

// A company has a source at each level, each with a tool of the same name, and one with hundreds of tools.
type company struct {
	*rig.Service
	wiki, closing, crm, erp *mcptest.Server
}

func newCompany(t *testing.T) company {
	c := company{newLedger(t), mcptest.New(t), mcptest.New(t), mcptest.New(t), mcptest.New(t)}
	for name, server := range map[string]*mcptest.Server{"wiki": c.wiki, "closing": c.closing, "crm": c.crm} {
		server.Put(mcptest.Tool{Name: "lookup", Hints: mcptest.Read, Schema: `{"type": "object", "properties": {"` + name + `_id": {}}}`, Handler: mcptest.Returns(name)})
	}
	for i := range 400 {
		c.erp.Add(fmt.Sprint("get_report_", i), mcptest.Read, nil)
	}
	c.erp.Put(mcptest.Tool{Name: "trial_balance", Description: "Debits and credits by account.", Hints: mcptest.Read})
	c.erp.Put(mcptest.Tool{Name: "wip_ageing", Description: "Unbilled work, by its age.", Hints: mcptest.Read})
	c.erp.Put(mcptest.Tool{Name: "broken", Schema: `{"type": "object", "properties": {"day": {"type": "date"}}}`})
	c.Serve(rig.Source("wiki", c.wiki, "*", "*") + rig.Source("closing", c.closing, rightsProject, "finance") +
		rig.Source("crm", c.crm, rightsSales, "finance") + rig.Source("erp", c.erp, "*", "analyst") + rightsRules)
	return c
}

func TestCompany(t *testing.T) {
	t.Parallel()
	c := newCompany(t)
	for name, run := range map[string]func(*testing.T, company){
		"sources are seen along the namespace's line": rightsByLevel,
		"one name in two sources":                     rightsSameName,
		"a key may hold less than its user":           rightsOfNarrowedKeys,
		"rights lost while waiting stop the call":     rightsLost,
		"an approver who loses the role":              rightsOfVoters,
		"hundreds of tools":                           rightsToManyTools,
		"tools explain":                               rightsExplained,
		"mistakes in sources and rules are reported":  rightsMistakes,
		"pins":                   controlPins,
		"kill switches by scope": controlSwitchScopes,
		"no claim after the switch, nor after a crash": controlSwitchUnderLoad,
		"degrading and recovery":                       controlDegrading,
		"quotas":                                       controlQuotas,
		"a busy namespace starves no other":            controlFlood,
	} {
		t.Run(name, func(t *testing.T) {
			resetLedger(c.Service)
			run(t, c)
		})
	}
}

func rightsListed(person rig.Person, query string) (sources string) {
	for _, tool := range rig.List[admin.UsableTool](person, "/api/tools?"+query) {
		if source := core.SourceOf(tool.Name) + " "; !strings.HasSuffix(sources, source) {
			sources += source
		}
	}
	return strings.TrimSpace(sources)
}

func rightsLookup(source string) string { return `{"id": "look", "tool": "` + source + `.lookup"}` }

func rightsByLevel(t *testing.T, c company) {
	for namespace, want := range map[core.Namespace]string{
		"org/acme": "closing crm ledger wiki", rig.Finance: "closing ledger wiki", rightsProject: "closing ledger wiki",
		rig.Finance + "/proj/audit": "ledger wiki", rightsSales: "crm wiki", rig.Finance + "2": "wiki",
	} {
		user := c.User(t, "user", namespace, "finance")
		assert.Equal(t, want, rightsListed(user, ""), namespace)
		request := "Look everywhere from " + user.ID + "."
		user.Await(user.Ask(request, officeTurns(`closing__lookup {} + crm__lookup {} + wiki__lookup {}`)...), core.StatusSucceeded)
		for source, server := range map[string]*mcptest.Server{"closing": c.closing, "crm": c.crm, "wiki": c.wiki} {
			held := strings.Contains(want, source)
			assert.Equal(t, held, len(sentBy(server, user, "lookup")) == 1, "%s in %s", source, namespace)
			assert.Equal(t, held, strings.Contains(string(c.Model.Requests(request)[0].Body), source+"__lookup"))
		}
	}
	assert.Equal(t, "wiki", rightsListed(c.User(t, "intern", "org/acme"), ""))

	// A task in one department does not see the other, though its user does.
	chief := c.User(t, "chief", "org/acme", "finance")
	assert.Equal(t, "crm wiki", rightsListed(chief, "namespace="+rightsSales))
	chief.Refused(http.StatusUnprocessableEntity, "no tool", http.MethodPost, "/api/tasks", tasks.Submission{Plan: rig.Plan(balanceStep), Namespace: rightsSales})
	c.User(t, "clerk", rightsProject, "finance").Refused(http.StatusForbidden, "", http.MethodPost, "/api/tasks", tasks.Submission{Plan: rig.Plan(balanceStep), Namespace: rig.Finance})
}

func rightsSameName(t *testing.T, c company) {
	alice, _ := c.Pair(t)
	alice.Await(alice.Ask("Look in both", officeTurns(`wiki__lookup {"wiki_id": 1} + closing__lookup {"closing_id": 2}`)...), core.StatusSucceeded)
	asked := c.Model.Requests("Look in both")
	assert.Regexp(t, `closing__lookup[^}]*closing_id.*wiki__lookup[^}]*wiki_id`, string(asked[0].Body))
	assert.Equal(t, []string{"wiki", "closing"}, asked[1].Results())
	assert.Equal(t, []string{`{"wiki_id":1}`}, sentBy(c.wiki, alice, "lookup"))
}

func rightsOfNarrowedKeys(t *testing.T, c company) {
	chief := c.User(t, "chief", "org/acme", "finance")
	keys := 0
	narrowed := func(scope core.Scope) rig.Person {
		keys++
		person := chief
		person.Key = rig.Post[auth.Issued](c.Admin(t), "/api/admin/users/"+chief.ID+"/keys", auth.NewKey{Name: fmt.Sprint("k", keys), Scope: scope}).Secret
		return person
	}
	assert.Equal(t, "crm wiki", rightsListed(narrowed(core.Scope{Namespaces: []core.Namespace{rightsSales}}), ""))
	assert.Equal(t, "wiki", rightsListed(narrowed(core.Scope{Roles: []string{}}), ""))
	assert.Equal(t, "wiki", rightsListed(narrowed(core.Scope{Roles: []string{"analyst"}}), ""), "a key adds no role")

	reader := narrowed(core.Scope{Tools: []string{"ledger.get_*"}})
	reader.Await(reader.Run(balanceStep), core.StatusSucceeded)
	reader.Refused(http.StatusUnprocessableEntity, "no tool", http.MethodPost, "/api/tasks", tasks.Submission{Plan: rig.Plan(postStep)})
	reader.Await(reader.Ask("Post with a reader's key", modeltest.Call("ledger__post_entry", "{}")), core.StatusSucceeded)
	assert.Empty(t, sentBy(c.Ledger, chief, "post_entry"))
}

func rightsLost(t *testing.T, c company) {
	root := c.Admin(t)
	for _, loss := range []struct {
		method, path string
		body         any
		why          string
	}{
		{http.MethodPatch, "", `{"roles": []}`, "no role of theirs"},
		{http.MethodPatch, "", `{"namespaces": ["` + rightsSales + `"]}`, "namespace"},
		{http.MethodPatch, "", `{"disabled": true}`, "is disabled"},
		{http.MethodDelete, "/keys/default", nil, "is revoked"},
	} {
		alice, bob := c.Pair(t)
		task := alice.Run(rightsSmallPayment)
		request := bob.Request(task, core.KindApprove)
		root.Do(loss.method, "/api/admin/users/"+alice.ID+loss.path, loss.body)
		bob.Try(http.MethodPost, rig.DecisionPath(request), tasks.Ballot{Decision: core.DecisionApprove, Digest: request.Digest})
		assert.Contains(t, root.Await(task, core.StatusDenied).Error.Message, loss.why)
		assert.Empty(t, sentBy(c.Ledger, alice, "pay_invoice"))
	}

	// Between the calls of a run, too.
	alice, _ := c.Pair(t)
	reached, release := controlHold(c.Ledger, "post_entry", mcptest.Write)
	task := alice.Start(tasks.Submission{Confirmed: true, Plan: rig.Plan(controlEntries(3, 1))})
	rig.Receive(t, "the first entry", reached)
	root.Do(http.MethodPatch, "/api/admin/users/"+alice.ID, `{"roles": []}`)
	release()
	alice.Await(task, core.StatusDenied)
	assert.Len(t, sentBy(c.Ledger, alice, "post_entry"), 1)
}

func rightsOfVoters(t *testing.T, c company) {
	alice, bob := c.Pair(t)
	carol := c.User(t, "carol", rig.Finance, core.RoleApprover)
	task := alice.Run(rightsSmallPayment)
	lift := controlSwitch(c.Admin(t), admin.Flip{Source: "ledger"})
	bob.Decide(task, core.KindApprove, core.DecisionApprove)
	alice.Await(task, core.StatusPaused)
	c.Admin(t).Do(http.MethodPatch, "/api/admin/users/"+bob.ID, `{"roles": []}`)
	lift()
	request := carol.Request(task, core.KindApprove)
	assert.Empty(t, sentBy(c.Ledger, alice, "pay_invoice"))
	carol.Vote(request, tasks.Ballot{Decision: core.DecisionApprove})
	alice.Await(task, core.StatusSucceeded)
}

func rightsToManyTools(t *testing.T, c company) {
	const request = "Show the debits and credits, then how old our backlog is"
	analyst := c.User(t, "analyst", rightsSales, "analyst")
	assert.Len(t, rig.List[admin.UsableTool](analyst, "/api/tools"), 403)
	task := analyst.Ask(request, officeTurns(`erp__trial_balance {} + find_tools {"query": "unbilled work or ledger invoices"}
		erp__wip_ageing {}`)...)
	assert.Equal(t, map[core.CallStatus]int{core.CallSucceeded: 2}, task.Calls)
	asked := c.Model.Requests(request)
	require.Len(t, asked, 3)
	assert.LessOrEqual(t, len(asked[0].Functions), 128)
	assert.Subset(t, asked[0].Functions, []string{"erp__trial_balance", "find_tools"})
	assert.NotContains(t, asked[0].Functions, "erp__wip_ageing")
	assert.Contains(t, asked[1].Functions, "erp__wip_ageing")
	assert.NotContains(t, asked[1].Last().Text, "ledger__", "a search finds only what the task holds")
}

func rightsExplained(t *testing.T, c company) {
	alice, _ := c.Pair(t)
	explain := func(person rig.Person, args ...string) string {
		printed := person.CLI(append([]string{"tools", "explain"}, args...)...)
		return printed.Out + printed.Err
	}
	assert.Contains(t, explain(alice, "ledger.get_balance", "account=100"), "would be sent at once")
	assert.Contains(t, explain(alice, "ledger.pay_invoice", "amount=10000.01"), "countersign users add NAME --role controller")
	first := c.User(t, "controller", rig.Finance, "controller")
	c.User(t, "controller", "org/acme", "controller")
	text := explain(c.Admin(t), "ledger.pay_invoice", "amount=10000.01", "--user", alice.ID)
	for _, want := range []string{"and then approval", "2 with the role controller", first.ID, "rule 1 (ledger.pay_* when args.amount > 10000)"} {
		assert.Contains(t, text, want)
	}
	assert.Contains(t, explain(c.Admin(t), "crm.lookup", "--user", alice.ID), "its source belongs to another namespace")
	alice.Refused(http.StatusNotFound, "no tool", http.MethodPost, "/api/tools/crm.lookup/explain", admin.Question{})
	alice.Refused(http.StatusForbidden, "only an admin", http.MethodPost, "/api/tools/wiki.lookup/explain", admin.Question{User: first.ID})
	alice.Refused(http.StatusUnprocessableEntity, "JSON object", http.MethodPost, "/api/tools/wiki.lookup/explain", `{"args": [1]}`)
	assert.Empty(t, sentBy(c.Ledger, alice, "get_balance"))
}

func rightsMistakes(t *testing.T, c company) {
	assert.Regexp(t, `erp\b.*the input schema of broken.*day`, c.Admin(t).CLI("tools", "sources").Out)
	assert.Regexp(t, `matches none of its source's tools.*ledger\.pay_invoices`, c.Log())

	c.Write("bad.toml", rig.Source("ledger", c.Ledger, "*", "*")+strings.NewReplacer("> 10000", ">", "ledger.pay_invoices", "ledgr.*").Replace(rightsRules))
	output, err := c.Command("serve", "--config", "bad.toml", "--data", "unused").CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(output), "bad.toml:11: boundary.rules[0].when")
	assert.Contains(t, string(output), `bad.toml:17: boundary.rules[1].tool: no source is named "ledgr"`)
}
