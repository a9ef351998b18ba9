// Package background runs the passes that a process repeats for as long as it lives.
package background

import (
	"context"
	"log/slog"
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
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return
		}
	}
}
