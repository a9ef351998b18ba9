// Package harnesstest drives the harness as the service does, with functions in the place of the
// model and the tools, so that thousands of requests take a second.
package harnesstest

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"countersign/harness"
	"countersign/internal/core"
	"countersign/internal/plan"
)

// Site is one namespace, whose admin activates each draft at once.
type Site struct {
	Memory *harness.Memory
	Active harness.Matcher
	// Skills holds the latest change of each skill.
	Skills map[string]harness.Change

	// Tool answers a call, with an error if it fails. It must have no effect.
	Tool   func(name string, args map[string]any) any
	Writes func(tool string) bool
	User   string
	Now    time.Time

	tasks int
}

// New returns a Site that has learned nothing.
func New(tool func(name string, args map[string]any) any, writes func(tool string) bool) *Site {
	return &Site{
		Memory: harness.NewMemory(), Skills: map[string]harness.Change{}, Tool: tool, Writes: writes,
		User: "alice", Now: time.Date(2027, 3, 17, 9, 0, 0, 0, time.UTC),
	}
}

// Task records the calls made for one request.
type Task struct {
	harness.Example
	site  *Site
	round int
}

// Call makes one call in a turn of its own.
func (t *Task) Call(tool string, args map[string]any) map[string]any {
	t.round++
	result, _ := t.call("", tool, args).(map[string]any)
	return result
}

func (t *Task) call(step, tool string, args map[string]any) any {
	args = decoded(args).(map[string]any)
	result := t.site.Tool(tool, args)
	_, failed := result.(error)
	result = decoded(result)
	t.Calls = append(t.Calls, harness.Call{Round: t.round, Step: step, Tool: tool, Write: t.site.Writes(tool), Args: args, Result: result, Failed: failed})
	return result
}

func decoded(value any) any {
	data, _ := core.Encode(value)
	value, _ = core.Decode(data)
	return value
}

// Propose runs a plan as one turn.
func (t *Task) Propose(written string) {
	t.round++
	t.Plans[t.round] = []byte(written)
	if err := t.run([]byte(written), nil); err != nil {
		panic(err)
	}
}

// run executes a plan of calls and guards. It fails where the service would hand over to the model.
func (t *Task) run(written []byte, params map[string]any) error {
	parsed, err := plan.Parse(written)
	if err != nil {
		panic(fmt.Sprintf("%v in %s", err, written))
	}
	scope := plan.Scope{Params: params, Steps: map[string]any{}, User: map[string]any{"id": t.User}, Now: t.At}
	for _, step := range parsed.Steps {
		filled, _, err := step.Fill(scope)
		if err != nil {
			return err
		}
		results := []any{}
		for _, one := range filled {
			if step.Kind() == plan.KindTool {
				results = append(results, t.call(step.ID, step.Tool, one.Args))
			}
			if step.Kind() == plan.KindGuard && one.Value != true || step.Kind() == plan.KindTool && t.Calls[len(t.Calls)-1].Failed {
				return fmt.Errorf("step %q failed: %s", step.ID, step.Guard)
			}
		}
		if scope.Steps[step.ID] = results; step.ForEach == "" && len(results) == 1 {
			scope.Steps[step.ID] = results[0]
		}
	}
	return nil
}

// Made lists the calls that succeeded, sorted.
func (t *Task) Made() (made []string) {
	for _, c := range t.Calls {
		if args, _ := core.Encode(c.Args); !c.Failed {
			made = append(made, c.Tool+" "+string(args))
		}
	}
	slices.Sort(made)
	return made
}

// Begin starts a task for a model to make calls in.
func (s *Site) Begin(request string) *Task {
	s.tasks++
	return &Task{site: s, Example: harness.Example{
		TaskID: "task-" + strconv.Itoa(s.tasks), Request: request, User: s.User, Granted: []string{"*"}, At: s.Now, Plans: harness.Plans{},
	}}
}

// Replay runs the skill that a request matches. It returns nil if none does, and an error if the skill hands over.
func (s *Site) Replay(request string) (*Task, error) {
	reading, matched := harness.Sole(s.Active.Readings(request, s.Memory.Vocabulary()))
	if !matched {
		return nil, nil
	}
	task := s.Begin(request)
	return task, task.run(reading.Skill.Plan, reading.Params)
}

// Ask replays a request if it can, and otherwise has the model serve it, and learns from that.
func (s *Site) Ask(request string, model func(*Task)) (task *Task, replayed bool) {
	begun, err := s.Replay(request)
	if begun != nil && err == nil {
		return begun, true
	}
	task = s.Begin(request)
	task.HandedOver = begun != nil
	model(task)
	s.Learn(task)
	return task, false
}

// Learn observes a task, and applies the changes.
func (s *Site) Learn(task *Task) {
	for _, change := range s.Memory.Observe(task.Example) {
		s.Skills[change.Skill.Name] = change
		if s.Active.Remove(change.Skill.Name); change.Status == core.SkillActive || change.Status == core.SkillDraft {
			compiled, err := harness.Compile(change.Skill, change.Writes)
			if err != nil {
				panic(err)
			}
			s.Active.Put(change.Skill.Name, compiled)
		}
	}
}
