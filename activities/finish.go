package activities

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"countersign/internal/core"
	"countersign/internal/plan"
	"countersign/internal/plan/expr"
	"countersign/internal/preview"
)

// maxOutput bounds the data in a plan's output. The calls keep their results whole.
const maxOutput = 64 << 10

// finish ends a round that has nothing more to send: the task ends, or the model takes its next turn.
func (r *round) finish(whole bool) error {
	progress := &r.tx.Task.Progress
	if whole = whole && r.refusal == "" && progress.Revision == ""; whole {
		if err := r.tidy(); err != nil {
			return err
		}
	}
	if r.script.direct {
		return r.handBack(ending{whole: whole})
	}
	end, err := r.ending(whole)
	if err != nil {
		return err
	}
	switch done, err := r.finishSkill(end); {
	case done:
		return err
	case r.tx.Task.DryRun && !whole && end.cause == nil:
		end.account = "Dry run: nothing was changed. It stopped at a step that waits.\n" + end.account
		if err := r.tx.DropUnsent(r.ctx); err != nil {
			return err
		}
	case r.script.turn != nil && (whole || !end.wrote || progress.Revision != ""):
		// A plan that has begun to write is not the model's to repair: a person retries just what failed.
		return r.handBack(end)
	case !whole:
		r.tx.Task.Output = end.account
		return r.end(core.StatusFailed, end.failure())
	}
	r.tx.Succeed(end.account)
	return nil
}

// tidy concludes the undos and rechecks that a round which went well has left over, and the requests for them.
func (r *round) tidy() error {
	if r.script.undoes || r.script.rechecks {
		left, err := r.tx.CallsUnder(r.ctx, "", core.CallProposed, core.CallReady, core.CallNotSent)
		if err != nil {
			return err
		}
		r.giveUp(left, core.CallSkipped, notNeeded)
		r.again = false
	}
	return r.tx.Withdraw(r.ctx, func(request core.Request) bool { return request.Kind.Consents() })
}

// An ending is how a plan came out.
type ending struct {
	whole, wrote bool
	account      string
	// cause is the first thing that went wrong.
	cause *core.Error
}

func (e ending) failure() *core.Error {
	return cmp.Or(e.cause, core.Errorf(core.CodeStepFailed, "a step could not run"))
}

func (r *round) ending(whole bool) (end ending, err error) {
	summaries, err := r.tx.StepSummaries(r.ctx, r.tx.Task.ID, r.tx.Task.Progress.Round)
	if err != nil {
		return end, err
	}
	steps := preview.Steps(r.script.plan, summaries, true)
	end.whole, end.wrote = whole, slices.ContainsFunc(steps, func(s core.StepView) bool {
		return s.Calls[core.CallSucceeded]+s.Calls[core.CallFailed] > 0 && !r.reads(s.Tool)
	})
	if end.account, err = r.account(steps, whole); err == nil && !whole {
		end.cause, err = r.cause(steps)
	}
	return end, err
}

// account is the plan's answer. Without one, it lists the steps, and the value of each that no other refers to.
func (r *round) account(steps []core.StepView, whole bool) (string, error) {
	top, limit, lines := r.script.top(), maxOutput, preview.Outcomes(steps)
	if r.script.turn != nil {
		limit = r.models.ResultBudget()
	}
	if whole && r.script.plan.Answer != "" {
		scope, err := r.values.scope(top, r.script.plan.AnswerReads())
		if err != nil {
			return "", err
		}
		answer, fault := r.script.plan.FillAnswer(scope)
		if fault == nil {
			return share([]string{answer}, limit), nil
		}
		lines = append(lines, "All of it ran, but its answer could not be written: "+fault.Error())
	}
	var data []string
	for _, s := range top.steps {
		if !r.worthTelling(s) {
			continue
		}
		value, err := r.values.of(top, s)
		if err != nil {
			return "", err
		}
		data = append(data, s.ID+": "+asText(value))
	}
	return strings.TrimSpace(strings.Join(lines, "\n") + "\n\n" + share(data, limit)), nil
}

func (r *round) worthTelling(s plan.Step) bool {
	row := r.rows[s.ID]
	switch kind := s.Kind(); {
	case kind == plan.KindSleep || kind == plan.KindGuard, row == nil, row.Skipped:
		return false
	case kind == plan.KindTool && row.Count(core.CallSucceeded) == 0, kind != plan.KindTool && (!finished(row) || failed(row)):
		return false
	}
	return !slices.ContainsFunc(r.script.plan.Steps, func(other plan.Step) bool {
		reader := r.rows[other.ID]
		return reader != nil && reader.Error == "" && other.Kind() != plan.KindGuard && slices.Contains(other.Reads(), s.ID)
	})
}

// share joins texts, each cut to its share of a limit.
func share(texts []string, limit int) string {
	for i, text := range texts {
		if part := limit / len(texts); len(text) > part {
			texts[i] = fmt.Sprintf("%s… (%d bytes in all; the task's calls hold each result whole)", core.Prefix(text, part), len(text))
		}
	}
	return strings.Join(texts, "\n")
}

func asText(value any) string {
	text, _ := expr.Text(value) // What was decoded can be encoded.
	return text
}

func (r *round) cause(steps []core.StepView) (cause *core.Error, err error) {
	if r.refusal != "" {
		return core.Errorf(core.CodeStepFailed, "%s", r.refusal), nil
	}
	calls, err := r.tx.CallsUnder(r.ctx, "", core.CallFailed)
	explain := func(kind func(string) bool) *core.Error {
		for _, s := range steps {
			at := slices.IndexFunc(calls, func(call *core.Call) bool { return call.Step == s.ID || strings.HasSuffix(call.Step, "."+s.ID) })
			if kind(s.Kind) && s.Error != "" {
				return core.Errorf(core.CodeStepFailed, "%s", s.Error)
			} else if kind(s.Kind) && at >= 0 {
				return &core.Error{Code: core.CodeStepFailed, Retryable: true, Message: fmt.Sprintf(
					"step %q: %s of %s failed: %s", calls[at].Step, core.Count(s.Calls[core.CallFailed], "call"), s.Tool, calls[at].Note)}
			}
		}
		return nil
	}
	cause = explain(func(kind string) bool { return kind != preview.KindUndo })
	if cause != nil && r.tx.Task.Progress.Undone {
		cause.Retryable = false
		if undo := explain(func(kind string) bool { return kind == preview.KindUndo }); undo != nil {
			cause.Message += ". Undoing it failed too, and stopped there: " + undo.Message
		} else {
			cause.Message += ". The steps that have an undo were undone"
		}
	}
	return cause, err
}
