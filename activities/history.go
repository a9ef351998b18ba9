package activities

import (
	"fmt"
	"slices"

	"countersign/boundary"
	"countersign/internal/core"
	"countersign/internal/store"
)

// history loads the rest of a task for the gate, each part once and only if it is asked for.
type history struct {
	round   *round
	calls   []core.Call
	origins *boundary.Origins
	twins   map[int][]store.Twin
}

// Calls implements boundary.History.
func (h *history) Calls() ([]core.Call, error) {
	if h.calls != nil {
		return h.calls, nil
	}
	calls, err := h.round.tx.CallsIn(h.round.ctx, core.CallStatuses...)
	for _, call := range calls {
		h.calls = append(h.calls, *call)
	}
	return h.calls, err
}

// Origins implements boundary.History.
func (h *history) Origins() (*boundary.Origins, error) {
	if h.origins != nil {
		return h.origins, nil
	}
	r := h.round
	request := []any{r.tx.Task.Input}
	if r.script.turn == nil {
		request = append(request, r.script.params)
	}
	// The literals of a learned plan were a model's, so they vouch for nothing.
	if r.script.turn == nil && !r.tx.Task.Progress.Replay.Learned {
		written, _ := core.Encode(r.script.plan)
		decoded, _ := core.Decode(written)
		request = append(request, decoded)
	}
	heard, err := r.tx.Heard(r.ctx)
	if err != nil {
		return nil, err
	}
	for _, said := range heard {
		request = append(request, said)
	}
	outcomes, err := r.tx.Results(r.ctx)
	if err != nil {
		return nil, err
	}
	if h.origins, err = r.conversationOrigins(request); err != nil {
		return nil, err
	}
	for _, outcome := range outcomes {
		h.origins.AddResult(outcome.Call, *outcome.Result)
	}
	return h.origins, nil
}

func (h *history) loadTwins(calls []*core.Call) error {
	if h.twins != nil || !slices.ContainsFunc(calls, func(call *core.Call) bool { return call.Risk != core.RiskRead }) {
		return nil
	}
	twins, err := h.round.tx.Twins(h.round.ctx, calls)
	h.twins = map[int][]store.Twin{}
	for _, twin := range twins {
		h.twins[twin.N] = append(h.twins[twin.N], twin)
	}
	return err
}

// markRepeats keeps a new call id from being a model's way round the ledger.
func (h *history) markRepeats(calls []*core.Call) error {
	if h.round.script.turn == nil {
		return nil
	}
	err := h.loadTwins(calls)
	for _, call := range calls {
		for _, twin := range h.twins[call.N] {
			if twin.TaskID == call.TaskID && !twin.Undo {
				call.Findings.Repeats = core.CallID(twin.TaskID, twin.TwinN)
			}
		}
	}
	return err
}

// warnings tell people of a call's twins. loadTwins must have run.
func (h *history) warnings(call *core.Call) []string {
	var warnings []string
	for _, twin := range h.twins[call.N] {
		switch {
		case call.Ties.Undoes != 0:
		case twin.TaskID != call.TaskID:
			warnings = append(warnings, fmt.Sprintf("repeat: task %s has the same call in the last day (%s)", twin.TaskID, twin.Status))
		default:
			warnings = append(warnings, fmt.Sprintf("repeat: call %d of this task is the same (%s)", twin.TwinN, twin.Status))
		}
	}
	return warnings
}
