package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"countersign/internal/background"
	"countersign/internal/core"
	"countersign/internal/sources"
	"countersign/internal/telemetry"
)

const (
	// lateWindow is how long past its timeout a write is still listened to.
	lateWindow = 15 * time.Minute
	// maxAuditedResult is the largest result that the audit log holds a copy of, besides its digest.
	maxAuditedResult = 8 << 10
	// maxTaskSecrets bounds the credentials that a task remembers from its results.
	maxTaskSecrets = 100
)

// An outcome is what came of a claim: a result, or a failure to get one.
type outcome struct {
	claim   claim
	failure *sources.Failure

	result json.RawMessage
	digest string
	// toolError is the tool's own account of why it failed, and empty if it did not.
	toolError string
	// value is nil if the result is too large to audit, or private.
	value   any
	secrets []string
}

func (c claim) unsent(why string) outcome {
	return outcome{claim: c, failure: &sources.Failure{Outcome: sources.NotSent, Message: why}}
}

func (c claim) unknown(why string) outcome {
	return outcome{claim: c, failure: &sources.Failure{Outcome: sources.Unknown, Message: why}}
}

// launch sends a claimed call. Exactly one outcome lands by its timeout; a later one is stored by itself.
func (s *shipment) launch(c claim, landed chan<- outcome) {
	source, work := core.SourceOf(c.call.Tool), s.work
	timeout := fmt.Sprintf("source %s did not answer within %s", source, s.timeouts[source])
	// A read is dropped at a timeout or a shutdown. A write is heard out.
	parent, until := s.closing, c.giveUpAt
	if c.call.Risk != core.RiskRead {
		parent, until = context.Background(), until.Add(lateWindow)
	}
	ctx, cancel := context.WithDeadline(parent, until)
	timer := time.AfterFunc(time.Until(c.giveUpAt), func() { landed <- c.unknown(timeout) })
	go func() {
		defer cancel()
		came := c.unknown("Countersign met an internal error")
		if err := background.Guarded(func() error { came = s.observedSend(ctx, c); return nil }); err != nil {
			s.log.Error("a call failed inside Countersign", "task", work.TaskID, "error", err)
		}
		if timer.Stop() {
			landed <- came
		} else if came.failure == nil || came.failure.Outcome != sources.Unknown {
			if err := s.storeOutcomes(work, []outcome{came}); err != nil {
				s.log.Error("a late result could not be stored", "task", work.TaskID, "error", err)
			}
		}
	}()
}

func (a *Activities) send(ctx context.Context, c claim) outcome {
	source := core.SourceOf(c.call.Tool)
	result, err := a.sources.Send(ctx, sources.Call{
		Source: source, Tool: c.call.Tool[len(source)+1:], Pin: c.call.Pin, Args: c.call.Args,
		User: c.requester, Namespace: c.namespace, TaskID: c.call.TaskID, CallID: c.call.ID(), SendBy: c.giveUpAt, Trace: telemetry.Parent(ctx),
	})
	if failure, known := errors.AsType[*sources.Failure](err); known {
		return outcome{claim: c, failure: failure}
	} else if err != nil {
		return c.unknown(err.Error())
	}
	stored, err := core.Encode(result)
	if err != nil {
		return c.unknown("the result is not valid JSON")
	}
	value := result.Value()
	came := outcome{claim: c, result: a.policy.Secrets().Scrub(stored), secrets: core.Harvest(value, maxTaskSecrets)}
	came.digest = core.Digest(string(came.result))
	if len(stored) <= maxAuditedResult && !c.call.Private() {
		came.value = value
	}
	if result.IsError {
		came.toolError = resultText(result)
	}
	return came
}
