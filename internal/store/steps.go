package store

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

// Tally summarises the calls of a step.
type Tally struct {
	Counts map[core.CallStatus]int
	// Claimable calls may all be sent once it is RetryAt. First is the number of the first.
	Claimable int
	First     int
	RetryAt   *time.Time
	// Deadline is the earliest among the open claims that may not be sent again.
	Deadline *time.Time
	// Approved is true if people have been shown any of the calls.
	Approved bool
}

// Count adds up the calls in any of statuses.
func (t Tally) Count(statuses ...core.CallStatus) (n int) {
	for _, status := range statuses {
		n += t.Counts[status]
	}
	return n
}

// StepProgress is a step with a summary of its calls.
type StepProgress struct {
	core.Step
	Tally
}

// StepData is the part of a step that can be large. A nil field stays as it is.
type StepData struct {
	// Value is a step's own, a frame's item, or the prompt of an ask that is not over.
	Value   json.RawMessage
	LeftOut *core.LeftOut
}

// PutStep stores a step of the current round.
func (tx *TaskTx) PutStep(step core.Step, data StepData) {
	step.State.Run = tx.Task.Progress.Run
	tx.exec(`INSERT INTO steps AS s (task_id, round, frame, id, tool, error, over, skipped, left_count, undo_order, state, value, left_out)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, nullif($10::bigint, 0), $11, $12, $13)
		ON CONFLICT (task_id, round, frame, id) DO UPDATE SET tool = $5, error = $6, over = $7, skipped = $8, left_count = $9,
			undo_order = excluded.undo_order, state = $11, value = coalesce($12, s.value), left_out = coalesce($13, s.left_out)`,
		tx.Task.ID, tx.Task.Progress.Round, core.FrameOf(step.ID), step.ID, step.Tool, step.Error, step.Over, step.Skipped,
		step.LeftOut, step.UndoOrder, step.State, []byte(data.Value), data.LeftOut)
}

// Steps returns the steps of one frame of the current round, with the frame itself.
func (tx *TaskTx) Steps(ctx context.Context, frame string) ([]*StepProgress, error) {
	return many(ctx, tx.Reader, func(row pgx.CollectableRow) (*StepProgress, error) {
		s := &StepProgress{}
		err := row.Scan(&s.ID, &s.Tool, &s.Error, &s.Over, &s.Skipped, &s.LeftOut, &s.UndoOrder, &s.State,
			&s.Counts, &s.Claimable, &s.First, &s.RetryAt, &s.Deadline, &s.Approved)
		if s.State.Tally != nil {
			s.Counts = s.State.Tally
		}
		return s, err
	}, `SELECT s.id, s.tool, s.error, s.over, s.skipped, s.left_count, coalesce(s.undo_order, 0), s.state, c.*
		FROM steps s, LATERAL (
			SELECT coalesce(json_object_agg(status, calls), '{}'), coalesce(sum(claimable), 0)::int, coalesce(min(first), 0),
				max(retry_at), min(deadline), coalesce(bool_or(approved), false)
			FROM (SELECT status, count(*) AS calls, count(retry_at) AS claimable, min(n) FILTER (WHERE retry_at IS NOT NULL) AS first,
					max(retry_at) AS retry_at, min(deadline) FILTER (WHERE status = 'sending' AND retry_at IS NULL) AS deadline,
					bool_or(requests <> '{}') AS approved
				FROM calls WHERE task_id = $1 AND round = $2 AND step = s.id AND s.state -> 'tally' IS NULL GROUP BY status) by_status) c
		WHERE s.task_id = $1 AND s.round = $2 AND s.frame = $3`,
		tx.Task.ID, tx.Task.Progress.Round, frame)
}

// StepValue is what a step or frame has stored.
type StepValue struct {
	ID    string
	Over  bool
	Items int
	Value []byte
}

const valueColumns = `id, over, coalesce((state ->> 'items')::int, 0), value`

// StepValue returns one step of a round, or ErrMissing.
func (r Reader) StepValue(ctx context.Context, taskID string, round int, id string) (StepValue, error) {
	return one(ctx, r, pgx.RowToStructByPos[StepValue], `SELECT `+valueColumns+` FROM steps
		WHERE task_id = $1 AND round = $2 AND frame = $3 AND id = $4`, taskID, round, core.FrameOf(id), id)
}

// within matches a column against the ids that begin with $3. No id holds a character above "~".
func within(column string) string { return column + ` >= $3 AND ` + column + ` < $3 || '~'` }

// GroupValues returns all that stands inside a group of the current round.
func (tx *TaskTx) GroupValues(ctx context.Context, group string) ([]StepValue, error) {
	return many(ctx, tx.Reader, pgx.RowToStructByPos[StepValue], `SELECT `+valueColumns+` FROM steps
		WHERE task_id = $1 AND round = $2 AND `+within("frame"), tx.Task.ID, tx.Task.Progress.Round, group+"[")
}

// LastUndoable returns the latest step that may have to be undone, of those whose id has a prefix, or "".
func (tx *TaskTx) LastUndoable(ctx context.Context, prefix string) (string, error) {
	id, err := one(ctx, tx.Reader, pgx.RowTo[string], `SELECT id FROM steps
		WHERE task_id = $1 AND round = $2 AND undo_order IS NOT NULL AND starts_with(id, $3) ORDER BY undo_order DESC LIMIT 1`,
		tx.Task.ID, tx.Task.Progress.Round, prefix)
	if errors.Is(err, ErrMissing) {
		return "", nil
	}
	return id, err
}

// LeftOut returns what `when` has left out of the current round.
func (tx *TaskTx) LeftOut(ctx context.Context) ([]core.LeftOut, error) {
	return many(ctx, tx.Reader, pgx.RowTo[core.LeftOut], `SELECT left_out FROM steps
		WHERE task_id = $1 AND round = $2 AND left_count > 0 ORDER BY length(frame), frame, id`, tx.Task.ID, tx.Task.Progress.Round)
}

// StepSummary adds up all the runs of a step, under the id that the plan gives it.
type StepSummary struct {
	Round                                       int
	ID, Tool, Error                             string
	Runs, Over, Skipped, Items, Failed, LeftOut int
	Calls                                       map[core.CallStatus]int
}

// StepSummaries covers the rounds from one on.
func (r Reader) StepSummaries(ctx context.Context, taskID string, from int) ([]StepSummary, error) {
	return many(ctx, r, pgx.RowToStructByPos[StepSummary], `WITH by_status AS (
			SELECT round, split_part('.' || step, '.', length(step) - length(replace(step, '.', '')) + 2) AS name, status, sum(calls) AS calls
			FROM (SELECT round, step, status, count(*) AS calls FROM calls WHERE task_id = $1 AND round >= $2 GROUP BY 1, 2, 3) c GROUP BY 1, 2, 3),
		by_name AS (SELECT round, name, json_object_agg(status, calls) AS calls FROM by_status GROUP BY 1, 2)
		SELECT s.*, coalesce(c.calls, '{}') FROM (
			SELECT round, ltrim(substr(id, length(frame) + 1), '.') AS name, max(tool), max(error), count(*), count(*) FILTER (WHERE over),
				count(*) FILTER (WHERE skipped), coalesce(sum((state ->> 'items')::int), 0), coalesce(sum((state ->> 'failed')::int), 0), sum(left_count)
			FROM steps WHERE task_id = $1 AND round >= $2 AND id <> frame GROUP BY 1, 2) s
		LEFT JOIN by_name c USING (round, name) ORDER BY s.round, length(s.name), s.name`, taskID, from)
}
