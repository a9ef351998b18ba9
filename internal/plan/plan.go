// Package plan reads and checks plans, fills in their arguments, and checks arguments against a
// tool's schema. It does no I/O.
package plan

import (
	"cmp"
	"slices"

	"countersign/internal/core"
)

// Limits on a plan.
const (
	// MaxBytes is the largest plan, as JSON.
	MaxBytes = 4 << 20
	// MaxSteps is the most steps in a plan.
	MaxSteps = 1000
	// MaxDepth is the deepest nesting of a plan, and of a call's arguments.
	MaxDepth = 64
	// MaxExpressions is the most expressions in a plan.
	MaxExpressions = 10_000
	// MaxExpressionBytes is the most text in all of a plan's expressions together.
	MaxExpressionBytes = 256 << 10
	// MaxItems is the longest list that for_each takes.
	MaxItems = 100_000
	// MaxExpandedBytes is about the most JSON in the arguments of all of a step's calls.
	MaxExpandedBytes = 128 << 20
	// MaxStepCost is the most work in filling in all of a step's calls, in the units of expr.MaxCost.
	MaxStepCost = 50_000_000
	// DefaultConcurrency is how many of a step's calls run at a time, unless it says.
	DefaultConcurrency = 8
	// MaxConcurrency is the most that it may say.
	MaxConcurrency = 64
)

// Values of a step's on_error.
const (
	OnErrorStop     = "stop"
	OnErrorContinue = "continue"
)

// Plan is a list of steps, each after those that it waits for. It is never changed once made, and
// is safe to share.
type Plan struct {
	Steps []Step `json:"steps"`
}

// UnmarshalJSON is Parse, so that no plan is decoded without its checks.
func (p *Plan) UnmarshalJSON(data []byte) error {
	parsed, err := Parse(data)
	if err == nil {
		*p = *parsed
	}
	return err
}

// Tools returns the tools that the plan may call, as it spells them, sorted.
func (p *Plan) Tools() []string {
	tools := []string{}
	for _, step := range p.Steps {
		tools = append(tools, step.Tool)
	}
	return sortedSet(tools)
}

// Step calls a tool once, or once for each item of a list. Parse and Literal make them.
type Step struct {
	ID string `json:"id"`
	// Tool is the name as the plan spells it.
	Tool string `json:"tool"`
	// Args are as written; Expand fills them in.
	Args        map[string]any `json:"args,omitempty"`
	ForEach     string         `json:"for_each,omitempty"`
	Concurrency int            `json:"concurrency,omitempty"`
	DependsOn   []string       `json:"depends_on,omitempty"`
	OnError     string         `json:"on_error,omitempty"`

	compiled *compiledStep
}

// Literal makes a step whose args are data: nothing in them is ever expanded.
func Literal(id, tool string, args map[string]any) Step {
	return Step{ID: id, Tool: tool, Args: args, compiled: &compiledStep{args: literalObject(args), literal: true}}
}

// MarshalJSON escapes the braces in a literal step, so that they are still data when parsed.
func (s Step) MarshalJSON() ([]byte, error) {
	type fields Step
	if s.compiled != nil && s.compiled.literal {
		s.Args = escape(s.Args).(map[string]any)
	}
	return core.Encode(fields(s))
}

// Reads returns the steps whose values this step's expressions refer to, sorted.
func (s Step) Reads() []string {
	if s.compiled == nil {
		return nil
	}
	return slices.Clone(s.compiled.reads)
}

// After returns the steps that must finish first, sorted: Reads and DependsOn.
func (s Step) After() []string { return sortedSet(append(s.Reads(), s.DependsOn...)) }

// Width is how many of the step's calls may run at a time.
func (s Step) Width() int {
	if s.ForEach == "" {
		return 1
	}
	return cmp.Or(s.Concurrency, DefaultConcurrency)
}

// Continues reports whether work goes on after one of the step's calls fails.
func (s Step) Continues() bool { return s.OnError == OnErrorContinue }

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
