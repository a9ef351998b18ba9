package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"countersign/internal/core"
	"countersign/internal/llm"
	"countersign/internal/store"
)

const cutOffNotice = "Your reply was cut off before its end, so nothing in it was run. Reply again, more briefly. For a long list, use " + proposePlan + " with for_each."

// AskModel takes one turn of the model and stores it. If two attempts race, the first to store wins.
func (a *Activities) AskModel(ctx context.Context, work core.Work) error {
	if work.Step != "" {
		return a.askStep(ctx, work)
	}
	standing, err := a.store.Standing(ctx, work.TaskID)
	if err != nil {
		return err
	}
	rounds, err := a.store.Rounds(ctx, work.TaskID)
	if err != nil || !awaitsTurn(standing.Task, work) {
		return err
	}
	earlier, err := a.store.Earlier(ctx, standing.Task.Progress)
	if err != nil {
		return err
	}
	functions, err := a.skillFunctions(ctx, a.gate(standing))
	if err != nil {
		return err
	}
	asking, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(a.closing, stop)()
	stream := a.newTextStream(asking, work, standing.Task.Progress.Conversation != "", stop)
	request := a.prompt(standing, earlier, rounds)
	if offer(&request, functions); standing.Task.Progress.Replay.Writing {
		request.Functions = nil
	}
	request.OnText, request.OnRestart = stream.add, stream.restart
	began := time.Now()
	reply, failure := a.models.Complete(asking, request)
	waited := time.Since(began)
	stream.close()
	if failure != nil && asking.Err() != nil && !stream.taskEnded() {
		return asking.Err()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	return a.store.WithTask(ctx, work.TaskID, func(tx *store.TaskTx) error {
		if err := countUsage(ctx, tx, reply.Usage); err != nil || !awaitsTurn(tx.Task, work) {
			return err
		}
		if (failure != nil || reply.CutOff || len(reply.Message.Calls) > 0) && settleForData(tx) {
			return nil
		} else if failure != nil {
			return a.noteOutage(ctx, tx, failure)
		}
		stream.finish(tx)
		tx.Task.Progress.ModelTime += waited
		storeTurn(tx, reply, functions)
		return nil
	})
}

func awaitsTurn(task core.Task, work core.Work) bool {
	return !task.Status.Final() && task.Progress.Round == work.Round && task.Progress.Turns < work.Round
}

func countUsage(ctx context.Context, tx *store.TaskTx, usage core.Usage) error {
	tx.Task.Usage.Add(usage)
	_, err := tx.Spend(ctx, tx.Authority.QuotasOver(tx.Task.Namespace), store.Use{Tokens: usage.InputTokens + usage.OutputTokens})
	return err
}

func storeTurn(tx *store.TaskTx, reply llm.Reply, functions []skillFunction) {
	progress, turn := &tx.Task.Progress, reply.Message
	progress.Turns, progress.Outage = progress.Round, nil
	if reply.CutOff {
		turn = core.Message{Role: core.FromAssistant, Text: cmp.Or(turn.Text, "(cut off)")}
	}
	tx.SetStatus(core.StatusRunning, "")
	round := core.Round{N: progress.Round, Turn: &turn}
	misfit := callSkill(tx, &round, functions)
	tx.AddRound(round, reply.Usage.InputTokens+reply.Usage.OutputTokens)
	tx.Record(tx.Task.Requester, "model.replied", "", store.Detail{
		"round": progress.Round, "model": reply.Model, "calls": len(turn.Calls), "cut_off": reply.CutOff, "usage": reply.Usage,
	})
	tx.Emit(core.EventTurn, core.TurnEvent{Round: progress.Round})
	switch {
	case reply.CutOff:
		progress.Stumbles++
		tx.FinishRound([]core.Message{{Role: core.FromUser, Text: cutOffNotice}})
	case misfit != nil:
		progress.Stumbles++
		tx.FinishRound([]core.Message{{Role: core.FromTool, CallID: turn.Calls[0].ID, Text: refused(misfit.Error())}})
	case len(turn.Calls) == 0:
		tx.Succeed(turn.Text)
	}
}

// noteOutage sets when to ask again, which the workflow waits for on a durable timer, or fails the task.
func (a *Activities) noteOutage(ctx context.Context, tx *store.TaskTx, failure error) error {
	cause, known := errors.AsType[*llm.Error](failure)
	if !known {
		return failure
	}
	if !cause.Retryable {
		return tx.End(ctx, core.System, core.StatusFailed, core.Errorf(core.CodeModelFailed, "%s", cause.Message))
	}
	outage := core.Outage{Since: tx.Now, Cause: tx.Mask(cause.Message)}
	if earlier := tx.Task.Progress.Outage; earlier != nil {
		outage.Since = earlier.Since
	}
	lasted := tx.Now.Sub(outage.Since)
	left := a.llm.RetryFor.Duration - lasted
	if left <= 0 || cause.RetryAfter > left {
		return tx.End(ctx, core.System, core.StatusFailed, &core.Error{
			Code: core.CodeModelUnavailable, Retryable: true,
			Message: fmt.Sprintf("no model is available within %s: %s", a.llm.RetryFor, cause.Message),
		})
	}
	outage.RetryAt = tx.Now.Add(max(cause.RetryAfter, min(max(lasted/2, 500*time.Millisecond), 30*time.Second, left)))
	tx.Task.Progress.Outage = &outage
	return nil
}
