package tasks

import (
	"context"
	"errors"
	"slices"

	"countersign/internal/core"
	"countersign/internal/store"
)

// count closes a request if the vote just cast decides it, and carries out what was decided.
func (s *Service) count(ctx context.Context, tx *store.TaskTx, request *core.Request, vote core.Vote, ballot Ballot) error {
	var err error
	switch vote.Decision {
	case core.DecisionReject:
		request.Status = core.RequestRejected
	case core.DecisionApprove:
		err = errors.Join(strike(ctx, tx, vote), countApprovals(ctx, tx, request))
	case core.DecisionRevise:
		request.Status, err = core.RequestRevised, revise(ctx, tx, s.policy.Catalog(tx.Authority), *request, vote, ballot.Edits)
	case core.DecisionAnswer:
		request.Status = core.RequestSettled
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
	if consent.Stands(request.Requester) {
		request.Status = core.RequestApproved
		return nil
	}
	if len(request.Votes[len(request.Votes)-1].Skip) == 0 {
		return nil
	}
	calls, err := tx.RequestCalls(ctx, request.ID)
	if !slices.ContainsFunc(calls, func(call *core.Call) bool { return call.Status != core.CallSkipped }) {
		request.Status = core.RequestWithdrawn // Nothing is left to sign.
	}
	return err
}

// strike skips calls at once, however their request closes. It does so at exactly its quorum, so one
// strike-out leaves a call short of that. A call that a failure has dropped could still come back with a retry.
func strike(ctx context.Context, tx *store.TaskTx, vote core.Vote) error {
	calls, err := struck(ctx, tx, vote.Skip)
	calls = slices.DeleteFunc(calls, func(call *core.Call) bool { return call.Status != core.CallProposed && call.Status != core.CallNotSent })
	for _, call := range calls {
		tx.GiveUp(vote.Voter, call, core.CallSkipped, vote.Voter+" struck it out")
	}
	tx.SaveCalls(calls, nil)
	return err
}

// reconcile takes a person's word for what became of a call.
func reconcile(ctx context.Context, tx *store.TaskTx, request core.Request, vote core.Vote) error {
	calls, err := tx.RequestCalls(ctx, request.ID)
	for _, call := range calls {
		tx.Reconcile(vote.Voter, vote.Voter, call, vote.Decision)
	}
	tx.SaveCalls(calls, nil)
	return err
}
