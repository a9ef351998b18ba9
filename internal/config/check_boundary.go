package config

import (
	"strings"

	"countersign/internal/core"
)

func (r *reader) checkBoundary() {
	boundary := r.config.Boundary
	for i, override := range boundary.Overrides {
		key := element("boundary.tool_overrides", i)
		r.checkToolPattern(key+".tool", override.Tool)
		r.checkNotEmpty(key+".level", string(override.Level))
		r.checkNotEmpty(key+".once_per", override.OncePer)
		r.checkVerify(key+".verify", override.Verify)
		checkChoice(r, key+".level", override.Level, core.RiskRead, core.RiskWrite, core.RiskOutbound, core.RiskDangerous)
	}
	for i, rule := range boundary.Rules {
		r.checkRule(element("boundary.rules", i), rule)
	}
	for i, pattern := range boundary.AllowedSkills {
		r.checkNotEmpty(element("boundary.allowed_skills", i), pattern)
	}
}

func (r *reader) checkRule(key string, rule core.Rule) {
	r.checkToolPattern(key+".tool", rule.Tool)
	r.checkNotEmpty(key+".when", rule.When)
	r.require(rule.Then != "", key+".then", `is required: "allow", "confirm", "approve" or "deny"`)
	checkChoice(r, key+".then", rule.Then, core.ActionAllow, core.ActionConfirm, core.ActionApprove, core.ActionDeny)
	if rule.Then != core.ActionApprove && !r.faulty[key+".then"] {
		for _, name := range []string{"approvers", "quorum", "escalate_after", "escalate_to"} {
			r.require(!r.doc.has(key+"."+name), key+"."+name, `applies only with then = "approve"`)
		}
		for _, name := range []string{"expires", "remind_every"} {
			r.require(rule.Then == core.ActionConfirm || !r.doc.has(key+"."+name), key+"."+name, `applies only with then = "confirm" or "approve"`)
		}
	}
	if r.doc.has(key+".escalate_to") || r.doc.has(key+".escalate_after") {
		r.require(r.doc.has(key+".escalate_after"), key+".escalate_after", `is required with escalate_to, such as "4h"`)
		r.require(rule.Expires.Duration == 0 || rule.EscalateAfter.Duration < rule.Expires.Duration, key+".escalate_after", "must be shorter than expires")
		r.require(r.doc.has(key+".escalate_to"), key+".escalate_to", "is required with escalate_after")
		r.checkRole(key+".escalate_to", rule.EscalateTo)
	}
	if r.doc.has(key + ".approvers") {
		r.checkRole(key+".approvers", rule.Approvers)
	}
	r.checkPositive(key+".quorum", rule.Quorum)
}

func (r *reader) checkVerify(key string, verify core.Verify) {
	if verify != (core.Verify{}) {
		r.require(strings.Contains(verify.Tool, ".") && !core.IsGlob(verify.Tool), key+".tool", `must be one read, such as "ledger.list_payments"`)
		r.require(verify.Applied != "", key+".applied", `is required, such as "size(result.payments) > 0"`)
	}
}

// checkToolPattern catches patterns that could never match, since a rule with one would guard nothing.
func (r *reader) checkToolPattern(key, pattern string) {
	r.require(pattern != "", key, `is required, such as "ledger.pay_*"`)
	r.require(pattern == strings.TrimSpace(pattern) && !strings.ContainsAny(pattern, ",|[]{}"), key,
		`must be one name or pattern, in which only * and ? are special, such as "ledger.pay_*"`)
}

// checkNotEmpty keeps an empty variable from quietly widening a policy.
func (r *reader) checkNotEmpty(key, value string) {
	r.require(!r.doc.has(key) || strings.TrimSpace(value) != "", key, "must not be empty")
}
