package tasks

import (
	"context"
	"slices"

	"countersign/internal/core"
	"countersign/internal/store"
)

// count closes a request if the vote just cast decides it, and carries out what was decided.
func count(ctx context.Context, tx *store.TaskTx, request *core.Request, vote core.Vote) error {
	var err error
	switch vote.Decision {
	case core.DecisionReject:
		request.Status = core.RequestRejected
	case core.DecisionApprove:
		err = countApprovals(ctx, tx, request)
	default:
		request.Status, err = core.RequestSettled, reconcile(ctx, tx, *request, vote)
	}
	if err != nil || request.Status == core.RequestOpen {
		return err
	}
	tx.CloseRequest(*request, request.Status)
	if request.Status == core.RequestRejected {
		cause := core.Errorf(core.CodeRejected, "%s rejected it", vote.Voter)
		if vote.Comment != "" {
			cause.Message += ": " + vote.Comment
		}
		tx.Wake()
		return tx.End(ctx, vote.Voter, core.StatusRejected, cause)
	}
	if tx.Task.Status.Final() {
		return nil
	}
	open, err := tx.OpenRequests(ctx)
	tx.Resume(len(open))
	return err
}

func countApprovals(ctx context.Context, tx *store.TaskTx, request *core.Request) error {
	consent := core.Consent{Audience: request.Audience, Quorum: request.Quorum}
	for _, vote := range request.Votes {
		voter, err := tx.User(ctx, vote.Voter)
		if err != nil {
			return err
		}
		consent.Voters = append(consent.Voters, voter)
	}
	if !consent.Stands(request.Requester) {
		return nil
	}
	request.Status = core.RequestApproved
	// The request closes at exactly its quorum, so one strike-out leaves a call short of it.
	for _, vote := range request.Votes {
		calls, err := struck(ctx, tx, vote.Skip)
		if err != nil {
			return err
		}
		calls = slices.DeleteFunc(calls, func(call *core.Call) bool { return call.Status != core.CallProposed })
		for _, call := range calls {
			tx.Conclude(call, core.CallSkipped, vote.Voter+" struck it out")
			tx.Record(vote.Voter, "call.skipped", call.Tool, store.Detail{"call": call.ID(), "request": request.ID})
		}
		tx.SaveCalls(calls, nil)
	}
	return nil
}

// reconcile takes a person's word for what became of a call.
func reconcile(ctx context.Context, tx *store.TaskTx, request core.Request, vote core.Vote) error {
	calls, err := tx.RequestCalls(ctx, request.ID)
	for _, call := range calls {
		call.InDoubt, call.Tries = false, 0
		switch {
		case vote.Decision == core.DecisionApplied:
			tx.Conclude(call, core.CallSucceeded, vote.Voter+" found that it was applied")
		case tx.Task.Status.Final():
			tx.Conclude(call, core.CallNotSent, vote.Voter+" found that it was not applied")
		default:
			call.Status, call.Note, call.RetryAt = core.CallReady, "", &tx.Now
		}
		tx.Record(vote.Voter, "call.reconciled", call.Tool, store.Detail{"call": call.ID(), "attempt": call.Attempt, "decision": vote.Decision})
	}
	tx.SaveCalls(calls, nil)
	return err
}
