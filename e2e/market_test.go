package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/examples"
	"countersign/internal/core"
	"countersign/internal/skills"
	"countersign/internal/tasks"
	"countersign/internal/testkit/rig"
)

// The market's service has the example servers, and a recording source called books. No role holds any of them.
func TestMarket(t *testing.T) {
	t.Parallel()
	s := newLedger(t)
	config := fmt.Sprintf("port = 0\n[llm]\nbase_url = %q\nmodel = \"rig\"\n", s.Model.URL) + rig.Source("books", s.Ledger, "*", "owner") +
		"[boundary]\nallowed_skills = [\"books-*\", \"calculator\", \"echo\", \"invoice-status\", \"pay-*\"]\n"
	for name := range examples.Servers {
		require.NoError(t, os.Mkdir(filepath.Join(s.Dir, name), 0o700))
		config += fmt.Sprintf("[[mcp_source]]\nname = %q\ncommand = %q\nargs = [\"example\", %[1]q, \"--dir\", %[1]q]\n", name, rig.Binary(t))
	}
	s.Write("agent.toml", config)
	s.Start()
	runScenarios(t, s, map[string]scenario{
		"installing grants tools and instructions": marketInstall,
		"a version never changes":                  marketVersions,
		"retiring stops open tasks":                marketRetire,
		"skills stay in their namespace":           marketNamespaces,
		"what cannot be used is refused":           marketRefusals,
		"every example runs":                       marketExamples,
	})
}

func marketSkill(name, memo string) string {
	return fmt.Sprintf(`name: %s
description: Post the %s fee.
instructions: Book fees as %[2]s.
tools: [books.post_*]
params:
  amount: {type: number, default: 1.10}
plan:
  steps:
    - {id: post, tool: books.post_entry, args: {memo: %[2]s, amount: "{{ params.amount }}"}}
`, name, memo)
}

func marketPublish(by rig.Person, document string) core.Listing {
	return rig.Post[core.Listing](by, "/api/admin/skills", document)
}

// marketCLI runs a command that must succeed.
func marketCLI(by rig.Person, line string) string {
	by.T.Helper()
	printed := by.CLI(strings.Fields(line)...)
	require.Zero(by.T, printed.Code, "%s: %s", line, printed.Err)
	return printed.Out
}

func marketInstall(t *testing.T, s *rig.Service, _, _ rig.Person) {
	root, clerk := s.Admin(t), s.User(t, "clerk", rig.Finance, "clerk")
	offered := func(request string) (functions []string, system string) {
		clerk.Ask(request)
		asked := s.Model.Requests(request)[0]
		return asked.Functions, asked.System
	}
	s.Write("fee.yaml", marketSkill("books-custody", "custody"))
	assert.Contains(t, marketCLI(root, "skills publish fee.yaml"), "books-custody@1 is published")
	assert.Contains(t, marketCLI(root, "skills search custody fees"), "books-custody@1")
	assert.Empty(t, rig.List[core.Listing](root, "/api/skills?q=payroll"))
	clerk.Refused(http.StatusNotFound, "no skill", http.MethodGet, "/api/skills/books-custody", nil)
	clerk.Refused(http.StatusForbidden, "", http.MethodPost, "/api/admin/skills/books-custody/install", skills.Placement{Role: "clerk"})
	functions, _ := offered("Before the install")
	assert.Equal(t, memoryFunctions, functions, "the agent starts blank")

	marketCLI(root, "skills install books-custody --role clerk")
	functions, system := offered("After the install")
	assert.Contains(t, functions, "books__post_entry")
	assert.NotContains(t, functions, "books__pay_invoice")
	assert.Contains(t, system, "Book fees as custody.")
	marketCLI(clerk, "run --skill books-custody amount=90071992547409.93 --yes")
	assert.Equal(t, []string{`{"amount":90071992547409.93,"memo":"custody"}`}, sentBy(s.Ledger, clerk, "post_entry"))
	assert.Contains(t, clerk.CLI("run", "--skill", "books-custody", "amuont=1").Err, "amuont")

	waiting := clerk.Submit(tasks.Submission{Skill: "books-custody"})
	request := clerk.Request(waiting, core.KindConfirm)
	marketCLI(root, "skills uninstall books-custody --role clerk")
	clerk.Vote(request, tasks.Ballot{Decision: core.DecisionApprove})
	clerk.Await(waiting, core.StatusDenied)
	functions, system = offered("After the uninstall")
	assert.Empty(t, memoryLeftOut(functions))
	assert.NotContains(t, system, "custody")
	for _, action := range []string{"skill.published", "skill.installed", "skill.uninstalled"} {
		assert.Contains(t, asJSON(t, rig.List[core.AuditEvent](root, "/api/admin/audit?actor=admin&action="+action)), "books-custody")
	}
}

