// Package tasks is what every front door calls: submit, follow, decide, cancel and retry.
// Each writes its row first and tells the workflow second; the sweeper mends a crash in between.
package tasks

import (
	"context"
	"log/slog"

	"go.temporal.io/sdk/client"

	"countersign/boundary"
	"countersign/internal/core"
	"countersign/internal/skills"
	"countersign/internal/store"
)

// Service acts on tasks for authenticated callers.
type Service struct {
	// Admit, if set, says why there is no room for a new task now.
	Admit func(context.Context) error

	store    *store.Store
	policy   *boundary.Policy
	skills   *skills.Market
	temporal client.Client
	log      *slog.Logger
	// closing is closed when the process begins to shut down, which ends waits and streams.
	closing <-chan struct{}
	// quiet leaves the waking of workflows to the caller.
	quiet bool
}

// New returns a Service whose waits and streams end with ctx.
func New(ctx context.Context, db *store.Store, policy *boundary.Policy, market *skills.Market, temporal client.Client, log *slog.Logger) *Service {
	return &Service{store: db, policy: policy, skills: market, temporal: temporal, log: log, closing: ctx.Done()}
}

// Cancel ends a task. Once it returns, no further call of the task is claimed.
func (s *Service) Cancel(ctx context.Context, caller core.Principal, id string) (core.Task, error) {
	return s.change(ctx, caller, id, func(tx *store.TaskTx) error {
		task := &tx.Task
		switch {
		case !caller.Controls(task.Requester, task.Namespace):
			return core.Errorf(core.CodeForbidden, "only its requester or an admin may cancel a task")
		case task.Status == core.StatusCancelled:
			return nil
		case task.Status.Final():
			return core.Errorf(core.CodeConflict, "the task has already ended as %s", task.Status)
		}
		tx.Wake()
		return tx.End(ctx, caller.ID, core.StatusCancelled, core.Errorf(core.CodeCancelled, "%s cancelled it", caller.ID))
	})
}

// Retry reopens a failed task. It goes on from where it stopped, and repeats no call that succeeded.
func (s *Service) Retry(ctx context.Context, caller core.Principal, id string) (core.Task, error) {
	return s.change(ctx, caller, id, func(tx *store.TaskTx) error {
		task := &tx.Task
		switch {
		case task.Requester != caller.ID:
			return core.Errorf(core.CodeForbidden, "only its requester may retry a task, as its calls are made in their name")
		case task.KeyID != caller.KeyID && caller.Scope.Narrows():
			return core.Errorf(core.CodeForbidden, "a narrowed key may retry only the tasks that it submitted")
		case task.Status != core.StatusFailed:
			return core.Errorf(core.CodeConflict, "only a failed task can be retried, and this one is %s", task.Status)
		case task.Progress.Undone:
			return core.Errorf(core.CodeConflict, "some of its steps have been undone, so it cannot go on from where it stopped; submit a new task")
		}
		if err := admit(ctx, tx.Tx, tx.Authority, *task); err != nil {
			return err
		}
		tx.Reopen(caller.ID)
		return nil
	})
}

func (s *Service) change(ctx context.Context, caller core.Principal, id string, change func(*store.TaskTx) error) (core.Task, error) {
	task, err := s.store.Task(ctx, caller.User, id)
	if err != nil {
		return task, err
	}
	task, err = s.changeAndWake(ctx, id, change)
	return s.store.ShownTo(caller.User, task), err
}

func (s *Service) changeAndWake(ctx context.Context, id string, change func(*store.TaskTx) error) (task core.Task, err error) {
	err = s.store.WithTask(ctx, id, func(tx *store.TaskTx) error {
		err := change(tx)
		task = tx.Task
		return err
	})
	if err == nil && task.WakeAt != nil && !s.quiet {
		s.nudge(ctx, task, s.wake)
	}
	return task, err
}
