//go:build unix

package chaos

import (
	"context"
	"net/http"
	"sync"
	"syscall"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/modeltest"
)

// A fault strikes its run at a write, a vote or a model's turn. It counts only if it calls strike.
type fault struct {
	name    string
	atWrite func(*run, write) error
	atVote  func(r *run, request core.Request, vote func())
	atTurn  func(r *run, meant modeltest.Turn) modeltest.Turn
	styles  []style
	// ending is how the task may end instead of succeeding.
	ending core.Status
	// fatal faults end a process, and outside ones need a Temporal that admits an operator.
	fatal, outside bool
}

func allFaults() []fault {
	modelStyles := []style{modelPlanned, modelDirect}
	return []fault{
		{name: "worker killed", fatal: true, atWrite: killSender},
		{name: "worker frozen", atWrite: during(func(r *run, w write) { r.freeze(r.cluster.node(w.sender)) })},
		{name: "worker told to stop", fatal: true, atWrite: during(func(r *run, w write) { r.end(r.cluster.node(w.sender), syscall.SIGTERM) })},
		{name: "API killed at a vote", fatal: true, atVote: racing(func(r *run, _ core.Request) { r.end(r.anAPI(), syscall.SIGKILL) })},
		{name: "API frozen at a vote", atVote: racing(func(r *run, _ core.Request) { r.freeze(r.anAPI()) })},
		{name: "Temporal killed", fatal: true, atWrite: during(func(r *run, _ write) { r.end(r.cluster.temporal, syscall.SIGKILL) })},
		{name: "Temporal frozen", atWrite: during(func(r *run, _ write) { r.freeze(r.cluster.temporal) })},
		{name: "Postgres stopped hard", fatal: true, atWrite: during(func(r *run, _ write) { r.crashDatabase() })},

		{name: "tool call dropped before its effect", atWrite: broken(false, mcptest.ErrDrop)},
		{name: "tool call dropped after its effect", atWrite: broken(true, mcptest.ErrDrop)},
		{name: "tool reply cut short", atWrite: broken(true, mcptest.ErrCut)},
		{name: "tool reply replaced by a 502", atWrite: broken(true, mcptest.Status(http.StatusBadGateway))},
		{name: "tool call delayed past its time-out", atWrite: delayed},
		{name: "tool server down", atWrite: during(func(r *run, _ write) { r.closeBank() })},
		{name: "model stream dropped", styles: modelStyles, atTurn: func(_ *run, meant modeltest.Turn) modeltest.Turn { return modeltest.Dropped(meant) }},
		{name: "model reply replaced by a 503", styles: modelStyles, atTurn: func(*run, modeltest.Turn) modeltest.Turn {
			return modeltest.Fail(http.StatusServiceUnavailable, 0)
		}},
		{name: "model reply delayed", styles: modelStyles, atTurn: func(r *run, meant modeltest.Turn) modeltest.Turn {
			r.sleep(r.between(time.Second, 8*time.Second))
			return meant
		}},

		{name: "vote raced by a cancel", ending: core.StatusCancelled, atVote: racing(func(r *run, request core.Request) { r.cancel(request.TaskID) })},
		{name: "vote raced by a rejection", ending: core.StatusRejected, atVote: racing(func(r *run, request core.Request) {
			r.strike()
			objector := map[core.Kind]person{core.KindApprove: r.carol, core.KindConfirm: r.alice}[request.Kind]
			r.vote(objector, request, tasks.Ballot{Decision: core.DecisionReject})
		})},
		{name: "vote raced by its expiry", ending: core.StatusExpired, styles: []style{rushed}, atVote: atExpiry},
		{name: "vote raced by the kill switch", atVote: racing(func(r *run, _ core.Request) { r.halt() })},
		{name: "cancel during a write", ending: core.StatusCancelled, atWrite: during(func(r *run, w write) { r.cancel(w.task) })},
		{name: "kill switch during a write", atWrite: during(func(r *run, _ write) { r.halt() })},
		{name: "workflow terminated", outside: true, atWrite: during(terminate)},
		{name: "workflow reset", outside: true, atWrite: during(reset)},
	}
}

// during acts while the bank holds a write, before or after its effect.
func during(act func(*run, write)) func(*run, write) error {
	return func(r *run, w write) error {
		if r.coin {
			w.apply()
		} else {
			defer w.apply()
		}
		act(r, w)
		return nil
	}
}

// racing starts an act within some milliseconds of a vote.
func racing(act func(*run, core.Request)) func(*run, core.Request, func()) {
	return func(r *run, request core.Request, vote func()) {
		var both sync.WaitGroup
		lead := r.between(-10*time.Millisecond, 30*time.Millisecond)
		both.Go(func() { r.sleep(lead); act(r, request) })
		both.Go(func() { r.sleep(-lead); vote() })
		both.Wait()
	}
}

