// Package background runs what no caller waits for: the passes that a process repeats, and work that outlasts a request.
package background

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// passTimeout keeps one pass that hangs from ending them all.
const passTimeout = time.Minute

// Every runs pass, then waits for interval, until ctx ends. It logs only the first of a spell of
// failures, as an outage would otherwise fill the log.
func Every(ctx context.Context, log *slog.Logger, interval time.Duration, what string, pass func(context.Context) error) {
	for failing := false; ; {
		bounded, cancel := context.WithTimeout(ctx, passTimeout)
		err := pass(bounded)
		cancel()
		if err != nil && !failing && ctx.Err() == nil {
			log.Warn("the service cannot "+what+"; it keeps trying", "error", err)
		}
		failing = err != nil
		if Pause(ctx, interval) != nil {
			return
		}
	}
}

// Start runs loops side by side. stop ends their context, and waits for them.
func Start(loops ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, loop := range loops {
		running.Go(func() { loop(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// Pause waits for duration. If ctx ends first, it says why.
func Pause(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
