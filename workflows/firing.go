package workflows

import (
	"go.temporal.io/sdk/workflow"

	"countersign/internal/core"
)

// Firing is what a Temporal Schedule starts. It only has Postgres asked whether a run is due, and returns the answer.
func Firing(ctx workflow.Context, scheduleID string) (outcome string, err error) {
	err = durably(ctx, core.ActivityFire, "start the run that is due", scheduleID, &outcome)
	return outcome, err
}
