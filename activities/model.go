package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"countersign/internal/core"
	"countersign/internal/llm"
	"countersign/internal/store"
)

const cutOffNotice = "Your reply was cut off before its end, so nothing in it was run. Reply again, more briefly. For a long list, use " + proposePlan + " with for_each."

// AskModel takes one turn of the model and stores it. If two attempts race, the first to store wins.
func (a *Activities) AskModel(ctx context.Context, work core.Work) (core.Chunk, error) {
	if ctx = a.traced(ctx, work.TaskID); work.Step != "" {
		return core.Chunk{}, a.askStep(ctx, work)
	}
	var watched atomic.Bool
	watched.Store(true)
	turn := func() (core.Chunk, error) { return a.takeTurn(context.WithoutCancel(ctx), work, &watched) }
	return a.jobs.start(work, &watched, turn).await(ctx, work)
}

func (a *Activities) takeTurn(ctx context.Context, work core.Work, watched *atomic.Bool) (chunk core.Chunk, err error) {
	asking, stop := a.whileAwaited(ctx, work)
	defer stop()
	standing, err := a.store.Standing(asking, work.TaskID)
	// An activity that takes over may come after a turn that was told to wait.
	if outage := standing.Task.Progress.Outage; err != nil || !awaitsTurn(standing.Task, work) || outage != nil && outage.RetryAt.After(standing.At) {
		return chunk, err
	}
	request, skills, err := a.turnRequest(asking, standing)
	if err != nil {
		return chunk, err
	}
	stream, began := a.newTextStream(asking, work, standing.Task.Progress.Conversation != "", stop), time.Now()
	request.OnText, request.OnRestart = stream.add, stream.restart
	reply, failure := a.complete(asking, request)
	stream.close()
	waited := time.Since(began)
	// One slow turn counts at once, and is forgotten by degrees.
	a.modelPace.Store(max(int64(waited), a.modelPace.Load()*7/8))
	if failure != nil && a.closing.Err() != nil {
		return chunk, a.closing.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var followed followThrough
	err = a.store.WithClaim(ctx, work.TaskID, func(tx *store.TaskTx) error {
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
		storeTurn(tx, reply, skills)
		followed, err = a.follow(ctx, tx, work, watched)
		return err
	})
	if err != nil {
		a.scripts.Remove(roundKey{work.TaskID, work.Round}) // Another turn may be stored in its place.
	}
	return core.Chunk{Next: followed.settle(err)}, err
}

// turnRequest returns what the model is shown, and the skills among it.
func (a *Activities) turnRequest(ctx context.Context, standing store.Standing) (llm.Request, []skillFunction, error) {
	rounds, roundsErr := a.store.Rounds(ctx, standing.Task.ID)
	earlier, earlierErr := a.store.Earlier(ctx, standing.Task.Progress)
	skills, err := a.skillFunctions(ctx, a.gate(standing))
	request := a.prompt(standing, earlier, rounds)
	if offer(&request, skills); standing.Task.Progress.Replay.Writing {
		request.Functions = nil
	}
	return request, skills, errors.Join(roundsErr, earlierErr, err)
}

// whileAwaited returns a context that ends at a shutdown, or once the task has no use for the turn.
func (a *Activities) whileAwaited(ctx context.Context, work core.Work) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	changed, stopWatching := a.store.Watch(work.TaskID)
	go func() {
		defer cancel()
		defer stopWatching()
		for {
			select {
			case <-changed.Status:
			case <-time.After(5 * time.Second):
			case <-a.closing.Done():
				return
			case <-ctx.Done():
				return
			}
			if standing, err := a.store.Standing(ctx, work.TaskID); err == nil && !awaitsTurn(standing.Task, work) {
				return
			}
		}
	}()
	return ctx, cancel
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
