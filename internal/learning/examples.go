package learning

import (
	"errors"
	"slices"

	"countersign/harness"
	"countersign/internal/core"
	"countersign/internal/plan"
	"countersign/internal/skills"
	"countersign/internal/store"
)

const maxTranscriptBytes = 1 << 20

// exampleOf says why a task is no example, if it is none.
func (s *Service) exampleOf(t *store.Transcript) (example harness.Example, _ error) {
	task, replay := t.Task, t.Task.Progress.Replay
	switch {
	case !task.Exemplary():
		return example, errors.New("a model must have done it at the first try, from its request alone, with a key that is not narrowed to some tools")
	case t.Disputed:
		return example, errors.New("a person revised it, or had to say what became of a call")
	case t.TooLarge:
		return example, errors.New("it has too many calls, or results that are too large")
	case len(task.Input) > harness.MaxRequestBytes || s.mask(task.Input) != task.Input:
		return example, errors.New("its request is too long, or holds a secret")
	}
	example = harness.Example{
		TaskID: task.ID, Request: task.Input, User: task.Requester, Granted: task.Rights.Granted, At: task.CreatedAt, Plans: harness.Plans{},
		Answer: task.Output, Usage: task.Usage, ModelTime: task.Progress.ModelTime, HandedOver: replay.HandedOver,
	}
	for _, call := range t.Calls {
		answered := call.Result != nil && (call.Status == core.CallSucceeded || call.Status == core.CallFailed)
		switch {
		case call.Status == core.CallNotSent, call.Status == core.CallSkipped && (call.Ties.Undoes != 0 || call.Risk == core.RiskRead):
			continue
		case !answered:
			return example, errors.New("one of its calls was skipped, or got no answer")
		case core.SourceOf(call.Tool) == core.MemorySource:
			return example, errors.New("it used its requester's memories")
		}
		example.Calls = append(example.Calls, harness.Call{
			Round: call.Round, Step: call.Step, Tool: call.Tool, Pin: call.Pin, Write: call.Risk != core.RiskRead,
			Args: withoutKey(call.Call), Result: call.Result.Value(), Failed: call.Status == core.CallFailed,
		})
	}
	return example, addPlans(&example, t)
}

// withoutKey leaves out the idempotency key, which Countersign fills in.
func withoutKey(call core.Call) map[string]any {
	args := call.Arguments()
	for name, value := range args {
		if text, _ := value.(string); text == core.IdempotencyKey(call.ID()) {
			delete(args, name)
		}
	}
	return args
}

func addPlans(example *harness.Example, t *store.Transcript) error {
	for _, round := range t.Rounds {
		written := plan.Of(round)
		switch {
		case written == nil || !slices.ContainsFunc(example.Calls, func(c harness.Call) bool { return c.Round == round.N }):
		case round.Turn == nil || round.Plan == nil:
			example.Plans[round.N] = written
		case t.Task.Progress.Replay.Called == "" || round.N != 1 || example.Calls[len(example.Calls)-1].Round != 1:
			return errors.New("its model called a skill, and did more besides")
		default:
			example.Skill, _ = skills.SplitRef(t.Task.Progress.Replay.Called)
			example.Params = core.DecodeObject(round.Params)
		}
	}
	return nil
}
