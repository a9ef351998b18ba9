package tasks

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"countersign/internal/background"
	"countersign/internal/core"
	"countersign/internal/store"
)

const (
	// workflowTaskTimeout bounds how long a task stands still after its worker dies.
	workflowTaskTimeout = 5 * time.Second
	// tellTimeout outlasts the caller's wait: the reply to a start carries the first workflow task, which would otherwise
	// lie until it timed out. The SDK gives an attempt half of it.
	tellTimeout = 2 * workflowTaskTimeout
)

func (s *Service) nudge(ctx context.Context, task core.Task, tell func(context.Context, core.Task) error) {
	background.Nudge(ctx, s.log, slog.String("task", task.ID), tellTimeout, func(ctx context.Context) error { return tell(ctx, task) })
}

func startOptions(task core.Task) client.StartWorkflowOptions {
	keyword := temporal.NewSearchAttributeKeyKeyword
	return client.StartWorkflowOptions{
		ID: task.ID, TaskQueue: core.TaskQueue, WorkflowTaskTimeout: workflowTaskTimeout,
		// Namespaces take turns at a backlog. Temporal takes a key of up to 64 bytes.
		Priority:      temporal.Priority{FairnessKey: core.Digest(string(task.Namespace))[:16]},
		StaticSummary: fmt.Sprintf("%s task of %s in %s", task.Route, task.Requester, core.Shorten(string(task.Namespace), 200)),
		TypedSearchAttributes: temporal.NewSearchAttributes(
			keyword(core.AttributeStatus).ValueSet(string(task.Status)),
			keyword(core.AttributeNamespace).ValueSet(string(task.Namespace)),
			keyword(core.AttributeRequester).ValueSet(task.Requester)),
	}
}

func (s *Service) start(ctx context.Context, task core.Task) error {
	options := startOptions(task)
	options.EnableEagerStart = true
	_, err := s.temporal.ExecuteWorkflow(ctx, options, core.WorkflowTask, core.TaskRef{TaskID: task.ID})
	return err
}

func (s *Service) wakeOrStart(ctx context.Context, task core.Task) error {
	_, err := s.temporal.SignalWithStartWorkflow(ctx, task.ID, core.SignalWake, nil, startOptions(task), core.WorkflowTask, core.TaskRef{TaskID: task.ID})
	return err
}

// wake starts a workflow only for a task that should have none yet, or none any more.
// It must not revive one that an operator has terminated.
func (s *Service) wake(ctx context.Context, task core.Task) error {
	if !task.Progress.Started || task.Status.Final() {
		return s.wakeOrStart(ctx, task)
	}
	err := s.temporal.SignalWorkflow(ctx, task.ID, "", core.SignalWake, nil)
	if isNotFound(err) {
		return s.repair(ctx, task)
	}
	return err
}

// repair deals with an open task whose workflow may be gone.
func (s *Service) repair(ctx context.Context, task core.Task) error {
	if !task.Progress.Started {
		return nil
	}
	described, err := s.temporal.DescribeWorkflowExecution(ctx, task.ID, "")
	if err != nil && !isNotFound(err) {
		return err
	}
	switch described.GetWorkflowExecutionInfo().GetStatus() {
	case enums.WORKFLOW_EXECUTION_STATUS_RUNNING, enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW, enums.WORKFLOW_EXECUTION_STATUS_PAUSED:
		return nil
	case enums.WORKFLOW_EXECUTION_STATUS_UNSPECIFIED, enums.WORKFLOW_EXECUTION_STATUS_COMPLETED:
		// The task has just ended, or Temporal has lost it. Postgres holds all that a new workflow needs.
		return s.withSameRun(ctx, task, func(tx *store.TaskTx) error {
			tx.Task.Progress.Started = false
			return nil
		})
	}
	return s.withSameRun(ctx, task, func(tx *store.TaskTx) error {
		return tx.End(ctx, core.System, core.StatusFailed,
			&core.Error{Code: core.CodeTerminated, Message: "its workflow was ended from outside, in Temporal", Retryable: true})
	})
}

// withSameRun changes and wakes a task, unless it has ended or been retried since it was seen.
func (s *Service) withSameRun(ctx context.Context, seen core.Task, change func(*store.TaskTx) error) error {
	return s.store.WithTask(ctx, seen.ID, func(tx *store.TaskTx) error {
		if tx.Task.Status.Final() || tx.Task.Progress.Run != seen.Progress.Run {
			return nil
		}
		tx.Task.WakeAt = &tx.Now
		return change(tx)
	})
}

func isNotFound(err error) bool {
	_, missing := errors.AsType[*serviceerror.NotFound](err)
	return missing
}
