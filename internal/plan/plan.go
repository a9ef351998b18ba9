// Package plan reads and checks plans, fills in their arguments, and checks arguments against a
// tool's schema. It does no I/O.
package plan

import (
	"slices"
	"time"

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
	// MaxGroupDepth is how deep groups may nest.
	MaxGroupDepth = 4
	// MaxStepRuns is the most steps in a task, counting those of a group once for each item.
	MaxStepRuns = 50_000
	// DefaultPages is how many pages are read at most, unless the step says.
	DefaultPages = 200
	// MaxPages is the most that it may say.
	MaxPages = 2000
	// DefaultEvery is the pause between the reads of an until.
	DefaultEvery = 5 * time.Second
	// DefaultTimeout is how long they may go on.
	DefaultTimeout = 10 * time.Minute
	// MaxPolls is the most reads; the pause is stretched to keep to it.
	MaxPolls = 10_000
	// MaxWait is the longest sleep.
	MaxWait = 400 * 24 * time.Hour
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
	// Answer, if set, is the template of the task's output.
	Answer string `json:"answer,omitempty"`

	answer      template
	answerReads []string
}

// Tools returns the tools that the plan may call, as it spells them, sorted.
func (p *Plan) Tools() []string {
	tools := []string{}
	for step := range All(p.Steps) {
		for _, use := range step.uses() {
			tools = append(tools, use.tool)
		}
	}
	return core.SortedSet(tools)
}

// AnswerReads returns the steps that the answer refers to.
func (p *Plan) AnswerReads() []string { return slices.Clone(p.answerReads) }

// FillAnswer writes the task's output.
func (p *Plan) FillAnswer(scope Scope) (string, error) {
	filled, err := text{p.answer}.fill(newExpansion(scope))
	answer, _ := filled.(string)
	return answer, err
}