func atExpiry(r *run, request core.Request, vote func()) {
	if left := time.Until(*request.ExpiresAt); left > 0 {
		r.sleep(left - r.between(0, 50*time.Millisecond))
		r.strike()
	}
	vote()
}

func broken(applies bool, failure error) func(*run, write) error {
	return func(r *run, w write) error {
		if r.strike(); applies {
			w.apply()
		}
		return failure
	}
}

// delayed answers after the time-out, and in half the cases after the claim's deadline too.
var delayed = during(func(r *run, _ write) {
	r.strike()
	r.sleep(bankTimeout + r.between(0, 6*time.Second))
})

// killSender leaves a write whose sender is dead: applied, or lost on its way.
func killSender(r *run, w write) error {
	if !r.end(r.cluster.node(w.sender), syscall.SIGKILL) {
		w.apply()
		return nil
	}
	if r.timeRecovery(); r.coin {
		w.apply()
	}
	return mcptest.ErrDrop
}

func (r *run) anAPI() *node { return r.cluster.apis[r.target%len(r.cluster.apis)] }

// afflict begins a fault unless its victim already has one, and heals it in the background.
func (r *run) afflict(victim *sync.Mutex, begin func() bool, heal func()) bool {
	if !victim.TryLock() {
		return false
	}
	if !begin() {
		victim.Unlock()
		return false
	}
	r.strike()
	r.healing.Go(func() {
		defer victim.Unlock()
		heal()
	})
	return true
}

func (r *run) end(n *node, signal syscall.Signal) bool {
	pid := n.pid()
	return r.afflict(&n.afflicted, func() bool { return n.signal(signal) }, func() {
		n.down.Lock()
		r.sleep(r.between(0, 3*time.Second))
		n.down.Unlock()
		ctx, cancel := context.WithTimeout(r.ctx, stallLimit)
		defer cancel()
		for n.pid() == pid && ctx.Err() == nil {
			r.sleep(50 * time.Millisecond)
		}
		if !n.await(ctx) && r.ctx.Err() == nil {
			r.violated("%s did not come back", n.name)
		}
	})
}

// freeze lasts, at its longest, past a heartbeat's time-out and a claim's deadline.
func (r *run) freeze(n *node) {
	r.afflict(&n.afflicted, func() bool { return n.signal(syscall.SIGSTOP) }, func() {
		r.sleep(r.between(500*time.Millisecond, 9*time.Second))
		n.signal(syscall.SIGCONT)
	})
}

func (r *run) crashDatabase() {
	database := r.cluster.database
	r.afflict(&database.afflicted, func() bool { return database.crash() == nil }, func() {
		r.sleep(r.between(0, 4*time.Second))
		if err := database.start(); err != nil {
			r.violated("Postgres did not come back: %v", err)
		}
		r.timeRecovery()
	})
}

func (r *run) closeBank() {
	r.afflict(&r.bank.outage, func() bool { r.bank.SetDown(true); return true }, func() {
		r.sleep(r.between(100*time.Millisecond, 2*time.Second))
		r.bank.SetDown(false)
	})
}

func (r *run) halt() {
	r.afflict(&r.switching, func() bool { r.flip(true); return true }, func() {
		r.sleep(r.between(100*time.Millisecond, time.Second))
		r.flip(false)
	})
}

func (r *run) cancel(task string) {
	if r.attempt(r.alice, "/api/tasks/"+task+"/cancel", nil) {
		r.strike()
	}
}

func terminate(r *run, w write) {
	ctx, cancel := context.WithTimeout(r.ctx, 10*time.Second)
	defer cancel()
	if r.cluster.operator.TerminateWorkflow(ctx, w.task, "", "chaos") == nil {
		r.strike()
	}
}

// reset takes a workflow back to one of its earlier steps, so that all since then runs again.
func reset(r *run, w write) {
	ctx, cancel := context.WithTimeout(r.ctx, 10*time.Second)
	defer cancel()
	var points []int64
	for events := r.cluster.operator.GetWorkflowHistory(ctx, w.task, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		if err != nil {
			return
		} else if event.GetEventType() == enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
			points = append(points, event.GetEventId())
		}
	}
	if len(points) == 0 {
		return
	}
	_, err := r.cluster.operator.ResetWorkflowExecution(ctx, &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: "default", WorkflowExecution: &common.WorkflowExecution{WorkflowId: w.task}, Reason: "chaos",
		WorkflowTaskFinishEventId: points[int(r.share*float64(len(points)))],
		// Without the signals that came later, nothing in the new history says that people have since voted.
		ResetReapplyExcludeTypes: []enums.ResetReapplyExcludeType{enums.RESET_REAPPLY_EXCLUDE_TYPE_SIGNAL},
	})
	if err == nil {
		r.strike()
	}
}
