package tasks

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"countersign/internal/core"
	"countersign/internal/store"
)

const (
	tokenPrefix = "csd_"
	tokenLife   = 10 * time.Minute
)

// Token carries one person's ballot through a Temporal that cannot say who signalled.
type Token struct {
	Token      string    `json:"token" doc:"Send it as {\"token\": TOKEN} in the signal decision. It works once, and is shown only this once."`
	WorkflowID string    `json:"workflow_id"`
	ExpiresAt  time.Time `json:"expires_at"`
}

func tokenHash(token string) string { return core.Digest("countersign decision token", token) }

// IssueToken returns a token for a vote that the caller could cast now. The ballot stays in
// Postgres, so the token can stand for nothing else.
func (s *Service) IssueToken(ctx context.Context, caller core.Principal, id string, ballot Ballot) (Token, error) {
	request, err := s.decidable(ctx, caller, id)
	if err != nil {
		return Token{}, err
	}
	token := Token{Token: tokenPrefix + rand.Text(), WorkflowID: request.TaskID}
	err = s.store.WithTask(ctx, request.TaskID, func(tx *store.TaskTx) error {
		if err := checkBallot(ctx, tx, request, caller, ballot); err != nil {
			return err
		}
		if tx.Task.Status.Final() {
			return core.Errorf(core.CodeConflict, "the task has ended, so it has no workflow to signal; decide on the request directly")
		}
		token.ExpiresAt, ballot.Comment = tx.Now.Add(tokenLife), tx.Mask(ballot.Comment)
		tx.AddToken(tokenHash(token.Token), id, caller, ballot, token.ExpiresAt)
		tx.Record(caller.ID, "request.token_issued", "", store.Detail{"request": id, "digest": request.Digest, "decision": ballot.Decision})
		return nil
	})
	return token, err
}

func noProof(why string) error { return core.Errorf(core.CodeInvalid, "%s", why) }

// redeem casts the vote that a token stands for. The token is spent first, whatever follows:
// from now on it is in a history that others can read. Only the same signal may try it again.
func (s *Service) redeem(ctx context.Context, taskID, secret, signal string) (vote core.Proof, err error) {
	token, err := s.store.SpendToken(ctx, tokenHash(secret), signal)
	if errors.Is(err, store.ErrMissing) {
		return vote, noProof("the token is unknown, or a newer one has replaced it")
	} else if err != nil {
		return vote, err
	}
	var ballot Ballot
	if err := json.Unmarshal(token.Ballot, &ballot); err != nil {
		return vote, err
	}
	vote = core.Proof{Request: token.RequestID, Voter: token.Voter, Decision: ballot.Decision}
	request, err := s.store.RequestHead(ctx, token.RequestID)
	switch {
	case err != nil:
		return vote, err
	case token.UsedBy != signal:
		return vote, noProof("the token has been used")
	case request.TaskID != taskID:
		return vote, noProof("the token is for another task, and is now void")
	case holds(request, vote):
		return vote, nil
	case token.Expired:
		return vote, noProof("the token has expired")
	}
	voter, err := s.store.Principal(ctx, token.KeyHash)
	if errors.Is(err, store.ErrMissing) {
		return vote, noProof("the key that asked for the token has been rotated or revoked")
	} else if err != nil {
		return vote, err
	}
	_, err = s.quietly().Decide(ctx, voter, token.RequestID, ballot)
	return vote, err
}

func holds(request core.Request, vote core.Proof) bool {
	return slices.ContainsFunc(request.Votes, func(cast core.Vote) bool { return cast.Voter == vote.Voter && cast.Decision == vote.Decision })
}
