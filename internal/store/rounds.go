package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

const roundColumns = `n, plan, params, turn, replies, at`

// AddRound stores the requester's plan or a model's turn. The caller has checked, under the lock, that it is the first to.
func (tx *TaskTx) AddRound(round core.Round, tokens int64) {
	tx.exec(`INSERT INTO rounds (task_id, `+roundColumns+`, tokens) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
		tx.Task.ID, round.N, round.Plan, round.Params, round.Turn, round.Replies, tx.Now, tokens)
}

// FinishRound stores what the model is to be told of the current round, and moves on to the next.
func (tx *TaskTx) FinishRound(replies []core.Message) {
	progress := &tx.Task.Progress
	tx.exec(`UPDATE rounds SET replies = $3 WHERE task_id = $1 AND n = $2`, tx.Task.ID, progress.Round, replies)
	progress.Round++
	progress.Halted, progress.Dropped, progress.Revision = false, false, ""
}

// Round returns one round of a task, or ErrMissing.
func (r Reader) Round(ctx context.Context, taskID string, n int) (core.Round, error) {
	return one(ctx, r, pgx.RowToStructByPos[core.Round], `SELECT `+roundColumns+` FROM rounds WHERE task_id = $1 AND n = $2`, taskID, n)
}

// Rounds returns all of a task's rounds, in order.
func (r Reader) Rounds(ctx context.Context, taskID string) ([]core.Round, error) {
	return many(ctx, r, pgx.RowToStructByPos[core.Round], `SELECT `+roundColumns+` FROM rounds WHERE task_id = $1 ORDER BY n`, taskID)
}
