// Package boundary decides what each call needs before it may be sent. It is pure: facts go
// in, and a verdict with its reasons comes out. Each of the seven red lines has a file.
package boundary

import (
	"fmt"
	"sync/atomic"

	"countersign/internal/core"
	"countersign/internal/plan/expr"
)

// Settings are the operator's part of the policy.
type Settings struct {
	Sources   []core.SourcePolicy `json:"sources"`
	Overrides []core.Override     `json:"tool_overrides"`
	Rules     []core.Rule         `json:"rules"`
	// AllowedSkills are globs over the skills that may be installed. Nil allows all.
	AllowedSkills []string `json:"allowed_skills"`
}

// Policy is Settings compiled for one installation. It is safe for concurrent use.
type Policy struct {
	// Text is the settings as JSON, and Digest names it in each audit event.
	Text   string
	Digest string

	settings  Settings
	self      Installation
	sources   map[string]core.SourcePolicy
	overrides []override
	rules     []*rule
	latest    atomic.Pointer[Catalog]
}

// Fault is an error in the setting that Key names, such as boundary.rules[2].when.
type Fault struct {
	Key string
	Err error
}

// Compile checks every expression in settings. It returns a policy, or else all the faults.
func Compile(settings Settings, self Installation) (*Policy, []Fault) {
	text, err := core.Encode(settings)
	if err != nil {
		return nil, []Fault{{"boundary", err}}
	}
	policy := &Policy{
		Text: string(text), Digest: core.Digest(string(text)),
		settings: settings, self: self, sources: map[string]core.SourcePolicy{core.MemorySource: memoryHome},
	}
	for _, source := range settings.Sources {
		policy.sources[source.Name] = source
	}
	var compiler compiler
	for i, setting := range settings.Overrides {
		compiler.pattern(policy, fmt.Sprintf("boundary.tool_overrides[%d].tool", i), setting.Tool)
		policy.overrides = append(policy.overrides, compiler.override(i, setting))
	}
	for i, setting := range settings.Rules {
		compiler.pattern(policy, fmt.Sprintf("boundary.rules[%d].tool", i), setting.Tool)
		policy.rules = append(policy.rules, compiler.rule(i, setting))
	}
	if len(compiler.faults) > 0 {
		return nil, compiler.faults
	}
	return policy, nil
}

// Source returns the policy of a configured source.
func (p *Policy) Source(name string) (core.SourcePolicy, bool) {
	source, configured := p.sources[name]
	return source, configured
}

// Secrets knows the installation's own credentials.
func (p *Policy) Secrets() core.Secrets { return p.self.Secrets }

// compiler gathers faults, so that the operator sees them all at once.
type compiler struct{ faults []Fault }

func (c *compiler) expression(env *expr.Env, key, source string) *expr.Expr {
	if source == "" {
		return nil
	}
	compiled, err := env.Compile(source)
	if err != nil {
		c.faults = append(c.faults, Fault{key, err})
	}
	return compiled
}
