package boundary

import (
	"slices"
	"time"

	"countersign/internal/core"
	"countersign/internal/plan/expr"
)

// Facts are the state of a task and its requester at one moment.
type Facts struct {
	Task core.Task
	// Requester is the user as they are now.
	Requester  core.User
	KeyRevoked bool
	Now        time.Time
}

// Gate judges the calls of one task at one moment. It is not safe for concurrent use.
type Gate struct {
	*Catalog
	facts   Facts
	roles   []string
	granted []string
	secrets core.Secrets
	// variables are what rules see, and overCalls the rules already bound to the task's calls.
	variables map[string]any
	overCalls map[*rule]*expr.Bound
}

// Gate opens a gate on facts.
func (c *Catalog) Gate(facts Facts) *Gate {
	gate := &Gate{Catalog: c, facts: facts, secrets: c.self.Secrets.With(facts.Task.Progress.Secrets...)}
	gate.roles = core.Overlap(facts.Task.Rights.Roles, facts.Requester.Roles)
	gate.granted = c.Granted(gate.roles, facts.Task.Namespace)
	return gate
}

// GateFor opens the gate that a new task of caller's would meet.
func (c *Catalog) GateFor(caller core.Principal, namespace core.Namespace, now time.Time) *Gate {
	rights := core.Rights{Roles: caller.Roles, Granted: c.Granted(caller.Roles, namespace), KeyTools: caller.Scope.Tools}
	task := core.Task{Requester: caller.ID, KeyID: caller.KeyID, Namespace: namespace, Rights: rights}
	return c.Gate(Facts{Task: task, Requester: caller.User, Now: now})
}

// Task is the task that the gate judges for.
func (g *Gate) Task() core.Task { return g.facts.Task }

// User is the `user` of rules and plans.
func (g *Gate) User() map[string]any {
	return map[string]any{"id": g.facts.Task.Requester, "roles": g.roles, "namespace": string(g.facts.Task.Namespace)}
}

// A check is one red line, or the policy around them.
type check func(g *Gate, tool *Tool, call judged, verdict *Verdict)

// judged is a call with its arguments decoded.
type judged struct {
	*core.Call
	args map[string]any
}

var redLines = map[Line]check{
	LineDecay:        checkDecay,
	LineIsolation:    checkIsolation,
	LineGovernance:   checkGovernance,
	LineExfiltration: checkExfiltration,
	LineKillSwitch:   checkKillSwitch,
	LineIdentity:     checkIdentity,
	LineSupplyChain:  checkSupplyChain,
}

// order puts first the reasons that explain the others.
var order = []Line{LineIdentity, LineDecay, LineSupplyChain, LineIsolation, LineGovernance, LineExfiltration, LineKillSwitch}

// Check judges a call that Examine has seen. It is run when the call is proposed, and again when it is sent.
func (g *Gate) Check(call *core.Call) Verdict {
	var verdict Verdict
	tool := g.Tool(call.Tool)
	subject := judged{call, call.Arguments()}
	switch {
	case tool == nil:
		verdict.deny(LineSupplyChain, "no configured source offers %s", call.Tool)
		return verdict
	case subject.args == nil || call.Digest != call.ContentDigest():
		verdict.deny(LineGovernance, "the stored call does not match its digest")
		return verdict
	}
	for _, line := range order {
		redLines[line](g, tool, subject, &verdict)
	}
	if name := tool.lookalike(subject.args); name != "" {
		verdict.deny(LineRule, "an argument differs from %.64q only in letter case, so rules and the tool could read different values", name)
	}
	if !verdict.Denied() {
		applyRules(g, tool, subject, &verdict)
	}
	if call.Findings.Repeats != "" {
		verdict.needConfirmation(LineRepeat, "it repeats an earlier call of this task")
	}
	if call.Ties.Held != "" {
		verdict.needConfirmation(LineRecheck, "a recheck just before sending did not find what the plan expects")
	}
	if call.Ties.Revised != "" {
		verdict.needConfirmation(LineRevision, call.Ties.Revised)
	}
	return verdict
}

// Usable returns the tools that the task may be offered.
func (g *Gate) Usable() []*Tool {
	var usable []*Tool
	for _, tool := range g.Tools {
		if g.Offers(tool) {
			usable = append(usable, tool)
		}
	}
	return usable
}

// Offers reports whether some call of a tool could pass.
func (g *Gate) Offers(tool *Tool) bool {
	verdict := g.CheckTool(tool)
	return !verdict.Denied() && !slices.ContainsFunc(tool.rules, (*rule).forbids)
}

// CheckTool denies a tool of which no call could pass, whatever its arguments.
func (g *Gate) CheckTool(tool *Tool) Verdict {
	var verdict Verdict
	for _, line := range []Line{LineDecay, LineSupplyChain, LineIsolation, LineGovernance} {
		redLines[line](g, tool, judged{Call: &core.Call{Pin: tool.Pin}}, &verdict)
	}
	return verdict
}
