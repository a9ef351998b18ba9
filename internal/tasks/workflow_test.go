package tasks

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"countersign/internal/core"
)

func TestASlowStartOutlastsItsCallersWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		service, began, ended := &Service{log: slog.New(slog.DiscardHandler)}, time.Now(), make(chan error)
		service.nudge(t.Context(), core.Task{}, func(ctx context.Context, _ core.Task) error {
			time.Sleep(workflowTaskTimeout)
			ended <- ctx.Err()
			return nil
		})
		assert.Equal(t, 3*time.Second, time.Since(began))
		assert.NoError(t, <-ended)

		began = time.Now()
		service.nudge(t.Context(), core.Task{}, func(context.Context, core.Task) error { return nil })
		assert.Zero(t, time.Since(began), "a quick one is not waited out")
	})
}
