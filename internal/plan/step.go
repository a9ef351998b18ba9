package plan

import (
	"cmp"
	"iter"
	"slices"

	"countersign/internal/core"
)

// Kind is what a step does. Each is named after its key.
type Kind string

// Kinds of step.
const (
	KindTool  Kind = "tool"
	KindGroup Kind = "steps"
	KindValue Kind = "value"
	KindGuard Kind = "guard"
	KindSleep Kind = "sleep"
	KindAsk   Kind = "ask"
	KindInput Kind = "input"
)

// Step is a step as it was written. Parse and Literal make them.
type Step struct {
	ID string `json:"id"`
	// Tool is the name as the plan spells it.
	Tool   string         `json:"tool,omitempty"`
	Args   map[string]any `json:"args,omitempty"`
	Steps  []Step         `json:"steps,omitempty"`
	Value  string         `json:"value,omitempty"`
	Guard  string         `json:"guard,omitempty"`
	Sleep  string         `json:"sleep,omitempty"`
	Ask    string         `json:"ask,omitempty"`
	Input  string         `json:"input,omitempty"`
	Schema map[string]any `json:"schema,omitempty"`

	When        string   `json:"when,omitempty"`
	ForEach     string   `json:"for_each,omitempty"`
	Concurrency int      `json:"concurrency,omitempty"`
	DependsOn   []string `json:"depends_on,omitempty"`
	OnError     string   `json:"on_error,omitempty"`

	Paginate *Paginate      `json:"paginate,omitempty"`
	Until    string         `json:"until,omitempty"`
	Every    core.Duration  `json:"every,omitzero"`
	Timeout  core.Duration  `json:"timeout,omitzero"`
	Undo     *SideCall      `json:"undo,omitempty"`
	Show     map[string]any `json:"show,omitempty"`
	Recheck  *SideCall      `json:"recheck,omitempty"`

	kind     Kind
	compiled *compiledStep
}

// Paginate says how to read every page of a list.
type Paginate struct {
	Arg   string `json:"arg"`
	Next  string `json:"next"`
	Items string `json:"items"`
	Max   int    `json:"max,omitempty"`
}

// SideCall is an undo, or a recheck with what it expects.
type SideCall struct {
	Tool   string         `json:"tool"`
	Args   map[string]any `json:"args,omitempty"`
	Expect string         `json:"expect,omitempty"`
}

// Literal makes a step whose args are data: nothing in them is ever expanded.
func Literal(id, tool string, args map[string]any) Step {
	return Step{ID: id, Tool: tool, Args: args, kind: KindTool, compiled: &compiledStep{args: literalObject(args)}}
}

// Kind says what the step does. One that takes several turns for each item of a list runs as a group around itself.
func (s Step) Kind() Kind {
	if s.Body() != nil {
		return KindGroup
	}
	return s.kind
}

// Body returns the steps that a group runs for each item, in order.
func (s Step) Body() []Step {
	if s.compiled == nil {
		return nil
	}
	return s.compiled.body
}

// All yields steps, and those inside their groups.
func All(steps []Step) iter.Seq[Step] {
	return func(yield func(Step) bool) {
		for _, step := range steps {
			if !yield(step) {
				return
			}
			for inner := range All(step.Body()) {
				if !yield(inner) {
					return
				}
			}
		}
	}
}

// Reads returns the steps whose values this step's expressions refer to, sorted.
func (s Step) Reads() []string {
	if s.compiled == nil {
		return nil
	}
	return slices.Clone(s.compiled.reads)
}

// After returns the steps that must finish first, sorted: Reads, DependsOn, and in a group the step before.
func (s Step) After() []string {
	if s.compiled == nil {
		return nil
	}
	return core.SortedSet(slices.Concat(s.compiled.reads, s.compiled.after, s.DependsOn))
}

// Width is how many of the step's items may run at a time.
func (s Step) Width() int {
	switch {
	case s.ForEach == "":
		return 1
	case s.kind == KindGroup:
		return cmp.Or(s.Concurrency, 1)
	}
	return cmp.Or(s.Concurrency, DefaultConcurrency)
}

// Continues reports whether work goes on after one of the step's items fails.
func (s Step) Continues() bool { return s.OnError == OnErrorContinue }

// Repeats reports whether a tool step's read is made again, for more pages or until it passes.
func (s Step) Repeats() bool { return s.Paginate != nil || s.Until != "" }
