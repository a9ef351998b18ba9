package boundary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"countersign/internal/core"
	"countersign/internal/plan/expr"
)

var argsEnv, resultEnv = expr.NewEnv("args"), expr.NewEnv("args", "result")

// aim is how closely a pattern names a tool.
type aim int

const (
	aimBroad aim = iota
	aimSource
	aimExact
)

func aimOf(pattern string) aim {
	source, _, qualified := strings.Cut(pattern, ".")
	switch {
	case !core.IsGlob(pattern):
		return aimExact
	case qualified && !core.IsGlob(source):
		return aimSource
	}
	return aimBroad
}

type override struct {
	core.Override
	aim                       aim
	amount, currency, oncePer *expr.Expr
	verify                    *Verification
}

func (c *compiler) override(index int, setting core.Override) override {
	key := fmt.Sprintf("boundary.tool_overrides[%d].", index)
	return override{
		Override: setting,
		aim:      aimOf(setting.Tool),
		amount:   c.expression(argsEnv, key+"amount", setting.Amount),
		currency: c.expression(argsEnv, key+"currency", setting.Currency),
		oncePer:  c.expression(argsEnv, key+"once_per", setting.OncePer),
		verify:   c.verification(key+"verify.", setting.Verify),
	}
}

// applyOverrides lets the closest pattern win. A broad one can only raise the risk, and so
// can one of two that are equally close.
func (p *Policy) applyOverrides(tool *Tool) {
	matching := slices.DeleteFunc(slices.Clone(p.overrides), func(o override) bool { return !core.MatchTool(o.Tool, tool.FullName()) })
	slices.SortStableFunc(matching, func(a, b override) int { return int(a.aim - b.aim) })
	levelSetBy := aimBroad
	for _, o := range matching {
		if o.Level != "" && (o.aim > levelSetBy || rank(o.Level) > rank(tool.Risk)) {
			tool.Risk, tool.RiskBasis, levelSetBy = o.Level, fmt.Sprintf("the override for %s says so", o.Tool), o.aim
		}
		// A glob cannot promise idempotence for a tool that does not even take the argument.
		if o.IdempotencyArg != "" && (o.aim == aimExact || tool.takes(o.IdempotencyArg)) {
			tool.IdempotencyArg = o.IdempotencyArg
		}
		tool.oncePer, tool.Verify = cmp.Or(o.oncePer, tool.oncePer), cmp.Or(o.verify, tool.Verify)
		if o.amount != nil {
			tool.Amount, tool.Currency = o.amount, o.currency
		}
	}
}
