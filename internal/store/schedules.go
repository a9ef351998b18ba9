package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

// A schedule's head is all of it but its plan and params, which can be many megabytes.
const (
	scheduleHead = `SELECT id, name, owner, key_id, namespace, cron, time_zone, catch_up, skill, confirmed, paused_by, deleted, due_at, version, created_at`
	scheduleOnly = scheduleHead + `, NULL::json, NULL::json FROM schedules `
	scheduleFull = scheduleHead + `, plan, params FROM schedules `
	seesSchedule = `NOT deleted AND (owner = $1 OR $2::text[] && '{admin,auditor}') AND covers($3, namespace)`
)

func scanSchedule(row pgx.CollectableRow) (s core.Schedule, err error) {
	err = row.Scan(&s.ID, &s.Name, &s.Owner, &s.KeyID, &s.Namespace, &s.Cron, &s.TimeZone, &s.CatchUp.Duration, &s.Skill, &s.Confirmed,
		&s.PausedBy, &s.Deleted, &s.DueAt, &s.Version, &s.CreatedAt, (*[]byte)(&s.Plan), (*[]byte)(&s.Params))
	return s, err
}

// NoSchedule is the error for a schedule that does not exist, or that the caller may not see.
func NoSchedule(ref string) error {
	return core.Errorf(core.CodeNotFound, "there is no schedule %.128q", ref)
}

// Schedule returns one that user may see, by its id or, if it is their own, its name.
func (r Reader) Schedule(ctx context.Context, user core.User, ref string) (core.Schedule, error) {
	schedule, err := one(ctx, r, scanSchedule, scheduleFull+`WHERE (id = $4 OR owner = $1 AND name = $4) AND `+seesSchedule+` ORDER BY id <> $4`, viewer(user, ref)...)
	if errors.Is(err, ErrMissing) {
		return schedule, NoSchedule(ref)
	}
	return schedule, err
}

// ScheduleHead returns anyone's schedule, even a deleted one, or ErrMissing.
func (r Reader) ScheduleHead(ctx context.Context, id string) (core.Schedule, error) {
	return one(ctx, r, scanSchedule, scheduleOnly+`WHERE id = $1`, id)
}

// Schedules lists the heads of those that user may see, oldest first.
func (r Reader) Schedules(ctx context.Context, user core.User, paging Paging) (core.Page[core.Schedule], error) {
	found, err := many(ctx, r, scanSchedule, scheduleOnly+`WHERE id > $4 AND `+seesSchedule+` ORDER BY id LIMIT $5`, viewer(user, paging.Cursor, paging.Limit+1)...)
	return page(found, paging, func(s core.Schedule) string { return s.ID }), err
}

// AddSchedule stores a schedule, unless its owner already has limit of them, or one of its name.
func (tx *Tx) AddSchedule(ctx context.Context, s core.Schedule, limit int) error {
	_, err := one(ctx, tx.Reader, pgx.RowTo[string], `INSERT INTO schedules
			(id, name, owner, key_id, namespace, cron, time_zone, catch_up, skill, plan, params, confirmed, due_at, created_at)
		SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, nullif($10, '')::json, nullif($11, '')::json, $12, $13, $14
		WHERE (SELECT count(*) FROM schedules WHERE owner = $3 AND NOT deleted) < $15 RETURNING id`,
		s.ID, s.Name, s.Owner, s.KeyID, s.Namespace, s.Cron, s.TimeZone, s.CatchUp.Duration, s.Skill, string(s.Plan), string(s.Params),
		s.Confirmed, s.DueAt, s.CreatedAt, limit)
	switch {
	case isDuplicate(err):
		return core.Errorf(core.CodeConflict, "you already have a schedule named %s", s.Name)
	case errors.Is(err, ErrMissing):
		return core.Errorf(core.CodeConflict, "you already have %d schedules, which is the limit", limit)
	}
	return err
}

// ScheduleTx is a transaction that holds a schedule's lock. Changes to its state are saved when it commits.
type ScheduleTx struct {
	*Tx
	Schedule core.Schedule
}

// WithSchedule runs change under the lock of a schedule, by the database's clock, or returns ErrMissing.
func (s *Store) WithSchedule(ctx context.Context, id string, change func(*ScheduleTx) error) error {
	return s.Write(ctx, func(tx *Tx) error {
		before, err := one(ctx, tx.Reader, scanSchedule, scheduleFull+`WHERE id = $1 FOR NO KEY UPDATE`, id)
		if err != nil {
			return err
		}
		if tx.Now, err = one(ctx, tx.Reader, pgx.RowTo[time.Time], `SELECT clock_timestamp()`); err != nil {
			return err
		}
		locked := &ScheduleTx{tx, before}
		if err := change(locked); err != nil {
			return err
		}
		if now := locked.Schedule; now.DueAt != before.DueAt || now.Version != before.Version {
			tx.exec(`UPDATE schedules SET key_id = $2, paused_by = $3, deleted = $4, due_at = $5, version = $6 WHERE id = $1`,
				id, now.KeyID, now.PausedBy, now.Deleted, now.DueAt, now.Version)
		}
		return nil
	})
}

// PauseSchedules pauses every schedule that is not paused yet, and returns their heads.
func (tx *Tx) PauseSchedules(ctx context.Context, actor string) ([]core.Schedule, error) {
	return many(ctx, tx.Reader, scanSchedule, `WITH schedules AS (
		UPDATE schedules SET paused_by = $1, due_at = NULL, version = version + 1 WHERE paused_by = '' AND NOT deleted RETURNING *) `+scheduleOnly, actor)
}

// UnsettledSchedules returns those that have a pending run, or have been due for longer than grace.
func (r Reader) UnsettledSchedules(ctx context.Context, grace time.Duration) ([]string, error) {
	return many(ctx, r, pgx.RowTo[string], `SELECT id FROM schedules WHERE due_at < now() - $1::interval
		UNION SELECT schedule_id FROM schedule_runs WHERE status = 'pending'`, grace)
}

// UnmirroredSchedules returns those whose copy in Temporal is behind.
func (r Reader) UnmirroredSchedules(ctx context.Context) ([]string, error) {
	return many(ctx, r, pgx.RowTo[string], `SELECT id FROM schedules WHERE version <> mirrored`)
}

// Mirrored notes which version Temporal has been given. A deleted schedule is then forgotten.
func (tx *Tx) Mirrored(s core.Schedule) {
	if s.Deleted {
		tx.exec(`DELETE FROM schedules WHERE id = $1`, s.ID)
	} else {
		tx.exec(`UPDATE schedules SET mirrored = $2 WHERE id = $1`, s.ID, s.Version)
	}
}
