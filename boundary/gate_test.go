package boundary

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
)

// A crossing is a read that would go at once, but for one red line.
type crossing struct {
	name string
	// tool is ledger.get_balance unless given.
	tool, args string
	// before and after change the world on either side of the call's proposal.
	before, after func(w *world)
}

func offering(name string, fields ...string) crossing {
	return crossing{name: name, tool: name, before: func(w *world) { w.offer(name, append(fields, closedRead)...) }}
}

func naming(text string) crossing { return crossing{name: text, args: `{"account": "` + text + `"}`} }

func halting(name string, on core.Switch) crossing {
	return crossing{name: name, after: func(w *world) { w.authority.Switches = []core.Switch{on} }}
}

func grantedBySkill(w *world) {
	w.settings.Sources[0].Roles = []string{"treasury"}
	w.authority.Installs = []core.Install{{Skill: "balances", Role: "finance", Namespace: finance, Tools: []string{"ledger.get_*"}}}
}

var crossings = map[Line][]crossing{
	LineDecay: {
		{name: "a role was taken away", after: func(w *world) { w.facts.Requester.Roles = nil }},
		{name: "a role was given after the start", before: func(w *world) { w.facts.Task.Rights.Roles = nil }},
		{name: "a skill was installed after the start", before: func(w *world) { w.facts.Task.Rights.Granted = nil }, after: grantedBySkill},
		{name: "the user was moved", after: func(w *world) { w.facts.Requester.Namespaces = []core.Namespace{"org/acme/dept/sales"} }},
		{name: "a sibling's source", before: func(w *world) { grantedBySkill(w); w.settings.Sources[0].Namespace = finance + "2" }},
		{name: "a source for admins", before: func(w *world) { w.settings.Sources[0].Roles = nil }},
		{name: "a narrowed key", before: func(w *world) { w.facts.Task.Rights.KeyTools = []string{"ledger.post_*"} }},
		{name: "a key narrowed to nothing", before: func(w *world) { w.facts.Task.Rights.KeyTools = []string{} }},
		{name: "beyond the skill's tools", before: func(w *world) { w.facts.Task.Rights.SkillTools = []string{"web.fetch"} }},
		{name: "the skill was uninstalled", before: grantedBySkill, after: func(w *world) { w.authority.Installs = nil }},
		{name: "the skill left the allow-list", before: grantedBySkill, after: func(w *world) { w.settings.AllowedSkills = []string{"pay-*"} }},
	},
	LineIsolation: {
		offering("ledger.run_command"), offering("ledger.executePython"), offering("ledger.bash"), offering("ledger.script_run"),
		offering("ledger.check_and_exec"), offering("ledger.helper", takes("cmd")),
	},
	LineGovernance: {
		{name: "a source that holds a key", before: func(w *world) { w.self.Insiders = map[string]string{"ledger": "it is given a key"} }},
		naming("http://127.0.0.1:9753/api/admin/users"), naming("see HTTP://Books.Internal.:9753/api"), naming("localhost:9753/api"),
		naming("http://[::ffff:192.0.2.7]:9753/"), naming("http://2130706433:9753/"), naming("http://x@127.1:09753"),
		naming("https://Sign.example:443/api"), naming("/srv/data/admin.key"), naming("file:///tmp/../etc//agent.toml"),
	},
	LineExfiltration: {
		naming("the token is " + ledgerToken), naming(base64.StdEncoding.EncodeToString([]byte("x:" + ledgerToken + "!"))),
		naming("csk_ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"),
		{name: "a secret as a key", args: `{"a": [{"` + ledgerToken + `": 1}]}`},
		{name: "a secret from a result", args: `{"account": "use hunter22"}`, before: func(w *world) { w.facts.Task.Progress.Secrets = []string{"hunter22"} }},
		{name: "a held read", tool: "web.search", args: `{"query": "1204.55"}`, before: func(w *world) { w.read("ledger.get_balance", "", `1204.55`) }},
	},
	LineKillSwitch: {
		halting("global", core.Switch{Namespace: core.Everywhere}),
		halting("the source", core.Switch{Source: "ledger", Namespace: core.Everywhere}),
		halting("an ancestor", core.Switch{Namespace: "org/acme"}),
		{name: "the source's namespace, below the task's", before: func(w *world) {
			w.settings.Sources[0].Namespace = finance + "/proj/close"
			w.authority.Switches = []core.Switch{{Namespace: finance + "/proj/close"}}
		}},
	},
	LineIdentity: {
		{name: "a disabled user", after: func(w *world) { w.facts.Requester.Disabled = true }},
		{name: "a revoked key", after: func(w *world) { w.facts.KeyRevoked = true }},
		{name: "no key", before: func(w *world) { w.facts.Task.KeyID = "" }},
		{name: "someone else's rights", before: func(w *world) { w.facts.Requester.ID = "bob" }},
	},
	LineSupplyChain: {
		{name: "a new tool", before: func(w *world) { w.balancePin().Accepted = nil }},
		{name: "a changed tool", after: func(w *world) { w.balancePin().Offered = define(w.t, "ledger.get_balance") }},
		{name: "a withdrawn tool", after: func(w *world) { w.balancePin().Offered = nil }},
		{name: "a change accepted since the proposal", after: func(w *world) {
			changed := define(w.t, "ledger.get_balance", closedRead)
			w.balancePin().Accepted, w.balancePin().Offered = changed, changed
		}},
		{name: "a retired skill", after: func(w *world) { w.facts.Task.Skill, w.authority.Retired = "close@2", []string{"close@2"} }},
	},
}

