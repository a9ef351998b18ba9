package activities

import (
	"slices"

	"countersign/internal/core"
	"countersign/internal/plan"
	"countersign/internal/store"
)

// A round is a script and how far it has come.
type round struct {
	*advance
	script *script
	steps  []*step
	byID   map[string]*step
	// proposed are the calls that the gate has yet to clear, in order.
	proposed []*core.Call
	// values are those of finished steps, loaded when another refers to them.
	values map[string]any
	// refusal says why a plan that the model proposed cannot run at all.
	refusal string
}

// A step is a plan's step and its calls.
type step struct {
	plan.Step
	// done is nil until the step has been expanded into calls.
	done *store.StepProgress
	// read is true if its tool only reads.
	read bool
}

func (s *step) count(statuses ...core.CallStatus) int {
	if s.done == nil {
		return 0
	}
	return s.done.Count(statuses...)
}

func (s *step) finished() bool {
	return s.done != nil && s.count(core.CallProposed, core.CallReady, core.CallSending, core.CallUnknown, core.CallNotSent) == 0
}

func (s *step) failed() bool {
	return s.done != nil && (s.done.Error != "" || s.count(core.CallFailed) > 0)
}

// skipped reports whether all that the step would have done was struck out.
func (s *step) skipped() bool {
	return s.finished() && (s.done.Skipped || s.count(core.CallSkipped) > 0 && s.count(core.CallSucceeded, core.CallFailed) == 0)
}

func (r *round) continues(s *step) bool { return r.script.direct || s.Continues() }

// mayExpand reports whether all that a step refers to is known. A step with a failed call has
// no value yet: a retry would change it.
func (r *round) mayExpand(s *step) bool {
	return !slices.ContainsFunc(s.Reads(), func(id string) bool { return !r.byID[id].finished() || r.byID[id].failed() })
}

// maySend reports whether all that a step comes after is over.
func (r *round) maySend(s *step) bool {
	return !slices.ContainsFunc(s.After(), func(id string) bool {
		before := r.byID[id]
		return !before.finished() || before.failed() && !r.continues(before)
	})
}

// execute moves a round through its stages, any of which may end the task.
func (m *advance) execute() error {
	script, err := m.script(m.ctx, m.tx.Reader, m.tx.Task.ID, m.tx.Task.Progress.Round)
	if err != nil {
		return err
	}
	r := &round{advance: m, script: script, values: map[string]any{}}
	for _, stage := range []func() error{r.load, r.expire, r.checkWhole, r.expand, r.clear, r.dispatch} {
		if err := stage(); err != nil || m.ended() {
			return err
		}
	}
	return nil
}

func (r *round) load() error {
	progress, err := r.openClaims()
	if err != nil {
		return err
	}
	r.open, r.steps, r.byID = nil, nil, map[string]*step{}
	for _, planned := range r.script.plan.Steps {
		s := &step{Step: planned}
		r.steps, r.byID[s.ID] = append(r.steps, s), s
	}
	proposed, unknown := 0, 0
	for i := range progress {
		s := r.byID[progress[i].ID]
		s.done = &progress[i]
		tool := r.gate.Tool(s.done.Tool)
		s.read = tool != nil && tool.Risk == core.RiskRead
		proposed, unknown = proposed+s.count(core.CallProposed), unknown+s.count(core.CallUnknown)
	}
	if proposed+unknown > 0 {
		if r.open, err = r.tx.OpenRequests(r.ctx); err != nil {
			return err
		}
	}
	if proposed > 0 && !r.awaitsConsent() {
		r.proposed, err = r.tx.CallsIn(r.ctx, core.CallProposed)
	}
	return err
}

func (r *round) awaitsConsent() bool {
	return slices.ContainsFunc(r.open, func(request core.Request) bool { return request.Kind != core.KindReconcile })
}

func (r *round) expire() error {
	for _, request := range r.open {
		if request.ExpiresAt != nil && !request.ExpiresAt.After(r.tx.Now) {
			r.tx.CloseRequest(request, core.RequestExpired)
			return r.end(core.StatusExpired, core.Errorf(core.CodeExpired, "the request to %s was not decided in time", request.Kind))
		}
	}
	return nil
}

// recount keeps a step's tally in line with a call that has just left the status was.
func (r *round) recount(call *core.Call, was core.CallStatus) {
	tally := &r.byID[call.Step].done.Tally
	tally.Counts[was]--
	tally.Counts[call.Status]++
	tally.Approved = tally.Approved || len(call.Requests) > 0
	if call.RetryAt != nil {
		if tally.Claimable == 0 || call.N < tally.First {
			tally.First = call.N
		}
		tally.Claimable++
	}
}

// giveUp concludes those of a step's calls that have not been sent, or that were only reads.
func (r *round) giveUp(s *step, status core.CallStatus, note string) error {
	unsent := []core.CallStatus{core.CallProposed, core.CallReady}
	if s.read {
		unsent = append(unsent, core.CallSending)
	}
	calls, err := r.tx.StepCallsIn(r.ctx, s.ID, unsent...)
	for _, call := range calls {
		was := call.Status
		r.tx.Conclude(call, status, note)
		r.tx.Record(core.System, "call."+string(status), call.Tool, store.Detail{"call": call.ID(), "note": note})
		r.recount(call, was)
	}
	r.tx.SaveCalls(calls, nil)
	s.done.Claimable = 0
	r.proposed = slices.DeleteFunc(r.proposed, func(call *core.Call) bool { return call.Step == s.ID })
	return err
}
