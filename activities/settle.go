package activities

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"countersign/internal/core"
	"countersign/internal/sources"
	"countersign/internal/store"
)

// settle writes outcomes into the ledger, on time or late.
func settle(ctx context.Context, tx *store.TaskTx, work core.Work, outcomes []outcome) error {
	if len(outcomes) == 0 {
		return nil
	}
	numbers := make([]int, len(outcomes))
	for i, came := range outcomes {
		numbers[i] = came.claim.call.N
	}
	calls, err := byNumber(ctx, tx, numbers)
	if err != nil {
		return err
	}
	results := map[int]json.RawMessage{}
	for _, came := range outcomes {
		call := calls[came.claim.call.N]
		if call == nil || call.Digest != came.claim.call.Digest {
			continue // It was made and claimed by a transaction that did not commit.
		}
		was := call.Status
		remember(tx, came.secrets)
		if apply(tx, work, call, came) {
			results[call.N] = came.result
			tx.Task.Progress.NoteRead(core.SourceOf(call.Tool))
		}
		audit(tx, call, came)
		if call.Status == core.CallFailed && was != core.CallFailed && came.claim.guards == 0 {
			halt(tx, work)
		}
		if was == core.CallUnknown && call.Status != was {
			if err := tx.CloseReconcile(ctx, call); err != nil {
				return err
			}
		}
	}
	tx.SaveCalls(slices.Collect(maps.Values(calls)), results)
	return nil
}

// halt stops the round of a call that has failed, unless the plan lets it go on.
func halt(tx *store.TaskTx, work core.Work) {
	if !work.Continues && !work.Contained && work.Round == tx.Task.Progress.Round {
		tx.Task.Progress.Halted = true
	}
}

// apply is the ledger's table: what an outcome makes of a call. It reports whether to keep the result.
func apply(tx *store.TaskTx, work core.Work, call *core.Call, came outcome) (keep bool) {
	claimed := came.claim.call
	open := (call.Status == core.CallSending || call.Status == core.CallUnknown) &&
		call.Attempt == claimed.Attempt && call.Deadline.Equal(*claimed.Deadline)
	worked := came.failure == nil && came.toolError == ""
	switch {
	case worked && call.Status == core.CallSucceeded:
		return call.Note != "" // A person said so, and now the result has come too.
	case worked && (open || call.Status != core.CallSending || call.Risk != core.RiskRead):
		// However late, this is proof that it happened: no later attempt may fail it or send it again.
		tx.Conclude(call, core.CallSucceeded, "")
		return true
	case !open:
	case came.failure == nil && !call.InDoubt:
		tx.Conclude(call, core.CallFailed, came.toolError)
		return true
	case came.failure == nil || came.failure.Outcome == sources.Refused && call.InDoubt:
		// The refusal may well be because the first attempt worked.
		call.RetryAt = nil
		call.Note = tx.Mask("an earlier attempt got no answer, and the next was refused: " + core.Shorten(came.cause(), 500))
	case came.failure.Outcome == sources.Refused:
		tx.Conclude(call, core.CallFailed, came.cause())
	case came.failure.Outcome == sources.NotSent && !call.InDoubt:
		release(tx, work, call, came.cause())
	case call.RetryAt != nil:
		call.RetryAt, call.Note = backoff(tx, call), tx.Mask(came.cause())
	case call.Risk == core.RiskRead:
		tx.Conclude(call, core.CallFailed, came.cause())
	default:
		// The claim stays open until its deadline: the source may still be at work.
		call.Note = tx.Mask(came.cause())
	}
	return false
}

// release closes a claim on proof that nothing was sent.
func release(tx *store.TaskTx, work core.Work, call *core.Call, why string) {
	switch {
	case tx.Task.Status.Final():
		tx.Conclude(call, core.CallNotSent, why)
	case call.Tries >= triesAllowed(work, call):
		tx.Conclude(call, core.CallFailed, why)
	default:
		call.Status, call.Note, call.RetryAt = core.CallReady, tx.Mask(why), backoff(tx, call)
	}
}

func backoff(tx *store.TaskTx, call *core.Call) *time.Time {
	return new(tx.Now.Add(100 * time.Millisecond << min(call.Tries, maxTries)))
}

func (o outcome) cause() string {
	if o.failure != nil {
		return o.failure.Message
	}
	return o.toolError
}

func (o outcome) refused() bool {
	return o.toolError != "" || o.failure != nil && o.failure.Outcome == sources.Refused
}

func (o outcome) decoded() any {
	var result core.Result
	_ = json.Unmarshal(o.result, &result) // It was encoded from one.
	return result.Value()
}

func remember(tx *store.TaskTx, secrets []string) {
	known := &tx.Task.Progress.Secrets
	for _, secret := range secrets {
		if len(*known) < maxTaskSecrets && !slices.Contains(*known, secret) {
			*known = append(slices.Clip(*known), secret)
		}
	}
}

func audit(tx *store.TaskTx, call *core.Call, came outcome) {
	detail := store.Detail{"call": call.ID(), "attempt": came.claim.call.Attempt, "status": call.Status}
	action := "call.answered"
	if came.failure != nil {
		action, detail["note"] = "call.unanswered", came.failure.Message
	} else {
		detail["is_error"], detail["result_digest"], detail["result"] = came.toolError != "", came.digest, came.value
	}
	tx.Record(tx.Task.Requester, action, call.Tool, detail)
}
