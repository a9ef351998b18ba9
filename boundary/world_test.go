package boundary

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"countersign/internal/core"
)

const (
	finance     = "org/acme/dept/finance"
	ledgerToken = "ledger-token-0123456789"

	closedRead  = `"annotations": {"readOnlyHint": true, "openWorldHint": false}`
	openRead    = `"annotations": {"readOnlyHint": true}`
	plainWrite  = `"annotations": {"destructiveHint": false}`
	destructive = `"annotations": {"destructiveHint": true}`
)

// A world is an installation with one task, in which everything is in order until a test changes it.
type world struct {
	t         testing.TB
	settings  Settings
	self      Installation
	authority core.Authority
	facts     Facts

	request string
	calls   []core.Call
	results []core.Result
}

func newWorld(t testing.TB) *world {
	w := &world{t: t}
	w.settings.Sources = []core.SourcePolicy{
		{Name: "ledger", Namespace: finance, Roles: []string{"finance"}},
		{Name: "web", Namespace: core.Everywhere, Roles: []string{core.RoleEveryone}},
	}
	w.self = Installation{
		Hosts: []string{"books.internal", "192.0.2.7"}, Port: 9753, PublicURL: "https://sign.example", Paths: []string{"/srv/data", "/etc/agent.toml"},
		Local: []string{"ledger"}, Secrets: core.Secrets{}.With(ledgerToken),
	}
	w.facts = Facts{
		Task: core.Task{ID: "task", Requester: "alice", KeyID: "key", Namespace: finance, Rights: core.Rights{
			Roles: []string{"finance"}, Granted: []string{"ledger.*", "web.*"},
		}},
		Requester: person("alice", finance, "finance"),
		Now:       time.Date(2027, 1, 4, 10, 0, 0, 0, time.UTC),
	}
	w.offer("ledger.get_balance", closedRead, takes("account"))
	w.offer("ledger.post_entry", plainWrite)
	w.offer("ledger.pay_invoice", destructive, takes("amount", "invoice"))
	w.offer("web.fetch", openRead, takes("url", "params", "max_length"))
	w.offer("web.search", openRead, takes("query", "limit", "date"))
	return w
}

func person(id string, namespace core.Namespace, roles ...string) core.User {
	return core.User{ID: id, Roles: roles, Namespaces: []core.Namespace{namespace}}
}

func takes(names ...string) string {
	return `"inputSchema": {"type": "object", "properties": {"` + strings.Join(names, `": {}, "`) + `": {}}}`
}

func define(t testing.TB, fullName string, fields ...string) *core.Tool {
	source, name, _ := strings.Cut(fullName, ".")
	tool, err := core.ParseTool(source, []byte("{"+strings.Join(append(fields, fmt.Sprintf(`"name": %q`, name)), ",")+"}"))
	require.NoError(t, err)
	return &tool
}

// offer pins a tool whose definition has fields.
func (w *world) offer(fullName string, fields ...string) {
	tool := define(w.t, fullName, fields...)
	w.authority.Pins = append(w.authority.Pins, core.Pin{Source: tool.Source, Name: tool.Name, Accepted: tool, Offered: tool})
}

// balancePin is the pin of ledger.get_balance.
func (w *world) balancePin() *core.Pin { return &w.authority.Pins[0] }

func (w *world) gate() *Gate {
	policy, faults := Compile(w.settings, w.self)
	require.Empty(w.t, faults)
	return policy.Catalog(&w.authority).Gate(w.facts)
}

// propose adds a model's call to the task.
func (w *world) propose(name, args string) *core.Call {
	call := core.Call{TaskID: "task", N: len(w.calls) + 1, Round: 1, Tool: name, Args: []byte(cmp.Or(args, "{}")), Status: core.CallProposed}
	if tool := w.gate().Tool(name); tool != nil {
		call.Pin, call.Risk = tool.Pin, tool.Risk
	}
	call.Digest = call.ContentDigest()
	w.calls = append(w.calls, call)
	return &call
}

// read adds a finished call. All of them come before the first that is only proposed.
func (w *world) read(name, args, result string) {
	w.propose(name, args)
	w.results = append(w.results, core.Result{Structured: []byte(result)})
}

func (w *world) judge(call *core.Call) Verdict {
	gate := w.gate()
	require.NoError(w.t, gate.Examine([]*core.Call{call}, w))
	return gate.Check(call)
}

func (w *world) verdict(name, args string) *Verdict { return new(w.judge(w.propose(name, args))) }

func (w *world) Calls() ([]core.Call, error) { return w.calls, nil }

func (w *world) Origins() (*Origins, error) {
	origins := NewOrigins(w.request)
	for i, result := range w.results {
		origins.AddResult(w.calls[i], result)
	}
	return origins, nil
}

// needs writes a verdict as "deny", "allow", "confirm" or "confirm, 2 controller".
func needs(verdict *Verdict) string {
	if verdict.Outcome() != core.ActionApprove {
		return string(verdict.Outcome())
	}
	text := "confirm"
	for _, demand := range verdict.Approvals {
		text += fmt.Sprintf(", %d %s", demand.Quorum, demand.Role)
	}
	return text
}
