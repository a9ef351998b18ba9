package activities

import (
	"encoding/json"
	"fmt"
	"slices"

	"countersign/internal/core"
	"countersign/internal/store"
)

// handBack stores what the model is told of each call in its turn, so that later turns need not read the results again.
func (r *round) handBack(end ending) error {
	replies := make([]core.Message, len(r.script.turn.Calls))
	useful := false
	for i, call := range r.script.turn.Calls {
		text, ran, err := r.reply(i, call, end)
		if err != nil {
			return err
		}
		replies[i], useful = core.Message{Role: core.FromTool, CallID: call.ID, Text: text}, useful || ran
	}
	if !end.whole && !r.script.direct {
		if err := r.tx.DropUnsent(r.ctx); err != nil {
			return err
		}
	}
	if r.tx.Task.Progress.Stumbles++; useful {
		r.tx.Task.Progress.Stumbles = 0
	}
	r.open = nil
	r.tx.FinishRound(replies)
	return nil
}

// reply answers one call of the turn, and says whether anything came of it.
func (r *round) reply(i int, call core.FunctionCall, end ending) (text string, ran bool, err error) {
	if fault := r.script.faults[i]; fault != "" {
		return refused(fault), false, nil
	}
	if !r.script.direct {
		text, ran = r.replyToPlan(end)
		return text, ran, nil
	}
	switch call.Name {
	case findTools:
		return r.toolbox(r.gate).describe(call.Arguments), true, nil
	case readResult:
		return r.readMore(call.Arguments)
	}
	row := r.rows[directStep(i)]
	if row.Error != "" {
		return refused(row.Error), false, nil
	}
	outcome, err := r.tx.LastOutcome(r.ctx, row.ID)
	if outcome.Status == core.CallNotSent {
		return "Not run: " + r.revision(), true, err
	}
	text = r.excerpt(outcome, 0)
	if outcome.Ties.Edited != nil {
		text = fmt.Sprintf("A person changed the arguments to %s.\n%s", outcome.Args, text)
	}
	return text, true, err
}

func refused(why string) string { return "Error, nothing was run: " + why }

func (r *round) revision() string {
	return r.tx.Task.Progress.Revision + "\nPropose it again with that change, leaving out what has been done."
}

func (r *round) replyToPlan(end ending) (text string, ran bool) {
	switch {
	case r.refusal != "":
		return refused(r.refusal), false
	case r.tx.Task.Progress.Revision != "":
		return "The plan was stopped. " + r.revision() + "\n" + end.account, true
	case end.whole:
		return "The plan has run.\n" + end.account, true
	case r.stoppedByGuard():
		return handOverNote + "\n" + end.account, true
	}
	return fmt.Sprintf("Error: the plan stopped before it changed anything. %s\n%s", end.failure().Message, end.account), false
}

// excerpt is as much of a call's outcome, from offset on, as the model can take at once.
func (r *round) excerpt(outcome store.Outcome, offset int) string {
	text := told(outcome)
	offset = len(core.Prefix(text, max(offset, 0)))
	shown := core.Prefix(text[offset:], r.models.ResultBudget())
	if end := offset + len(shown); end < len(text) {
		return fmt.Sprintf("%s\n[Bytes %d to %d of %d. For more, call %s with call=%d and offset=%d. To act on all of it, use %s.]",
			shown, offset, end, len(text), readResult, outcome.N, end, proposePlan)
	}
	return shown
}

func told(outcome store.Outcome) string {
	switch result := outcome.Result; {
	case outcome.Status == core.CallSkipped:
		return "Not run: " + outcome.Note + ". This is final; do not ask again."
	case result == nil && outcome.Status == core.CallSucceeded:
		return "Done: a person confirmed that this was applied. Its result was lost."
	case result == nil:
		return "Error: " + outcome.Note
	case result.IsError:
		return "Error from the tool: " + resultText(*result)
	default:
		return resultText(*result)
	}
}

func resultText(result core.Result) string {
	text := result.Text()
	switch {
	case len(result.Structured) > 0 && result.Plain():
		return string(result.Structured)
	case len(result.Structured) > 0 && !repeatsText(result, text):
		return text + "\n" + string(result.Structured)
	case text == "":
		return "(no content)"
	}
	return text
}

// repeatsText reports whether the structured content only wraps the text, as in {"content": TEXT}.
func repeatsText(result core.Result, text string) bool {
	var leaves []any
	core.Leaves(result.Value(), func(_, _ string, leaf any) { leaves = append(leaves, leaf) })
	return slices.Equal(leaves, []any{text})
}

func (r *round) readMore(arguments string) (text string, ran bool, err error) {
	var ask struct{ Call, Offset int32 }
	if json.Unmarshal([]byte(arguments), &ask) != nil {
		return refused("call and offset must be whole numbers"), false, nil //nolint:nilerr // The fault is the model's, and goes back to it.
	}
	outcomes, err := r.tx.Outcomes(r.ctx, r.tx.Task.ID, max(int(ask.Call), 1)-1, 1)
	if err != nil || len(outcomes) == 0 || outcomes[0].N != int(ask.Call) {
		return refused(fmt.Sprintf("this task has no call %d", ask.Call)), false, err
	}
	return r.excerpt(outcomes[0], int(ask.Offset)), true, nil
}
