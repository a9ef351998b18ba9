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
	progress.Halted = false
}

// Round returns one round of a task, or ErrMissing.
func (r Reader) Round(ctx context.Context, taskID string, n int) (core.Round, error) {
	return one(ctx, r, pgx.RowToStructByPos[core.Round], `SELECT `+roundColumns+` FROM rounds WHERE task_id = $1 AND n = $2`, taskID, n)
}

// Rounds returns all of a task's rounds, in order.
func (r Reader) Rounds(ctx context.Context, taskID string) ([]core.Round, error) {
	return many(ctx, r, pgx.RowToStructByPos[core.Round], `SELECT `+roundColumns+` FROM rounds WHERE task_id = $1 ORDER BY n`, taskID)
}

// AddStep records that a step of the current round has been expanded.
func (tx *TaskTx) AddStep(step core.Step) {
	tx.exec(`INSERT INTO steps (task_id, round, id, tool, error, skipped) VALUES ($1, $2, $3, $4, $5, $6)`,
		tx.Task.ID, tx.Task.Progress.Round, step.ID, step.Tool, step.Error, step.Skipped)
}

// StepProgress is an expanded step with a summary of its calls.
type StepProgress struct {
	core.Step
	Tally
}

// Steps returns the expanded steps of the current round.
func (tx *TaskTx) Steps(ctx context.Context) ([]StepProgress, error) {
	return many(ctx, tx.Reader, func(row pgx.CollectableRow) (s StepProgress, err error) {
		err = row.Scan(&s.ID, &s.Tool, &s.Error, &s.Skipped, &s.Counts, &s.Claimable, &s.First, &s.RetryAt, &s.Deadline, &s.Approved)
		return s, err
	}, `WITH by_status AS (
			SELECT step, status, count(*) AS calls, count(retry_at) AS claimable, min(n) FILTER (WHERE retry_at IS NOT NULL) AS first,
				max(retry_at) AS retry_at, min(deadline) FILTER (WHERE status = 'sending' AND retry_at IS NULL) AS deadline,
				bool_or(requests <> '{}') AS approved
			FROM calls WHERE task_id = $1 AND round = $2 GROUP BY step, status),
		by_step AS (
			SELECT step, json_object_agg(status, calls) AS counts, sum(claimable)::int AS claimable, min(first) AS first,
				max(retry_at) AS retry_at, min(deadline) AS deadline, bool_or(approved) AS approved
			FROM by_status GROUP BY step)
		SELECT s.id, s.tool, s.error, s.skipped, coalesce(c.counts, '{}'), coalesce(c.claimable, 0), coalesce(c.first, 0),
			c.retry_at, c.deadline, coalesce(c.approved, false)
		FROM steps s LEFT JOIN by_step c ON c.step = s.id WHERE s.task_id = $1 AND s.round = $2`,
		tx.Task.ID, tx.Task.Progress.Round)
}
