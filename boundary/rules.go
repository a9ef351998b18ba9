package boundary

import (
	"cmp"
	"fmt"
	"slices"

	"countersign/internal/core"
	"countersign/internal/plan/expr"
)

var ruleEnv = expr.NewEnv("args", "user", "now", "calls")

type rule struct {
	core.Rule
	index     int
	label     string
	exact     bool
	when      *expr.Expr
	overCalls bool
}

func (c *compiler) rule(index int, setting core.Rule) *rule {
	compiled := &rule{
		Rule: setting, index: index, exact: aimOf(setting.Tool) == aimExact,
		when:  c.expression(ruleEnv, fmt.Sprintf("boundary.rules[%d].when", index), setting.When),
		label: fmt.Sprintf("rule %d (%s)", index+1, setting.Tool),
	}
	if compiled.when != nil {
		compiled.overCalls = compiled.when.Uses("calls")
		compiled.label = fmt.Sprintf("rule %d (%s when %s)", index+1, setting.Tool, setting.When)
	}
	return compiled
}

// applyRules meets every matching rule, and the tool's default unless a rule that names it replaces that.
func applyRules(g *Gate, tool *Tool, call judged, verdict *Verdict) {
	if call.Findings.RuleError != "" {
		verdict.deny(LineRule, "%s", call.Findings.RuleError)
		return
	}
	// A source below the task's namespace may be approved for by that source's own people.
	namespace := g.facts.Task.Namespace.Deeper(tool.Home.Namespace)
	replaced := false
	for _, rule := range tool.rules {
		met, err := g.meets(rule, call)
		if err != nil {
			verdict.deny(LineRule, "%s", rule.failure(err))
		}
		if !met {
			continue
		}
		replaced = replaced || rule.exact
		switch rule.Then {
		case core.ActionAllow:
			if rule.exact {
				verdict.Reasons = append(verdict.Reasons, Reason{LineRule, rule.label + " allows it"})
			}
		case core.ActionConfirm:
			verdict.needConfirmation(LineRule, rule.label+" asks for confirmation")
		case core.ActionApprove:
			verdict.needConfirmation(LineRule, rule.label+" asks for approval")
			verdict.Approvals = Merge(verdict.Approvals, Demand{cmp.Or(rule.Approvers, core.RoleApprover), namespace, max(rule.Quorum, 1)})
		default:
			verdict.deny(LineRule, "%s denies it", rule.label)
		}
		verdict.Expires, verdict.Remind = Sooner(verdict.Expires, rule.Expires.Duration), Sooner(verdict.Remind, rule.RemindEvery.Duration)
		if rule.EscalateTo != "" {
			verdict.Escalations = append(verdict.Escalations, Escalation{cmp.Or(rule.Approvers, core.RoleApprover), rule.EscalateTo, rule.EscalateAfter.Duration})
		}
	}
	if !replaced {
		applyDefault(tool, namespace, verdict)
	}
}

func applyDefault(tool *Tool, namespace core.Namespace, verdict *Verdict) {
	if tool.Risk == core.RiskRead || tool.keepsOwnNote() {
		return
	}
	line := LineRisk
	if tool.Risk == core.RiskOutbound {
		line = LineExfiltration
	}
	verdict.needConfirmation(line, "the risk of "+tool.FullName()+" is "+string(tool.Risk)+": "+tool.RiskBasis)
	if tool.Risk != core.RiskWrite {
		verdict.Approvals = Merge(verdict.Approvals, Demand{core.RoleApprover, namespace, 1})
	}
}

func (g *Gate) meets(rule *rule, call judged) (bool, error) {
	switch {
	case rule.when == nil:
		return true, nil
	case rule.overCalls:
		return slices.Contains(call.Findings.RulesMet, rule.index), nil
	}
	if g.variables == nil {
		g.variables = map[string]any{"user": g.User(), "now": g.facts.Now}
	}
	g.variables["args"] = call.args
	return rule.when.Bool(g.variables)
}

func (r *rule) failure(err error) string {
	return fmt.Sprintf("%s could not be evaluated: %v", r.label, err)
}

// examineRules evaluates the rules over `calls`. Doing so at each send would make a long run quadratic.
func (g *Gate) examineRules(tool *Tool, call *core.Call, history History) error {
	for _, rule := range tool.rules {
		if !rule.overCalls {
			continue
		}
		bound, err := g.bind(rule, history)
		if err != nil {
			return err
		}
		met, err := bound.Bool(map[string]any{"args": call.Arguments()})
		if err != nil {
			call.Findings.RuleError = rule.failure(err)
		} else if met {
			call.Findings.RulesMet = append(call.Findings.RulesMet, rule.index)
		}
	}
	return nil
}

func (g *Gate) bind(to *rule, history History) (*expr.Bound, error) {
	if bound := g.overCalls[to]; bound != nil {
		return bound, nil
	}
	all, err := history.Calls()
	if err != nil {
		return nil, err
	}
	calls := []any{}
	for _, call := range all {
		// A failed call counts, because a retry can send it again.
		if call.Status != core.CallSkipped && call.Status != core.CallDenied && core.MatchTool(to.Tool, call.Tool) {
			calls = append(calls, map[string]any{"tool": call.Tool, "args": call.Arguments(), "status": string(call.Status)})
		}
	}
	if g.overCalls == nil {
		g.overCalls = map[*rule]*expr.Bound{}
	}
	g.overCalls[to] = to.when.Bind(map[string]any{"user": g.User(), "now": g.facts.Now, "calls": calls})
	return g.overCalls[to], nil
}
