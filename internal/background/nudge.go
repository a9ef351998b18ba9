package background

import (
	"context"
	"log/slog"
	"time"
)

// nudgeWait is how long a caller waits on Temporal, once their change is safely stored.
const nudgeWait = 3 * time.Second

// Nudge tells Temporal of a change that is already committed. If that fails, a sweeper will.
// tell has until timeout, though its caller may have stopped waiting. about goes into the log.
func Nudge(ctx context.Context, log *slog.Logger, about slog.Attr, timeout time.Duration, tell func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	go func() {
		defer cancel()
		if err := tell(ctx); err != nil {
			log.Warn("Temporal could not be told of a change; it will be told again", about, "error", err)
		}
	}()
	_ = Pause(ctx, nudgeWait) // It is cut short when tell returns.
}
