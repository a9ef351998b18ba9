package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

func (r Reader) runs(ctx context.Context, scheduleID, where string, args ...any) ([]core.ScheduleRun, error) {
	return many(ctx, r, pgx.RowToStructByPos[core.ScheduleRun], `SELECT id, due, times, started_by, task_key, status, task_id,
			coalesce((SELECT t.status FROM tasks t WHERE t.id = r.task_id), ''), cause, reason
		FROM schedule_runs r WHERE schedule_id = $1 AND `+where, append([]any{scheduleID}, args...)...)
}

// firstRun returns the zero run if none is found.
func firstRun(runs []core.ScheduleRun, err error) (core.ScheduleRun, error) {
	return append(runs, core.ScheduleRun{})[0], err
}

// ScheduleRuns lists a schedule's runs, newest first.
func (r Reader) ScheduleRuns(ctx context.Context, scheduleID string, paging Paging) (core.Page[core.ScheduleRun], error) {
	runs, err := r.runs(ctx, scheduleID, `id < $2 ORDER BY id DESC LIMIT $3`, paging.before(), paging.Limit+1)
	return page(runs, paging, func(run core.ScheduleRun) string { return run.ID }), err
}

// RunWithKey returns the run whose task has an Idempotency-Key, or the zero run.
func (r Reader) RunWithKey(ctx context.Context, scheduleID, key string) (core.ScheduleRun, error) {
	return firstRun(r.runs(ctx, scheduleID, `task_key = $2`, key))
}

// PendingRuns returns the runs that have neither made a task nor been skipped, oldest first.
func (tx *ScheduleTx) PendingRuns(ctx context.Context) ([]core.ScheduleRun, error) {
	return tx.runs(ctx, tx.Schedule.ID, `status = 'pending' ORDER BY id`)
}

// LastStarted returns the latest run that made a task, or the zero run.
func (tx *ScheduleTx) LastStarted(ctx context.Context) (core.ScheduleRun, error) {
	return firstRun(tx.runs(ctx, tx.Schedule.ID, `status = 'started' ORDER BY id DESC LIMIT 1`))
}

// RunBefore returns the run that came just before one, or the zero run.
func (tx *ScheduleTx) RunBefore(ctx context.Context, run core.ScheduleRun) (core.ScheduleRun, error) {
	return firstRun(tx.runs(ctx, tx.Schedule.ID, `id < $2 ORDER BY id DESC LIMIT 1`, run.ID))
}

// PutRun adds a run, or saves what has come of it.
func (tx *ScheduleTx) PutRun(run core.ScheduleRun) {
	tx.exec(`INSERT INTO schedule_runs (schedule_id, id, due, times, started_by, task_key, status, task_id, cause, reason)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
		ON CONFLICT (schedule_id, id) DO UPDATE SET times = $4, status = $7, task_id = $8, cause = $9, reason = $10`,
		tx.Schedule.ID, run.ID, run.Due, run.Times, run.StartedBy, run.TaskKey, run.Status, run.TaskID, run.Cause, run.Reason)
}

// MergeRun makes an earlier run stand for a later one too.
func (tx *ScheduleTx) MergeRun(earlier, later core.ScheduleRun) {
	earlier.Times += later.Times
	tx.PutRun(earlier)
	tx.exec(`DELETE FROM schedule_runs WHERE schedule_id = $1 AND id = $2`, tx.Schedule.ID, later.ID)
}
