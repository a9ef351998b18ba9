package workflows

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"countersign/internal/core"
)

const (
	// heartbeatTimeout bounds how long work stands still after its worker dies.
	heartbeatTimeout = 5 * time.Second
	// Activities bound their own time; this only has to be longer.
	attemptTimeout     = 30 * 24 * time.Hour
	bookkeepingTimeout = 5 * time.Minute
	// idlePause keeps a step that could send nothing from being dispatched again at once.
	idlePause = 250 * time.Millisecond
)

// Passing faults, such as a database outage, are retried for as long as they last.
var untilItWorks = &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumInterval: 3 * time.Second}

// locally runs an activity once inside the workflow task, at a fraction of an ordinary one's cost.
func locally(ctx workflow.Context, name, summary string, input, output any) error {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout: bookkeepingTimeout, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1}, Summary: summary,
	})
	return workflow.ExecuteLocalActivity(ctx, name, input).Get(ctx, output)
}

// durably runs an ordinary activity, whose retries add nothing to the history.
func durably(ctx workflow.Context, name, summary string, input, output any) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: attemptTimeout, HeartbeatTimeout: heartbeatTimeout, RetryPolicy: untilItWorks, Summary: summary,
	})
	return workflow.ExecuteActivity(ctx, name, input).Get(ctx, output)
}

func passing(err error) bool {
	failure, fromActivity := errors.AsType[*temporal.ApplicationError](err)
	return err != nil && (!fromActivity || !failure.NonRetryable())
}

func keepBooks(ctx workflow.Context, name string, input, output any) error {
	err := locally(ctx, name, "", input, output)
	if passing(err) {
		return durably(ctx, name, "", input, output)
	}
	return err
}

// asMarkdown keeps a tool's name as text in a summary, which Temporal Web renders.
var asMarkdown = strings.NewReplacer(`\`, `\\`, "[", `\[`, "<", `\<`, "*", `\*`, "`", "\\`")

func describe(work core.Work) (activity, summary string) {
	switch {
	case work.Tool == "":
		return core.ActivityAskModel, fmt.Sprintf("model, round %d", work.Round)
	case work.Calls > 1:
		return core.ActivitySend, fmt.Sprintf("%s, %d calls", asMarkdown.Replace(work.Tool), work.Calls)
	}
	return core.ActivitySend, asMarkdown.Replace(work.Tool)
}

// perform runs work, a chunk to an activity, and returns what is next if that came with its end.
// Quick work that proves slow goes on in an ordinary activity.
func perform(ctx workflow.Context, work core.Work) (*core.Next, error) {
	activity, summary := describe(work)
	var chunk core.Chunk
	var err error
	if work.Quick {
		err = locally(ctx, activity, summary, work, &chunk)
	}
	if !work.Quick || passing(err) {
		chunk = core.Chunk{More: true, After: work.After}
	} else if err != nil {
		return nil, err
	}
	tookOver := work.Quick && chunk.More
	for chunk.More {
		work.After, chunk = chunk.After, core.Chunk{}
		if err := durably(ctx, activity, summary, work, &chunk); err != nil {
			return nil, err
		}
		if workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			return chunk.Next, nil
		}
	}
	if work.Tool != "" && chunk.Sent == 0 && !tookOver {
		return nil, workflow.Sleep(ctx, idlePause)
	}
	return chunk.Next, nil
}
