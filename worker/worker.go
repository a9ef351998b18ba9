// Package worker registers the workflow and its activities with Temporal, and runs them.
package worker

import (
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"countersign/activities"
	"countersign/internal/core"
	"countersign/internal/learning"
	"countersign/internal/tasks"
	"countersign/workflows"
)

const (
	// cachedWorkflows bounds the memory of waiting tasks. The rest replay their short histories when woken.
	cachedWorkflows = 1000
	// slots are so many that one namespace's slow calls cannot leave another without.
	slots = 20_000
)

// These settings are the process's, and the embedded server's own workers would fix them first.
func init() {
	worker.SetStickyWorkflowCacheSize(cachedWorkflows)
	// Otherwise the SDK names the build by hashing the whole program, at each start.
	if build, known := debug.ReadBuildInfo(); known {
		worker.SetBinaryChecksum("countersign " + build.Main.Version) //nolint:staticcheck // The embedded server's own workers have no other way to be told.
	}
}

// The SDK's fixed pollers can all wait on the sticky queue, while work that timed out there lies in the normal one.
var pollersForEachQueue = worker.NewPollerBehaviorAutoscaling(worker.PollerBehaviorAutoscalingOptions{InitialNumberOfPollers: 2, MaximumNumberOfPollers: 16})

func newWorker(temporal client.Client, queue string, log *slog.Logger) worker.Worker {
	return worker.New(temporal, queue, worker.Options{
		MaxConcurrentActivityExecutionSize:      slots,
		MaxConcurrentLocalActivityExecutionSize: slots,
		WorkflowTaskPollerBehavior:              pollersForEachQueue,
		// These two bound how long work stands still after a worker dies.
		StickyScheduleToStartTimeout: time.Second,
		MaxHeartbeatThrottleInterval: time.Second,
		WorkerStopTimeout:            2 * time.Second,
		// The detector fires when the machine is merely busy; workflowcheck finds blocking calls instead.
		DeadlockDetectionTimeout: time.Minute,
		Interceptors:             []interceptor.WorkerInterceptor{&guard{log: log}},
	})
}

// Start runs a worker. Stopping it lets the calls that are already claimed end first.
func Start(temporal client.Client, work *activities.Activities, service *tasks.Service, learner *learning.Service, log *slog.Logger) (stop func(), err error) {
	running := newWorker(temporal, core.TaskQueue, log)
	running.RegisterWorkflowWithOptions(workflows.Task, workflow.RegisterOptions{Name: core.WorkflowTask})
	running.RegisterActivityWithOptions(work.Advance, activity.RegisterOptions{Name: core.ActivityAdvance})
	running.RegisterActivityWithOptions(work.AskModel, activity.RegisterOptions{Name: core.ActivityAskModel})
	running.RegisterActivityWithOptions(work.SendCalls, activity.RegisterOptions{Name: core.ActivitySend})
	running.RegisterActivityWithOptions(work.Abort, activity.RegisterOptions{Name: core.ActivityAbort})
	running.RegisterActivityWithOptions(service.HearSignals, activity.RegisterOptions{Name: core.ActivityHear})
	running.RegisterWorkflowWithOptions(workflows.Learn, workflow.RegisterOptions{Name: core.WorkflowLearn})
	running.RegisterActivityWithOptions(learner.Learn, activity.RegisterOptions{Name: core.ActivityLearn})
	if err := running.Start(); err != nil {
		return nil, fmt.Errorf("start the worker: %w", err)
	}
	return func() {
		work.Drain()
		running.Stop()
	}, nil
}
