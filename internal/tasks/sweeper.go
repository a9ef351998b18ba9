package tasks

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"golang.org/x/sync/errgroup"

	"countersign/internal/background"
	"countersign/internal/core"
)

const (
	wakeInterval = time.Second
	wakeBatch    = 500
	// wakeAgain is how long a woken workflow has to look at its task before it is woken again.
	wakeAgain      = 10 * time.Second
	repairInterval = 5 * time.Second
	// patrolBatch open tasks are checked each time, in turn, whatever Temporal's lists say.
	patrolBatch = 5
)

// Sweep mends what a crash or an operator left between Postgres and Temporal, until ctx ends.
// Any number of processes may run it.
func (s *Service) Sweep(ctx context.Context) {
	var loops sync.WaitGroup
	loops.Go(func() { background.Every(ctx, s.log, wakeInterval, "wake tasks", s.wakeDue) })
	since, after := time.Now().Add(-time.Hour), ""
	loops.Go(func() {
		background.Every(ctx, s.log, repairInterval, "close terminated tasks", func(ctx context.Context) error { return s.closeTerminated(ctx, &since) })
	})
	loops.Go(func() {
		background.Every(ctx, s.log, repairInterval, "check open tasks", func(ctx context.Context) error { return s.patrol(ctx, &after) })
	})
	loops.Wait()
}

func (s *Service) wakeDue(ctx context.Context) error {
	due, err := s.store.DueWakes(ctx, wakeBatch, wakeAgain)
	if err != nil {
		return err
	}
	return each(ctx, due, s.wake)
}

func each(ctx context.Context, tasks []core.Task, do func(context.Context, core.Task) error) error {
	var group errgroup.Group
	group.SetLimit(8)
	for _, task := range tasks {
		group.Go(func() error { return do(ctx, task) })
	}
	return group.Wait()
}

func (s *Service) closeTerminated(ctx context.Context, since *time.Time) error {
	// The lists lag, so each pass looks a little way back.
	next := time.Now().Add(-time.Minute)
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: fmt.Sprintf(
		`WorkflowType = '%s' AND ExecutionStatus IN ('Terminated', 'Canceled', 'Failed', 'TimedOut') AND CloseTime > '%s'`,
		core.WorkflowTask, since.UTC().Format(time.RFC3339))}
	for {
		listed, err := s.temporal.ListWorkflow(ctx, request)
		if err != nil {
			return err
		}
		var ids []string
		for _, execution := range listed.GetExecutions() {
			ids = append(ids, execution.GetExecution().GetWorkflowId())
		}
		open, err := s.store.OpenTasks(ctx, ids)
		if err != nil {
			return err
		}
		// A reset also ends a run as terminated, and the next may begin from an outdated look at its task.
		if err := each(ctx, open, s.wake); err != nil {
			return err
		}
		if request.NextPageToken = listed.GetNextPageToken(); len(request.NextPageToken) == 0 {
			*since = next
			return nil
		}
	}
}

func (s *Service) patrol(ctx context.Context, after *string) error {
	open, err := s.store.OpenTasksAfter(ctx, *after, patrolBatch)
	if *after = ""; len(open) == patrolBatch {
		*after = open[len(open)-1].ID
	}
	if err != nil {
		return err
	}
	return each(ctx, open, s.repair)
}
