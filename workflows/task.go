// Package workflows decides what happens next in a task. It is deterministic and does no I/O.
//
// Temporal owns the control flow: timers, retries, and what runs side by side. Postgres owns
// the data and the authority. So a history holds only ids and names, and starting, signalling
// or resetting a workflow by hand grants nothing.
package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"countersign/internal/core"
)

var statusAttribute = temporal.NewSearchAttributeKeyKeyword(core.AttributeStatus)

// Task runs a task until it ends, and returns how it ended.
func Task(ctx workflow.Context, ref core.TaskRef) (core.Status, error) {
	// Cancelling the workflow cancels the task, which takes activities of its own.
	lasting, _ := workflow.NewDisconnectedContext(ctx)
	t := &task{id: ref.TaskID, cancelled: ctx, wake: workflow.GetSignalChannel(ctx, core.SignalWake), decisions: newDecisions(ctx)}
	t.thinking, t.stopThinking = workflow.WithCancel(lasting)
	for {
		next, err := t.advance(lasting)
		if err != nil {
			return "", err
		}
		if err := t.show(lasting, next); err != nil {
			return "", err
		}
		if next.Status.Final() {
			t.stopThinking()
		} else if t.thinking.Err() != nil { // It was retried before this run ended.
			t.thinking, t.stopThinking = workflow.WithCancel(lasting)
		}
		// A decision that is left unheard would end with this run. A wake loses nothing, as the next run looks first.
		settled := len(t.busy) == 0 && t.decisions.Len() == 0
		idle := settled && !t.stirred && t.wake.Len() == 0
		switch crowded := workflow.GetInfo(ctx).GetContinueAsNewSuggested(); {
		case idle && next.Status.Final():
			return next.Status, nil
		case settled && crowded && t.abort() == "":
			return "", workflow.NewContinueAsNewError(lasting, core.WorkflowTask, ref)
		case !crowded:
			for _, work := range next.Work {
				t.start(lasting, work)
			}
		}
		if err := t.await(lasting, next.Sleep); err != nil {
			return "", err
		}
	}
}

type task struct {
	id        string
	cancelled workflow.Context
	wake      workflow.ReceiveChannel
	decisions *decisions
	// thinking is the context of the model's turns, which end with the task. Calls do not.
	thinking     workflow.Context
	stopThinking workflow.CancelFunc

	// busy are the keys of the work under way, and stirred is true if some has ended since the last look.
	busy    []string
	stirred bool
	// seen is a look at the task that came with the end of its only work. It counts only if there has been no other since that began.
	seen  *core.Next
	looks int
	// broken is true once an activity has failed for good, and aborted once the task has been told.
	broken, aborted bool
}

// abort says why the task must be ended from here, if it must.
func (t *task) abort() core.Code {
	switch {
	case t.aborted:
		return ""
	case t.cancelled.Err() != nil:
		return core.CodeCancelled
	case t.broken:
		return core.CodeInternal
	}
	return ""
}

func (t *task) advance(ctx workflow.Context) (next core.Next, err error) {
	t.looks++
	if seen := t.seen; seen != nil {
		t.seen, t.stirred = nil, false
		return *seen, nil
	}
	t.decisions.hear(ctx, t.id)
	for t.wake.ReceiveAsync(nil) {
		continue
	}
	t.stirred = false
	if code := t.abort(); code != "" {
		t.aborted = true
		if err := keepBooks(ctx, core.ActivityAbort, core.Abort{TaskID: t.id, Code: code}, nil); err != nil {
			return next, err
		}
	}
	err = keepBooks(ctx, core.ActivityAdvance, core.Advance{TaskID: t.id, Busy: slices.Clone(t.busy), First: t.looks == 1}, &next)
	if err != nil && !t.aborted {
		t.broken = true
		return t.advance(ctx)
	}
	return next, err
}

func (t *task) start(ctx workflow.Context, work core.Work) {
	t.busy = append(t.busy, work.Key())
	if work.Tool == "" {
		ctx = t.thinking
	}
	looks := t.looks
	workflow.Go(ctx, func(ctx workflow.Context) {
		next, err := perform(ctx, work)
		if t.broken = t.broken || err != nil && !temporal.IsCanceledError(err); looks == t.looks {
			t.seen = next
		}
		t.busy, t.stirred = slices.DeleteFunc(t.busy, func(key string) bool { return key == work.Key() }), true
	})
}

// await returns when there is reason to look at the task again.
func (t *task) await(ctx workflow.Context, sleep time.Duration) error {
	reason := func() bool { return t.stirred || t.wake.Len() > 0 || t.decisions.Len() > 0 || t.abort() != "" }
	if sleep <= 0 || reason() {
		return workflow.Await(ctx, reason)
	}
	timing, stop := workflow.WithCancel(ctx)
	defer stop()
	timer := workflow.NewTimerWithOptions(timing, sleep, workflow.TimerOptions{Summary: "next deadline"})
	return workflow.Await(ctx, func() bool { return reason() || timer.IsReady() })
}

// show keeps what Temporal Web says of the task up to date.
func (t *task) show(ctx workflow.Context, next core.Next) error {
	workflow.SetCurrentDetails(ctx, details(next))
	if shown, _ := workflow.GetTypedSearchAttributes(ctx).GetKeyword(statusAttribute); shown == string(next.Status) {
		return nil
	}
	return workflow.UpsertTypedSearchAttributes(ctx, statusAttribute.ValueSet(string(next.Status)))
}
