package tasks

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"countersign/internal/core"
	"countersign/internal/store"
)

// Ballot is a person's answer to a request.
type Ballot struct {
	Decision core.Decision              `json:"decision" enum:"approve,reject,revise,applied,not_applied,answer"`
	Digest   string                     `json:"digest" doc:"The request's digest, which shows what was decided on."`
	Comment  string                     `json:"comment,omitempty" maxLength:"4000"`
	Skip     []string                   `json:"skip,omitempty" doc:"With approve: the ids of calls to strike out."`
	Edits    map[string]json.RawMessage `json:"edits,omitempty" doc:"With revise: by call id, an object of the arguments to change. Null removes one."`
	Answer   json.RawMessage            `json:"answer,omitempty" doc:"With answer: text, or a value that fits the request's schema."`
}

// Decide records a vote. It is the only way in which a person's word reaches a task.
// It returns the request as it now stands, without its calls.
func (s *Service) Decide(ctx context.Context, caller core.Principal, id string, ballot Ballot) (core.Request, error) {
	request, err := s.decidable(ctx, caller, id)
	if err != nil {
		return request, err
	}
	_, err = s.changeAndWake(ctx, request.TaskID, func(tx *store.TaskTx) error {
		if request, err = tx.RequestHead(ctx, id); err != nil {
			return err
		}
		if err := checkBallot(ctx, tx, request, caller, ballot); err != nil {
			return err
		}
		if ballot.Decision == core.DecisionAnswer {
			if ballot.Comment, err = answer(tx, request, ballot); err != nil {
				return err
			}
		}
		vote := core.Vote{Voter: caller.ID, Roles: caller.Roles, Decision: ballot.Decision, Comment: tx.Mask(ballot.Comment), Skip: ballot.Skip, At: tx.Now}
		tx.AddVote(request, vote)
		request.Votes = append(request.Votes, vote)
		return s.count(ctx, tx, &request, vote, ballot)
	})
	return request, err
}

// decidable returns a request, without its calls, if the caller is among those who decide it.
func (s *Service) decidable(ctx context.Context, caller core.Principal, id string) (core.Request, error) {
	request, err := s.store.RequestHead(ctx, id)
	if err == nil && !request.Admits(caller.User, request.Requester) {
		return core.Request{}, s.refuseVoter(ctx, caller, request)
	}
	return request, err
}

func (s *Service) refuseVoter(ctx context.Context, caller core.Principal, request core.Request) error {
	why := fmt.Sprintf("only someone with the role %s over %s may decide this", strings.Join(request.Roles, " or "), request.Namespace)
	if len(request.Roles) == 0 {
		why = "only the task's requester may decide this"
	} else if caller.ID == request.Requester {
		why = "you asked for this, so someone else must approve it"
	}
	if err := s.maySee(ctx, caller, request); err != nil {
		return err
	}
	err := s.store.WithTask(ctx, request.TaskID, func(tx *store.TaskTx) error {
		tx.Record(caller.ID, "request.vote_refused", "", store.Detail{"request": request.ID, "note": why})
		return nil
	})
	if err != nil {
		return err
	}
	return core.Errorf(core.CodeForbidden, "%s", why)
}

func checkBallot(ctx context.Context, tx *store.TaskTx, request core.Request, caller core.Principal, ballot Ballot) error {
	switch decisions := request.Kind.Decisions(); {
	case request.Status != core.RequestOpen:
		return core.Errorf(core.CodeConflict, "the request is closed: it was %s", request.Status)
	case request.ExpiresAt != nil && !request.ExpiresAt.After(tx.Now):
		return core.Errorf(core.CodeConflict, "the request has expired")
	case ballot.Digest != request.Digest:
		return core.Errorf(core.CodeConflict, "the digest is not this request's; read the request again before deciding")
	case !slices.Contains(decisions, ballot.Decision):
		return core.Errorf(core.CodeInvalid, "a request to %s takes one of %v", request.Kind, decisions)
	case len(ballot.Skip) > 0 && ballot.Decision != core.DecisionApprove:
		return core.Errorf(core.CodeInvalid, "skip goes only with approve")
	case len(ballot.Edits) > 0 && ballot.Decision != core.DecisionRevise:
		return core.Errorf(core.CodeInvalid, "edits go only with revise")
	case ballot.Decision == core.DecisionRevise && len(ballot.Edits) == 0 && strings.TrimSpace(ballot.Comment) == "":
		return core.Errorf(core.CodeInvalid, "revise needs a comment or edits")
	case slices.ContainsFunc(request.Votes, func(v core.Vote) bool { return v.Voter == caller.ID && v.Decision == ballot.Decision }):
		return core.Errorf(core.CodeConflict, "you have already approved this; it needs %d different people", request.Quorum)
	case caller.Scope.Narrows() && len(request.Roles) == 0 && caller.KeyID != tx.Task.KeyID:
		return core.Errorf(core.CodeForbidden, "a narrowed key may speak for the requester only in the tasks that it submitted")
	}
	return checkSkips(ctx, tx, request, ballot)
}

// checkSkips refuses an id that the request does not hold, lest a mistyped strike-out be paid.
func checkSkips(ctx context.Context, tx *store.TaskTx, request core.Request, ballot Ballot) error {
	calls, err := struck(ctx, tx, ballot.Skip)
	if err != nil {
		return err
	}
	shown := map[string]bool{}
	for _, call := range calls {
		shown[call.ID()] = slices.Contains(call.Requests, request.ID)
	}
	for _, id := range ballot.Skip {
		if !shown[id] {
			return core.Errorf(core.CodeInvalid, "skip names %.80q, which is not a call of this request", id)
		}
	}
	return nil
}

func struck(ctx context.Context, tx *store.TaskTx, ids []string) ([]*core.Call, error) {
	var numbers []int
	for _, id := range ids {
		if n, ok := core.CallNumber(tx.Task.ID, id); ok {
			numbers = append(numbers, n)
		}
	}
	if len(numbers) == 0 {
		return nil, nil
	}
	return tx.CallsByNumber(ctx, numbers)
}
