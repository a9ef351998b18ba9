package activities

import (
	"fmt"
	"slices"

	"countersign/internal/core"
)

// maxQuickCalls is the most calls that are tried in a local activity.
const maxQuickCalls = 50

// doubtLimit is how many calls of a step may have an unknown outcome before the rest wait for
// a person. A step that sends one at a time keeps its order, and so waits at the first.
func doubtLimit(width int) int {
	if width == 1 {
		return 1
	}
	return 4 * width
}

// dispatch hands the workflow each step that can send, or finishes the round if none ever will.
func (r *round) dispatch() error {
	if r.tx.Task.Progress.Halted {
		if err := r.tx.DropUnsent(r.ctx); err != nil {
			return err
		}
		if err := r.load(); err != nil {
			return err
		}
	}
	live := r.awaitsConsent()
	for _, s := range r.steps {
		if s.done == nil {
			continue
		}
		if s.done.Claimable > 0 && r.maySend(s) {
			sending, err := r.dispatchStep(s)
			if err != nil {
				return err
			}
			live = live || sending
		}
		live = live || s.count(core.CallSending, core.CallUnknown) > 0
	}
	if live {
		return nil
	}
	return r.finish()
}

func (r *round) dispatchStep(s *step) (live bool, err error) {
	work := core.Work{
		TaskID: r.tx.Task.ID, Round: r.tx.Task.Progress.Round, Step: s.ID, Tool: s.done.Tool,
		Calls: s.done.Claimable, After: s.done.First - 1, Width: s.Width(), Continues: r.continues(s), Direct: r.script.direct,
		Quick: s.done.Claimable <= maxQuickCalls && (s.read || !s.done.Approved),
	}
	source := core.SourceOf(work.Tool)
	doubts := s.count(core.CallReady, core.CallSending, core.CallUnknown) - s.done.Claimable
	switch halted := r.gate.Halted(r.gate.Tool(work.Tool)); {
	case slices.Contains(r.busy, work.Key()):
	case halted != "":
		r.hold(halted)
	case r.sources.Out(source) && s.read && work.Direct:
		return false, r.giveUp(s, core.CallFailed, fmt.Sprintf("source %s cannot be reached now", source))
	case r.sources.Out(source):
		r.hold(fmt.Sprintf("source %s cannot be reached", source))
	case s.done.RetryAt != nil && s.done.RetryAt.After(r.tx.Now):
		r.lookAgain(s.done.RetryAt)
	case doubts < doubtLimit(work.Width):
		r.work = append(r.work, work)
	}
	return true, nil
}
