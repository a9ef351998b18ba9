package store

import (
	"encoding/json"

	"countersign/internal/core"
)

// AddCalls enters calls in the ledger, numbering them and binding each to its content.
func (tx *TaskTx) AddCalls(calls []*core.Call) {
	for _, call := range calls {
		tx.Task.Progress.Calls++
		call.TaskID, call.N, call.Round = tx.Task.ID, tx.Task.Progress.Calls, tx.Task.Progress.Round
		call.Digest, call.Requests = call.ContentDigest(), append([]string{}, call.Requests...)
		tx.noteProposed(call)
		tx.unwritten.add(*call)
	}
}

func (tx *TaskTx) noteProposed(call *core.Call) {
	tx.Task.Progress.Proposed = tx.Task.Progress.Proposed || call.Status == core.CallProposed
}

// SaveCalls stores the fields of calls that may change, and the results of those that have a new one.
func (tx *TaskTx) SaveCalls(calls []*core.Call, results map[int]json.RawMessage) {
	for _, call := range calls {
		tx.noteProposed(call)
		tx.unwritten.change(*call, results[call.N])
	}
}

// Conclude gives a call a status that no claim can follow, and tells the task's stream. The caller saves it.
func (tx *TaskTx) Conclude(call *core.Call, status core.CallStatus, note string) {
	call.Status, call.Note, call.RetryAt = status, tx.Mask(core.Shorten(note, maxNote)), nil
	tx.Announce(call)
}

// GiveUp is Conclude for a call that no tool has answered, with its audit event.
func (tx *TaskTx) GiveUp(actor string, call *core.Call, status core.CallStatus, note string) {
	tx.Conclude(call, status, note)
	tx.Record(actor, "call."+string(status), call.Tool, Detail{"call": call.ID(), "attempt": call.Attempt, "note": call.Note})
}

// Reconcile settles a call whose outcome was unknown, by what a person or a read has found. The caller saves it.
func (tx *TaskTx) Reconcile(actor, finder string, call *core.Call, decision core.Decision) {
	call.InDoubt, call.Tries = false, 0
	switch {
	case decision == core.DecisionApplied:
		tx.Conclude(call, core.CallSucceeded, finder+" found that it was applied")
	case tx.Task.Status.Final():
		tx.Conclude(call, core.CallNotSent, finder+" found that it was not applied")
	default:
		call.Status, call.Note, call.RetryAt = core.CallReady, "", &tx.Now
	}
	tx.Record(actor, "call.reconciled", call.Tool, Detail{"call": call.ID(), "attempt": call.Attempt, "decision": decision, "by": finder})
}

// maxNote bounds a tool's error in a call's note. The result holds all of it.
const maxNote = 1000

// Announce tells the task's stream where a call stands.
func (tx *TaskTx) Announce(call *core.Call) {
	tx.Emit(core.EventCall, core.CallEvent{ID: call.ID(), Tool: call.Tool, Status: call.Status, Note: call.Note})
}
