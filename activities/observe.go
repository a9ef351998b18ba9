package activities

import (
	"context"
	"time"

	"countersign/internal/core"
	"countersign/internal/llm"
	"countersign/internal/telemetry"
)

const outcomeOK = "ok"

// traced returns a context whose spans join the trace of a task's submission.
func (a *Activities) traced(ctx context.Context, taskID string) context.Context {
	if !telemetry.Tracing() {
		return ctx
	}
	standing, _ := a.store.Standing(ctx, taskID) // The activity's own reads meet the same error.
	return telemetry.Resume(ctx, standing.Task.Progress.Trace)
}

// complete asks the models, and measures that.
func (a *Activities) complete(ctx context.Context, request llm.Request) (llm.Reply, error) {
	began := time.Now()
	ctx, span := telemetry.Start(ctx, telemetry.Client, "chat", a.llm.Model)
	reply, err := a.models.Complete(ctx, request)
	outcome := outcomeOK
	if err != nil && ctx.Err() != nil {
		outcome = "cancelled"
	} else if err != nil {
		outcome = "failed"
	}
	telemetry.CountTurn(outcome, reply.Usage, began)
	span.Set("gen_ai.response.model", reply.Model)
	span.Count("gen_ai.usage.input_tokens", reply.Usage.InputTokens)
	span.Count("gen_ai.usage.output_tokens", reply.Usage.OutputTokens)
	span.End(err != nil)
	return reply, err
}

// observedSend is send, measured.
func (a *Activities) observedSend(ctx context.Context, c claim) outcome {
	began := time.Now()
	ctx, span := telemetry.Start(telemetry.Resume(ctx, c.trace), telemetry.Client, "execute_tool", c.call.Tool)
	came := a.send(ctx, c)
	result := outcomeOK
	if came.failure != nil {
		result = string(came.failure.Outcome)
	} else if came.toolError != "" {
		result = "tool_error"
	}
	telemetry.CountCall(core.SourceOf(c.call.Tool), result, began)
	span.Set("countersign.task", c.call.TaskID)
	span.Count("countersign.call", int64(c.call.N))
	span.Count("countersign.attempt", int64(c.call.Attempt))
	span.Set("countersign.outcome", result)
	span.End(result != outcomeOK)
	return came
}
