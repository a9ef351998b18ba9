package store

import (
	"context"
	"strings"
	"time"

	"countersign/internal/core"
)

// wakeGrace is how long the process that changed a task has to wake its workflow before the sweeper does.
const wakeGrace = 2 * time.Second

// Wake notes that the task's workflow must look at it again.
func (tx *TaskTx) Wake() { tx.Task.WakeAt = new(tx.Now.Add(wakeGrace)) }

// SetStatus moves a task between the open statuses.
func (tx *TaskTx) SetStatus(status core.Status, reason string) {
	if !tx.Task.Status.Final() {
		tx.Task.Status, tx.Task.Reason = status, tx.Mask(reason)
	}
}

// Resume wakes a task one of whose requests has closed. It waits no longer if no other is open.
func (tx *TaskTx) Resume(stillOpen int) {
	if tx.Task.Status == core.StatusWaiting && stillOpen <= 0 {
		tx.SetStatus(core.StatusRunning, "")
	}
	tx.Wake()
}

// Succeed ends a task, all of whose calls and requests are settled, with its answer.
func (tx *TaskTx) Succeed(output string) {
	tx.Task.Output = output
	tx.finish(core.System, core.StatusSucceeded)
}

// End stops a task short. Nothing more is claimed, but open claims and their reconcile requests outlive it.
func (tx *TaskTx) End(ctx context.Context, actor string, status core.Status, cause *core.Error) error {
	if tx.Task.Status.Final() {
		return nil
	}
	if err := tx.DropUnsent(ctx); err != nil {
		return err
	}
	tx.Task.Error = &core.Error{Code: cause.Code, Message: tx.Mask(cause.Message), Retryable: cause.Retryable}
	tx.finish(actor, status)
	return nil
}

// DropUnsent gives up the calls that have not been sent, and the requests that show them.
func (tx *TaskTx) DropUnsent(ctx context.Context) error {
	tx.exec(dropCalls, tx.Task.ID)
	return tx.Withdraw(ctx, func(request core.Request) bool { return request.Kind != core.KindReconcile })
}

// An open claim stays open, unless it is a read that was only waiting for another try.
const dropCalls = `UPDATE calls SET retry_at = NULL,
		status = CASE WHEN status <> 'sending' THEN 'not_sent' WHEN risk = 'read' AND note <> '' THEN 'failed' ELSE status END
	WHERE task_id = $1 AND status IN ('proposed', 'ready', 'sending')`

// StopSteps is DropUnsent for the steps of the current round whose id has a prefix. It keeps the undos that are cleared.
func (tx *TaskTx) StopSteps(ctx context.Context, prefix string) error {
	tx.exec(dropCalls+` AND round = $2 AND `+within("step")+` AND NOT (step LIKE '%:undo' AND status <> 'proposed')`, tx.Task.ID, tx.Task.Progress.Round, prefix)
	return tx.Withdraw(ctx, func(request core.Request) bool {
		return request.Kind != core.KindReconcile && strings.HasPrefix(request.Step, prefix)
	})
}

// Withdraw closes the open requests that have lost their purpose.
func (tx *TaskTx) Withdraw(ctx context.Context, lost func(core.Request) bool) error {
	open, err := tx.OpenRequests(ctx)
	for _, request := range open {
		if lost(request) {
			tx.CloseRequest(request, core.RequestWithdrawn)
		}
	}
	return err
}

func (tx *TaskTx) finish(actor string, status core.Status) {
	tx.Task.Status, tx.Task.Reason, tx.Task.EndedAt = status, "", &tx.Now
	detail := Detail{"status": status}
	if tx.Task.Error != nil {
		detail["error"] = tx.Task.Error
	}
	tx.Record(actor, "task.ended", "", detail)
	tx.queueForLearning()
}

// Reopen lets a failed task go on from where it stopped. What was not sent, and what made
// it fail, goes before the gate again. Nothing that succeeded does.
func (tx *TaskTx) Reopen(actor string) {
	task := &tx.Task
	again := []string{string(core.CallNotSent)}
	if task.Error.Code == core.CodeStepFailed {
		again = append(again, string(core.CallFailed))
	}
	tx.exec(`UPDATE calls SET status = 'proposed', note = '', tries = 0, in_doubt = false, result = NULL
		WHERE task_id = $1 AND round = $2 AND status = ANY ($3)`, task.ID, task.Progress.Round, again)
	tx.Record(actor, "task.retried", "", Detail{"after": task.Error})
	task.Status, task.Output, task.Error, task.EndedAt = core.StatusRunning, "", nil, nil
	progress := &task.Progress
	progress.Run++
	progress.RoundsBefore = max(progress.Round-1, 0)
	progress.Started, progress.Halted, progress.Stumbles, progress.Outage = false, false, 0, nil
	progress.Dropped, progress.Proposed = false, true
	tx.Wake()
}
