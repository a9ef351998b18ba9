package workflows

import (
	"go.temporal.io/sdk/workflow"

	"countersign/internal/core"
)

// maxBatches keeps the history short. If tasks still wait after that, another workflow is started.
const maxBatches = 50

// Learn has the harness look at the tasks that have ended since it last did, a batch at a time.
func Learn(ctx workflow.Context) error {
	for batch, more := 0, true; more && batch < maxBatches; batch++ {
		if err := durably(ctx, core.ActivityLearn, "learn from a batch of tasks", struct{}{}, &more); err != nil {
			return err
		}
	}
	return nil
}
