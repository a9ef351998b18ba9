package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"countersign/internal/core"
)

const (
	signalBatch = 1000
	// After calmRefusals signals without proof, more are left to gather for floodPause. So a
	// flood costs one audit event a second, and each signal in it is still heard.
	calmRefusals = 10
	floodPause   = time.Second
)

// decisions are the signals by which people decide. The workflow only passes them on.
type decisions struct {
	workflow.ReceiveChannel
	heard, refused int
}

func newDecisions(ctx workflow.Context) *decisions {
	return &decisions{ReceiveChannel: workflow.GetSignalChannelWithOptions(ctx, core.SignalDecision, workflow.SignalChannelOptions{
		Description: "Decide on an open request. The workflow's current details show what to send.",
	})}
}

// hear has the signals that have come checked. One that cannot be checked does the task no harm.
func (d *decisions) hear(ctx workflow.Context, taskID string) {
	if d.Len() > 0 && d.refused >= calmRefusals {
		_ = workflow.Sleep(ctx, floodPause)
	}
	// Only those that are here now, lest a flood keep the task from its work.
	for left := d.Len(); left > 0; left -= signalBatch {
		signals := core.Signals{TaskID: taskID, Run: workflow.GetInfo(ctx).WorkflowExecution.RunID, First: d.heard}
		for range min(left, signalBatch) {
			signals.Payloads = append(signals.Payloads, d.next())
		}
		refused := len(signals.Payloads)
		_ = keepBooks(ctx, core.ActivityHear, signals, &refused)
		d.heard, d.refused = d.heard+len(signals.Payloads), d.refused+refused
	}
}

// next takes a payload undecoded, as the SDK would drop a malformed one unseen.
func (d *decisions) next() string {
	var raw converter.RawValue
	if d.ReceiveAsync(&raw); len(raw.Payload().GetData()) > core.MaxSignal {
		return ""
	}
	return string(raw.Payload().GetData())
}

// blanks are the fields that a person must fill in for a decision.
var blanks = map[core.Decision]string{core.DecisionRevise: `, "comment": "WHAT TO CHANGE"`, core.DecisionAnswer: `, "answer": "YOUR ANSWER"`}

// details is the Markdown that Temporal Web shows of a task.
func details(next core.Next) string {
	text := "The task is **" + string(next.Status) + "**."
	for _, request := range next.Requests {
		text += fmt.Sprintf("\n\n### It needs %s\n\n[Read the request](%s) first, or run `countersign approvals show %s`.\n\n"+
			"To decide in Countersign's own Temporal Web, send the signal `%s` with one of:\n", request.For, request.Link, request.ID, core.SignalDecision)
		for _, decision := range request.Kind.Decisions() {
			text += fmt.Sprintf("\n`{\"decision\": %q, \"digest\": %q%s}`\n", decision, request.Digest, blanks[decision])
		}
		first := string(request.Kind.Decisions()[0])
		if request.Kind == core.KindInput {
			first += " -m ANSWER"
		}
		text += fmt.Sprintf("\nFrom any other, send what `countersign approvals token %s %s` prints.", request.ID, first)
	}
	return text
}
