package tasks

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"countersign/boundary"
	"countersign/internal/core"
	"countersign/internal/store"
)

// revise sends a request's calls back, to come again in a new request with no votes. Edits are
// made in place. A comment alone goes to whoever wrote the calls: the model, or the requester.
func revise(ctx context.Context, tx *store.TaskTx, catalog *boundary.Catalog, request core.Request, vote core.Vote, edits map[string]json.RawMessage) error {
	tx.Task.Progress.Heard = true
	if err := tx.Withdraw(ctx, func(other core.Request) bool { return other.Kind.Consents() && other.ID != request.ID }); err != nil {
		return err
	}
	note := vote.Voter + " asked for a change: " + cmp.Or(vote.Comment, "see the edited arguments")
	calls, err := tx.RequestCalls(ctx, request.ID)
	calls = slices.DeleteFunc(calls, func(call *core.Call) bool { return call.Status != core.CallProposed })
	switch progress := &tx.Task.Progress; {
	case err != nil:
		return err
	case len(edits) > 0:
		return edit(tx, catalog, calls, edits, vote.Voter, note)
	case progress.Round > 0 && !progress.Halted:
		progress.Halted, progress.Revision = true, note
		return nil
	}
	for _, call := range calls {
		call.Requests, call.Ties.Revised = nil, note
	}
	tx.SaveCalls(calls, nil)
	return nil
}

// edit replaces calls with new ones, as a call's arguments never change.
func edit(tx *store.TaskTx, catalog *boundary.Catalog, calls []*core.Call, edits map[string]json.RawMessage, editor, note string) error {
	byID := map[string]*core.Call{}
	for _, call := range calls {
		byID[call.ID()] = call
	}
	for _, id := range slices.Sorted(maps.Keys(edits)) {
		old := byID[id]
		switch {
		case old == nil:
			return core.Errorf(core.CodeInvalid, "edits names %.80q, which is not a call of this request", id)
		case old.Ties.Undoable || old.Risk == core.RiskRead:
			return core.Errorf(core.CodeInvalid, "call %s cannot be edited, as it is a read or its undo would no longer match; strike it out or reject the request", id)
		}
		call, err := edited(catalog.Tool(old.Tool), old, edits[id], core.CallID(tx.Task.ID, tx.Task.Progress.Calls+1), editor)
		if err != nil {
			return core.Errorf(core.CodeInvalid, "the edit of %s: %v", id, err)
		}
		call.Ties.Revised = note
		tx.AddCalls([]*core.Call{call})
		tx.GiveUp(editor, old, core.CallSkipped, editor+" replaced it with "+call.ID())
		tx.SaveCalls([]*core.Call{old}, nil)
	}
	return nil
}

func edited(tool *boundary.Tool, old *core.Call, changes json.RawMessage, id, editor string) (*core.Call, error) {
	values := core.DecodeObject(changes)
	if len(values) == 0 || tool == nil {
		return nil, fmt.Errorf("it must be an object of new arguments for %s", old.Tool)
	}
	args, ties := old.Arguments(), old.Ties
	ties.Edited = map[string]string{}
	maps.Copy(ties.Edited, old.Ties.Edited)
	for name, value := range values {
		if args[name], ties.Edited[name] = value, editor; value == nil {
			delete(args, name)
		}
	}
	call, err := tool.NewCall(id, args)
	if err == nil {
		call.Step, call.Ties = old.Step, ties
	}
	return call, err
}
