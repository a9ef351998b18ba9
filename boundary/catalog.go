package boundary

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"countersign/internal/core"
	"countersign/internal/plan"
	"countersign/internal/plan/expr"
)

// Tool is a tool with everything that the policy says about it.
type Tool struct {
	core.Tool
	Home core.SourcePolicy
	Risk core.Risk
	// RiskBasis says where Risk came from.
	RiskBasis      string
	IdempotencyArg string
	// Amount and Currency, if set, are what previews add up.
	Amount, Currency *expr.Expr
	Verify           *Verification
	// Parameters is the input schema less IdempotencyArg, which no caller supplies. Schema compiles it on first use.
	Parameters json.RawMessage
	Schema     func() (*plan.Schema, error)
	// Known is the accepted definition and the one on offer.
	Known core.Pin

	oncePer   *expr.Expr
	runsCode  bool
	arguments map[string]json.RawMessage
	rules     []*rule
}

func (t *Tool) takes(argument string) bool { return t.arguments[argument] != nil }

// Repeatable reports whether a call may be sent again when its outcome is unknown.
func (t *Tool) Repeatable(call *core.Call) bool {
	if t.Risk == core.RiskRead && call.Risk == core.RiskRead || t.isMemory() {
		return true
	}
	// The override may be younger than the call, which then carries no key.
	return t.IdempotencyArg != "" && call.Arguments()[t.IdempotencyArg] == core.IdempotencyKey(call.ID())
}

// Catalog is the policy joined with one version of what admins have decided.
type Catalog struct {
	*Policy
	Authority *core.Authority
	// Tools are those of the configured sources, by name.
	Tools []*Tool
	// Memory are the built-in tools.
	Memory []*Tool

	byName map[string]*Tool
}

// Catalog returns the catalog for authority. The latest one is kept, as versions change rarely.
func (p *Policy) Catalog(authority *core.Authority) *Catalog {
	if latest := p.latest.Load(); latest != nil && latest.Authority == authority {
		return latest
	}
	catalog := &Catalog{Policy: p, Authority: authority, byName: map[string]*Tool{}}
	for _, pin := range authority.Pins {
		if home, configured := p.sources[pin.Source]; configured {
			tool := p.profile(pin, home)
			catalog.Tools = append(catalog.Tools, tool)
			catalog.byName[tool.FullName()] = tool
		}
	}
	slices.SortFunc(catalog.Tools, func(a, b *Tool) int { return strings.Compare(a.FullName(), b.FullName()) })
	catalog.addMemory()
	p.latest.Store(catalog)
	return catalog
}

// Tool returns the tool called SOURCE.TOOL, whoever may use it, or nil.
func (c *Catalog) Tool(fullName string) *Tool { return c.byName[fullName] }

func (p *Policy) profile(pin core.Pin, home core.SourcePolicy) *Tool {
	risk, basis := defaultRisk(*cmp.Or(pin.Accepted, pin.Offered))
	return p.profileAs(pin, home, risk, basis)
}

func (p *Policy) profileAs(pin core.Pin, home core.SourcePolicy, risk core.Risk, basis string) *Tool {
	tool := &Tool{Tool: *cmp.Or(pin.Accepted, pin.Offered), Home: home, Known: pin, Risk: risk, RiskBasis: basis}
	tool.Schema = sync.OnceValues(func() (*plan.Schema, error) { return plan.CompileSchema(tool.Parameters) })
	var schema struct{ Properties map[string]json.RawMessage }
	if json.Unmarshal(tool.InputSchema, &schema) == nil {
		tool.arguments = schema.Properties
	}
	tool.runsCode = runsCode(tool)
	p.applyOverrides(tool)
	tool.Parameters = without(tool.InputSchema, tool.IdempotencyArg)
	for _, rule := range p.rules {
		if core.MatchTool(rule.Tool, tool.FullName()) {
			tool.rules = append(tool.rules, rule)
		}
	}
	return tool
}

func without(schema json.RawMessage, argument string) json.RawMessage {
	if argument == "" {
		return schema
	}
	object := core.DecodeObject(schema)
	if object == nil {
		return schema
	}
	if properties, ok := object["properties"].(map[string]any); ok {
		delete(properties, argument)
	}
	if required, ok := object["required"].([]any); ok {
		object["required"] = slices.DeleteFunc(required, func(name any) bool { return name == argument })
	}
	trimmed, _ := core.Encode(object)
	return trimmed
}
