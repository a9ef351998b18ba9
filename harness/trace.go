package harness

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"

	"countersign/internal/core"
)

// Limits on a task that can be learned from.
const (
	MaxCalls = 2000
	maxSteps = 32
	maxHoles = 200
)

// errNoLesson marks a task that speaks neither for nor against any skill.
var errNoLesson = errors.New("a call failed and was not made good")

// A step is one call, or one call for each item of a list. In a job, it stands for all of its examples.
type step struct {
	// Key is the same for the corresponding steps of two tasks.
	Key string `json:"key"`
	// Tool is empty for a proposed plan, which is learned whole, as one step that calls Tools.
	Tool  string   `json:"tool,omitempty"`
	Tools []string `json:"tools,omitempty"`
	// Shape is the arguments as JSON, with each value replaced by its index in Holes.
	Shape string `json:"shape"`
	Holes []hole `json:"holes"`
	// Ways lists the explanations of each hole: under "" as one call, and under a list as a loop over it.
	Ways map[string][][]string `json:"ways"`
	// After are the steps that came first.
	After []string `json:"after,omitempty"`
	Write bool     `json:"write,omitempty"`
	// Needed is false for a read that may have led nowhere.
	Needed bool `json:"needed,omitempty"`
	Serial bool `json:"serial,omitempty"`
	// Result is a digest, until two examples differ in it.
	Result string `json:"result,omitempty"`

	calls []*call
	spans []*span
	found *findings
}

// A hole is one value in a step's arguments.
type hole struct {
	Tool  string `json:"tool"`
	Path  string `json:"path"`
	Param string `json:"param,omitempty"`
	// Fickle is true if there is reason to think that it is no constant, even if it has never changed.
	Fickle bool `json:"fickle,omitempty"`
}

// A call is a Call taken apart.
type call struct {
	Call
	// turn is greater than that of each call that it waited for, and phase counts the writes among those.
	turn, phase int
	shape       string
	paths       []string
	values      []any
}

// A sketch is one example, with every way to explain what it did.
type sketch struct {
	*Example
	*spans
	steps    []*step
	facts    facts
	computed bool
}

func (s *sketch) step(key string) *step { return stepByKey(s.steps, key) }

func stepByKey(steps []*step, key string) *step {
	if at := slices.IndexFunc(steps, func(s *step) bool { return s.Key == key }); at >= 0 {
		return steps[at]
	}
	return nil
}

func sketchOf(example *Example, r *request) (*sketch, error) {
	if len(example.Calls) == 0 || len(example.Calls) > MaxCalls {
		return nil, errors.New("it made no calls, or too many")
	}
	calls, proposal, err := ordered(example)
	if err != nil {
		return nil, err
	} else if proposal != nil {
		return sketchPlan(example, r, proposal)
	}
	if calls, err = withoutMistakes(calls); err != nil {
		return nil, err
	}
	var values []any
	for _, c := range calls {
		core.Leaves(c.Args, func(_, _ string, leaf any) { values = append(values, leaf) })
	}
	s := &sketch{Example: example, spans: locate(r, values), facts: facts{}}
	if s.tangled {
		return nil, errors.New("two of its arguments come from the same words")
	}
	if err := s.explain(s.group(calls)); err != nil {
		return nil, err
	}
	s.markNeeded()
	s.computed = s.computesAnswer()
	return s, nil
}

// withoutMistakes drops failed calls that were made good, and reads that were only made again.
func withoutMistakes(calls []*call) (kept []*call, _ error) {
	slices.SortStableFunc(calls, func(a, b *call) int { return a.turn - b.turn })
	writes, seen := 0, map[string]bool{}
	for i, c := range calls {
		if c.phase = writes; i > 0 && calls[i-1].turn == c.turn {
			c.phase = calls[i-1].phase
		}
		if c.Write && !c.Failed {
			writes++
		}
	}
	for i, c := range calls {
		madeGood := func(later *call) bool {
			return later.Tool == c.Tool && !later.Failed && later.turn > c.turn && later.phase == c.phase
		}
		same := strconv.Itoa(c.phase) + core.Fingerprint(c.Tool, c.Args)
		switch {
		case c.Failed && slices.ContainsFunc(calls[i:], madeGood), !c.Write && seen[same]:
		case c.Failed && (c.Write || c.turn == calls[len(calls)-1].turn):
			return nil, errNoLesson
		default:
			kept, seen[same] = append(kept, c), !c.Failed
		}
	}
	return kept, nil
}

// takeApart separates the shape of a value from the values in it.
func (s *sketch) takeApart(c *call, value any, path string) any {
	switch value := value.(type) {
	case map[string]any:
		shape := map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			shape[name] = s.takeApart(c, value[name], path+"."+name)
		}
		return shape
	case []any:
		// A list of plain values is one value, unless the request gave part of it.
		if slices.ContainsFunc(value, func(item any) bool { return !scalar(item) || s.of(item) != nil }) {
			shape := make([]any, len(value))
			for i, item := range value {
				shape[i] = s.takeApart(c, item, path)
			}
			return shape
		}
	}
	c.paths, c.values = append(c.paths, path[1:]), append(c.values, value)
	return len(c.values) - 1
}

func scalar(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return false
	}
	return true
}

// group makes a step of each run of like calls. Steps of the same shape are numbered from the
// last, as a false start comes first.
func (s *sketch) group(calls []*call) (steps []*step) {
	runs := map[string]*step{}
	for _, c := range calls {
		c.shape = literal(s.takeApart(c, c.Args, ""))
		made := &step{Key: shortDigest(c.Tool, c.shape, strconv.FormatBool(c.Failed)), Tool: c.Tool, Shape: c.shape, Write: c.Write}
		run := made.Key
		for i, value := range c.values {
			made.Holes, made.spans = append(made.Holes, hole{Tool: c.Tool, Path: c.paths[i]}), append(made.spans, s.of(value))
			if found := s.of(value); found != nil {
				run += strconv.Itoa(i) + spanRef(found.index)
			}
		}
		if !c.Write {
			run += strconv.Itoa(c.phase)
		}
		if runs[run] == nil {
			runs[run], steps = made, append(steps, made)
		}
		runs[run].calls = append(runs[run].calls, c)
	}
	position := func(s *step) (sum int) {
		for _, found := range s.spans {
			if found != nil {
				sum += found.places[0].to
			}
		}
		return sum
	}
	slices.SortStableFunc(steps, func(a, b *step) int { return cmp.Or(position(b)-position(a), b.first()-a.first()) })
	counts := map[string]int{}
	for _, made := range steps {
		counts[made.Key]++
		made.Key += "-" + strconv.Itoa(counts[made.Key])
	}
	return steps
}

func (s *step) first() int { return s.calls[0].turn }
func (s *step) last() int  { return s.calls[len(s.calls)-1].turn }
