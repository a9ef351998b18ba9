package worker

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"

	"countersign/internal/background"
	"countersign/internal/core"
	"countersign/internal/store"
)

// guard stands at the edge of every activity. It heartbeats, says whether a failure is worth
// retrying, and keeps the failure's text, which could hold data, in the log and out of history.
type guard struct {
	interceptor.WorkerInterceptorBase
	log *slog.Logger
}

func (g *guard) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &guarded{interceptor.ActivityInboundInterceptorBase{Next: next}, g.log}
}

type guarded struct {
	interceptor.ActivityInboundInterceptorBase
	log *slog.Logger
}

func (g *guarded) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (result any, err error) {
	info := activity.GetInfo(ctx)
	if !info.IsLocalActivity {
		defer heartbeat(ctx)()
	}
	err = background.Guarded(func() error {
		result, err = g.Next.ExecuteActivity(ctx, in)
		return err
	})
	if err == nil {
		return result, nil
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	// A core.Error here is one that no retry changes, such as a workflow started for no task.
	permanent := errors.Is(err, background.ErrPanic) || store.Permanent(err) || core.CodeOf(err) != core.CodeInternal
	if permanent || info.Attempt <= 1 && !errors.Is(err, context.Canceled) {
		g.log.Error("an activity failed", "activity", info.ActivityType.Name, "task", info.WorkflowExecution.ID, "retried", !permanent, "error", err)
	}
	return nil, temporal.NewApplicationErrorWithOptions("see the service's log", string(core.CodeOf(err)),
		temporal.ApplicationErrorOptions{NonRetryable: permanent, Category: temporal.ApplicationErrorCategoryBenign})
}

// heartbeat tells Temporal that the activity lives, until stop is called.
func heartbeat(ctx context.Context) (stop func()) {
	done := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		ticker := time.NewTicker(time.Second)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				activity.RecordHeartbeat(ctx)
			case <-done:
				return
			}
		}
	})
	return func() { close(done); beating.Wait() }
}
