package activities

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"countersign/internal/core"
	"countersign/internal/llm"
	"countersign/internal/plan"
	"countersign/internal/preview"
	"countersign/internal/store"
)

// maxRetold bounds the calls of one step whose results a model that takes over is shown.
const maxRetold = 20

const (
	handOverNote = "A stored routine began this request and stopped, as things are not as usual. Go on from here, and repeat nothing that is done."
	writingNote  = "All the calls for this request have been made. Write the answer from their results."
)

// errUnusual stands in for a learned guard's own words, which may hold values from other people's tasks.
var errUnusual = errors.New("this is not as it was in the tasks that the skill was learned from")

// stoppedByGuard reports whether a guard of a learned skill has failed.
func (r *round) stoppedByGuard() bool {
	return r.tx.Task.Progress.Replay.Learned && slices.ContainsFunc(r.script.plan.Steps, func(s plan.Step) bool {
		return s.Kind() == plan.KindGuard && failed(r.rows[s.ID])
	})
}

// finishSkill ends the round of a skill that the request matched or the model called, where that
// differs from the end of any other plan. It reports whether it has.
func (r *round) finishSkill(end ending) (done bool, _ error) {
	task, replay := &r.tx.Task, &r.tx.Task.Progress.Replay
	called, hasModel := r.script.turn != nil, len(r.llm.Providers()) > 0
	switch {
	case task.DryRun && !end.whole && end.cause == nil, task.Progress.Undone, task.Progress.Revision != "":
		return false, nil
	case called && end.whole && task.Progress.Round == 1 && replay.Called != "" && !replay.Answers:
		r.tx.Succeed(end.account)
		return true, nil
	case called && r.stoppedByGuard():
		return true, r.handBack(end)
	case called || !task.Matched() || !hasModel:
		return false, nil
	case end.whole && replay.Answers:
		// If no model answers, this stays the output.
		task.Output, replay.Writing = end.account, true
		return true, r.retell(writingNote)
	case !end.whole && replay.Learned && (r.stoppedByGuard() || !end.wrote):
		replay.HandedOver, replay.Broke = true, !r.stoppedByGuard()
		r.tx.Record(core.System, "skill.handed_over", "", store.Detail{"skill": task.Skill, "cause": end.failure().Message})
		if err := r.tx.DropUnsent(r.ctx); err != nil {
			return true, err
		}
		return true, r.retell(handOverNote)
	}
	return false, nil
}

// retell ends the round, and gives the model its calls as if it had made them, a turn for each step.
func (r *round) retell(note string) error {
	outcomes, err := r.tx.Results(r.ctx)
	if err != nil {
		return err
	}
	summaries, err := r.tx.StepSummaries(r.ctx, r.tx.Task.ID, r.tx.Task.Progress.Round)
	if err != nil {
		return err
	}
	var messages []core.Message
	for _, s := range r.script.plan.Steps {
		own := slices.DeleteFunc(slices.Clone(outcomes), func(o store.Outcome) bool { return o.Step != s.ID && !strings.HasPrefix(o.Step, s.ID+"[") })
		turn, replies := core.Message{Role: core.FromAssistant}, []core.Message{}
		for _, outcome := range own[:min(len(own), maxRetold)] {
			id := fmt.Sprintf("call%05d", outcome.N)
			turn.Calls = append(turn.Calls, core.FunctionCall{ID: id, Name: llm.FunctionName(outcome.Tool), Arguments: string(outcome.Args)})
			replies = append(replies, core.Message{Role: core.FromTool, CallID: id, Text: r.excerpt(outcome, 0)})
		}
		if len(own) > maxRetold {
			replies[maxRetold-1].Text += fmt.Sprintf("\n[%d more calls like this were made, numbered %d to %d; %s reads each.]",
				len(own)-maxRetold, own[maxRetold].N, own[len(own)-1].N, readResult)
		}
		if len(own) > 0 {
			messages = append(append(messages, turn), replies...)
		}
	}
	if n := len(messages); n > 0 {
		steps := slices.DeleteFunc(preview.Steps(r.script.plan, summaries, true), func(s core.StepView) bool { return s.Tool == "" })
		messages[n-1].Text += "\n\n[" + note + "\n" + strings.Join(preview.Outcomes(steps), "\n") + "]"
	}
	r.open, r.tx.Task.Progress.Replay.Learned = nil, false
	r.tx.FinishRound(messages)
	return nil
}

// settleForData ends a task that only lacked a model's words for its answer, and reports whether it was one.
func settleForData(tx *store.TaskTx) bool {
	if tx.Task.Progress.Replay.Writing {
		tx.Succeed(tx.Task.Output)
	}
	return tx.Task.Progress.Replay.Writing
}