func marketVersions(t *testing.T, s *rig.Service, _, _ rig.Person) {
	root, teller := s.Admin(t), s.User(t, "teller", rig.Finance, "teller")
	old, changed := marketSkill("books-wire", "old"), marketSkill("books-wire", "new")
	marketPublish(root, old)
	marketCLI(root, "skills install books-wire --role teller")
	s.Write("exported.yaml", marketCLI(teller, "skills show books-wire"))
	assert.Contains(t, marketCLI(root, "skills publish exported.yaml"), "books-wire@1", "the export is the same document")
	assert.Equal(t, 1, marketPublish(root, strings.ReplaceAll(old, "\n", "\r\n")).Version)
	root.Refused(http.StatusConflict, "never changes", http.MethodPost, "/api/admin/skills", "version: 1\n"+changed)
	assert.Equal(t, 2, marketPublish(root, changed).Version)

	run := tasks.Submission{Skill: "books-wire", Confirmed: true}
	assert.Equal(t, "books-wire@1", teller.Submit(run).Skill, "publishing changes nobody's version")
	teller.Refused(http.StatusNotFound, "no skill", http.MethodPost, "/api/tasks", tasks.Submission{Skill: "books-wire@2"})
	marketCLI(root, "skills install books-wire@2 --role teller")
	teller.Await(teller.Submit(run), core.StatusSucceeded)
	assert.Equal(t, []string{`{"amount":1.10,"memo":"old"}`, `{"amount":1.10,"memo":"new"}`}, sentBy(s.Ledger, teller, "post_entry"))
}

func marketRetire(t *testing.T, s *rig.Service, _, _ rig.Person) {
	// The owner holds the tools anyway, and runs a version that is not the latest.
	root, owner := s.Admin(t), s.User(t, "owner", rig.Finance, "owner")
	marketPublish(root, marketSkill("books-faulty", "wrong"))
	marketCLI(root, "skills install books-faulty --role owner")
	marketPublish(root, marketSkill("books-faulty", "worse"))
	waiting := owner.Submit(tasks.Submission{Skill: "books-faulty"})
	marketCLI(root, "skills retire books-faulty")
	owner.Decide(waiting, core.KindConfirm, core.DecisionApprove)
	assert.Contains(t, owner.Await(waiting, core.StatusDenied).Error.Message, "books-faulty@1 is retired")
	owner.Refused(http.StatusNotFound, "no skill", http.MethodPost, "/api/tasks", tasks.Submission{Skill: "books-faulty"})
	root.Refused(http.StatusConflict, "retired", http.MethodPost, "/api/admin/skills/books-faulty/install", skills.Placement{Role: "other"})
	assert.Empty(t, sentBy(s.Ledger, owner, "post_entry"))

	marketCLI(root, "skills activate books-faulty@1")
	owner.Await(owner.Submit(tasks.Submission{Skill: "books-faulty", Confirmed: true}), core.StatusSucceeded)
}