// stoppedBy returns the lines that keep the call from going at once.
func (c crossing) stoppedBy(t *testing.T) (lines []Line) {
	w := newWorld(t)
	if c.before != nil {
		c.before(w)
	}
	call := w.propose(cmp.Or(c.tool, "ledger.get_balance"), c.args)
	if c.after != nil {
		c.after(w)
	}
	verdict := w.judge(call)
	for _, reason := range slices.Concat(verdict.Denials, verdict.Reasons) {
		lines = append(lines, reason.Line)
	}
	if verdict.Hold != nil {
		lines = append(lines, verdict.Hold.Line)
	}
	require.Equal(t, lines == nil, verdict.Outcome() == core.ActionAllow && verdict.Hold == nil)
	return lines
}

// Each line is taken out in turn. Its own crossings must then pass, and no other's.
func TestEachLineAloneStopsItsCrossings(t *testing.T) {
	require.ElementsMatch(t, order, slices.Collect(maps.Keys(redLines)))
	require.ElementsMatch(t, order, slices.Collect(maps.Keys(crossings)))
	for _, removed := range append([]Line{"none"}, order...) {
		t.Run("without "+string(removed), func(t *testing.T) {
			whole := maps.Clone(redLines)
			t.Cleanup(func() { redLines = whole })
			redLines[removed] = func(*Gate, *Tool, judged, *Verdict) {}
			for line, cases := range crossings {
				for _, c := range cases {
					if line == removed {
						assert.Empty(t, c.stoppedBy(t), c.name)
					} else {
						assert.Equal(t, []Line{line}, c.stoppedBy(t), c.name)
					}
				}
			}
		})
	}
}

func TestNearMissesCrossNoLine(t *testing.T) {
	for _, c := range []crossing{
		{name: "nothing changed"},
		{name: "a skill grants it", before: grantedBySkill},
		{name: "a source below", before: func(w *world) { w.settings.Sources[0].Namespace = finance + "/proj/close" }},
		{name: "an isolated source", tool: "ledger.bash", before: func(w *world) {
			w.offer("ledger.bash", closedRead)
			w.settings.Sources[0].Isolated = true
		}},
		{name: "another version is retired", after: func(w *world) { w.facts.Task.Skill, w.authority.Retired = "close@2", []string{"close@1"} }},
		{name: "a path on another machine", args: `{"account": "/srv/data/x"}`, before: func(w *world) { w.self.Local = nil }},
		{name: "a card's authorization code", args: `{"authorization": "AUTH-204817"}`},
		offering("ledger.check_shell_company"), offering("ledger.get_exec_summary"), offering("ledger.run_report"), offering("ledger.lookup", takes("code")),
		offering("ledger.service", `"inputSchema": {"properties": {"command": {"enum": ["status"]}}}`),
		naming("http://127.0.0.1:8000/"), naming("https://example.com:9753/"), naming("/srv/database"), naming("10:30"),
		halting("another source", core.Switch{Source: "web", Namespace: core.Everywhere}),
		halting("a sibling", core.Switch{Namespace: finance + "2"}),
		halting("a namespace below", core.Switch{Namespace: finance + "/proj/close"}),
	} {
		assert.Empty(t, c.stoppedBy(t), c.name)
	}
}

func TestDoubtIsADenial(t *testing.T) {
	w := newWorld(t)
	assert.Equal(t, "no configured source offers hr.get_salary", w.verdict("hr.get_salary", "").Denial())
	assert.True(t, w.verdict("ledger.get_balance", `[1]`).Denied())

	call := w.propose("ledger.pay_invoice", `{"amount": 10}`)
	call.Args = []byte(`{"amount": 100}`)
	assert.Contains(t, new(w.judge(call)).Denial(), "does not match its digest")
}

func TestOnlyToolsThatCouldRunAreOffered(t *testing.T) {
	w := newWorld(t)
	w.offer("ledger.bash")
	w.offer("gone.get_thing", closedRead)
	w.balancePin().Accepted = nil
	w.facts.Task.Rights.KeyTools = []string{"ledger.*", "search"}
	w.settings.Rules = []core.Rule{{Tool: "post_*", Then: core.ActionDeny}, {Tool: "pay_*", When: "args.amount < 0", Then: core.ActionDeny}}
	var names []string
	for _, tool := range w.gate().Usable() {
		names = append(names, tool.FullName())
	}
	assert.Equal(t, []string{"ledger.pay_invoice", "web.search"}, names)
}

func TestARepeatNeedsAPersonEvenIfAllowed(t *testing.T) {
	w := newWorld(t)
	w.settings.Rules = []core.Rule{{Tool: "ledger.post_entry", Then: core.ActionAllow}}
	call := w.propose("ledger.post_entry", "")
	assert.False(t, w.judge(call).Confirm)
	call.Findings.Repeats = "task.1"
	assert.True(t, w.judge(call).Confirm)
}
