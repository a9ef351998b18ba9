package store

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

// Token is a decision token, without its secret.
type Token struct {
	RequestID string
	Voter     string
	KeyHash   string
	Ballot    json.RawMessage
	Expired   bool
	// UsedBy names the first signal that carried it.
	UsedBy string
}

// AddToken stores a token in place of any that the voter has not used on the request. It dies with their key's secret.
func (tx *TaskTx) AddToken(hash, requestID string, voter core.Principal, ballot any, expires time.Time) {
	tx.exec(`DELETE FROM decision_tokens WHERE request_id = $1 AND voter = $2 AND used_by IS NULL`, requestID, voter.ID)
	tx.exec(`INSERT INTO decision_tokens (hash, request_id, voter, key_hash, ballot, expires_at)
		VALUES ($1, $2, $3, (SELECT hash FROM keys WHERE id = $4), $5, $6)`, hash, requestID, voter.ID, voter.KeyID, tx.json(ballot), expires)
}

// SpendToken marks a token as used by a signal, unless another has used it, and returns it or ErrMissing.
func (s *Store) SpendToken(ctx context.Context, hash, signal string) (Token, error) {
	return one(ctx, s.Reader, pgx.RowToStructByPos[Token], `UPDATE decision_tokens SET used_by = coalesce(used_by, $2) WHERE hash = $1
		RETURNING request_id, voter, key_hash, ballot, expires_at <= now(), used_by`, hash, signal)
}

// RequestByDigest returns the head of the task's request that has a digest.
func (r Reader) RequestByDigest(ctx context.Context, taskID, digest string) (core.Request, error) {
	request, err := one(ctx, r, scanRequest, headOnly+`WHERE r.task_id = $1 AND r.digest = $2`, taskID, digest)
	if errors.Is(err, ErrMissing) {
		return request, core.Errorf(core.CodeConflict, "no request of this task has that digest; the workflow's current details show what to send")
	}
	return request, err
}

// TasksPutTo returns the ids of the tasks with a request for one of user's roles: up to limit open ones, and limit recent ones.
func (r Reader) TasksPutTo(ctx context.Context, user core.User, limit int) ([]string, error) {
	return many(ctx, r, pgx.RowTo[string], `
		(SELECT task_id FROM requests r WHERE r.status = 'open' AND r.requester <> $1 AND `+asApprover+` ORDER BY r.id DESC LIMIT $4)
		UNION
		(SELECT task_id FROM requests r WHERE r.requester <> $1 AND `+asApprover+` ORDER BY r.id DESC LIMIT $4)`, viewer(user, limit)...)
}

// VisibleTasks returns those of ids that user may see.
func (r Reader) VisibleTasks(ctx context.Context, user core.User, ids []string) ([]string, error) {
	return many(ctx, r, pgx.RowTo[string], `SELECT t.id FROM tasks t WHERE t.id = ANY ($4)
		AND (`+asRequester+` OR `+asOverseer+` OR EXISTS (SELECT FROM requests r WHERE r.task_id = t.id AND `+asApprover+`))`, viewer(user, ids)...)
}