func marketNamespaces(t *testing.T, s *rig.Service, _, _ rig.Person) {
	const install, project = "/api/admin/skills/books-local/install", rig.Finance + "/proj/close"
	local, foreign := s.User(t, "local", rig.Finance, core.RoleAdmin), s.User(t, "foreign", rightsSales, core.RoleAdmin)
	assert.EqualValues(t, rig.Finance, marketPublish(local, marketSkill("books-local", "local")).Namespace)
	foreign.Refused(http.StatusNotFound, "no skill", http.MethodGet, "/api/skills/books-local", nil)
	foreign.Refused(http.StatusNotFound, "no skill", http.MethodPost, install, skills.Placement{Role: "*"})
	foreign.Refused(http.StatusConflict, "another namespace", http.MethodPost, "/api/admin/skills", marketSkill("books-local", "taken"))
	local.Refused(http.StatusForbidden, "admin over", http.MethodPost, install, skills.Placement{Role: "*", Namespace: "org/acme"})
	s.Admin(t).Refused(http.StatusForbidden, "only in", http.MethodPost, install, skills.Placement{Role: "*", Namespace: rightsSales})

	local.Do(http.MethodPost, install, skills.Placement{Role: "closer", Namespace: project})
	for namespace, want := range map[core.Namespace]int{project: http.StatusOK, project + "/q4": http.StatusOK, rig.Finance: http.StatusNotFound, rightsSales: http.StatusNotFound} {
		status, _ := s.User(t, "closer", namespace, "closer").Try(http.MethodPost, "/api/tasks", tasks.Submission{Skill: "books-local"})
		assert.Equal(t, want, status, namespace)
	}
}

func marketRefusals(t *testing.T, s *rig.Service, _, _ rig.Person) {
	root := s.Admin(t)
	s.Write("broken.yaml", strings.Replace(marketSkill("books-broken", "x"), "params.amount", "params.amount +", 1))
	assert.Regexp(t, `broken\.yaml: .*line 9: plan: step "post"`, root.CLI("skills", "publish", "broken.yaml").Err)
	root.Refused(http.StatusNotFound, "no skill", http.MethodGet, "/api/skills/books-broken", nil)

	marketPublish(root, marketSkill("unlisted", "x"))
	root.Refused(http.StatusForbidden, "allowed_skills", http.MethodPost, "/api/admin/skills/unlisted/install", skills.Placement{Role: "*"})
	marketPublish(root, "name: books-stray\ndescription: Reads.\ntools: [bookz.get_*]")
	root.Refused(http.StatusConflict, "needs the source bookz", http.MethodPost, "/api/admin/skills/books-stray/install", skills.Placement{Role: "*"})

	for range 2 {
		assert.Equal(t, 1, marketPublish(root, "name: books-advice\ndescription: Advice.\ninstructions: Be brief.\ntools: []").Version)
	}
	marketCLI(root, "skills install books-advice --role adviser")
	s.User(t, "adviser", rig.Finance, "adviser").Refused(http.StatusUnprocessableEntity, "has no plan", http.MethodPost, "/api/tasks", tasks.Submission{Skill: "books-advice"})
}

func marketExamples(t *testing.T, s *rig.Service, _, bob rig.Person) {
	runs := map[string]struct{ params, want string }{
		"calculator":     {`{"expression": "round(1204.55 * 1.19, 2)"}`, "1433.41"},
		"echo":           {`{"text": "hello"}`, "hello"},
		"invoice-status": {`{"invoice": "INV-1004"}`, "Brandt"},
		"pay-list":       {`{"rows": [{"invoice_id": "INV-1005", "amount": 2975.10, "currency": "USD"}]}`, "1 succeeded"},
		"pay-vendor":     {`{"vendor": "V-100"}`, "2 succeeded"},
	}
	require.ElementsMatch(t, slices.Collect(maps.Keys(examples.Skills())), append(slices.Collect(maps.Keys(runs)), "payment-run", "rolling-restart", "offboard"), "the last three have tests of their own")
	novice := s.User(t, "novice", rig.Finance, "novice")
	for name, run := range runs {
		marketCLI(s.Admin(t), "skills publish --example "+name)
		marketCLI(s.Admin(t), "skills install "+name+" --role novice")
		task := novice.Submit(tasks.Submission{Skill: name, Params: []byte(run.params), Confirmed: true})
		if strings.HasPrefix(name, "pay-") {
			bob.Decide(task, core.KindApprove, core.DecisionApprove)
		}
		assert.Contains(t, novice.Await(task, core.StatusSucceeded).Output, run.want)
	}
}
