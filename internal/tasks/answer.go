package tasks

import (
	"countersign/internal/core"
	"countersign/internal/plan"
	"countersign/internal/store"
)

// answer gives an input step its value. It returns the answer as text, for the vote to keep.
func answer(tx *store.TaskTx, request core.Request, ballot Ballot) (string, error) {
	var given any = ballot.Comment
	if ballot.Answer != nil {
		given, _ = core.Decode(ballot.Answer)
	}
	if given == nil || given == "" {
		return "", core.Errorf(core.CodeInvalid, "give the answer in answer")
	}
	schema := core.DecodeObject(request.Schema)
	value, err := plan.ReadAnswer(schema, given)
	if err != nil {
		return "", core.Errorf(core.CodeInvalid, "%v", err)
	}
	stored, err := core.Encode(value)
	if len(stored) > MaxInput {
		return "", core.Errorf(core.CodeTooLarge, "an answer may have up to %d bytes", MaxInput)
	}
	tx.PutStep(core.Step{ID: request.Step, Over: true}, store.StepData{Value: stored})
	tx.Task.Progress.Heard = true
	if text, isText := value.(string); isText {
		return text, nil
	}
	return string(stored), err
}
