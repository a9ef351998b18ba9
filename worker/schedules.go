package worker

import (
	"context"
	"fmt"
	"log/slog"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/workflow"

	"countersign/internal/core"
	"countersign/workflows"
)

// StartSchedules runs the worker for schedules' firings. They have a queue of their own, so that a backlog of tasks delays none.
func StartSchedules(temporal client.Client, fire func(context.Context, string) (string, error), log *slog.Logger) (stop func(), err error) {
	running := newWorker(temporal, core.ScheduleQueue, log)
	running.RegisterWorkflowWithOptions(workflows.Firing, workflow.RegisterOptions{Name: core.WorkflowFiring})
	running.RegisterActivityWithOptions(fire, activity.RegisterOptions{Name: core.ActivityFire})
	if err := running.Start(); err != nil {
		return nil, fmt.Errorf("start the schedules' worker: %w", err)
	}
	return running.Stop, nil
}
