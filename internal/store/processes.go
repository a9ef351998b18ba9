package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

// presence is how long a process that has fallen silent still counts as running.
const presence = 10 * time.Second

// News is what a process learns each time it reports.
type News struct {
	// Reloads counts the times that all processes were asked to reload.
	Reloads int64
	// Outdated is set once a newer release has migrated the database.
	Outdated error
}

// Report records that a process is running.
func (s *Store) Report(ctx context.Context, self core.Process) (News, error) {
	return one(ctx, s.Reader, func(row pgx.CollectableRow) (news News, err error) {
		var schema int64
		err = row.Scan(&news.Reloads, &schema)
		news.Outdated = tooNew(schema, s.schema)
		return news, err
	}, `WITH reported AS (
			INSERT INTO processes VALUES ($1, $2, now()) ON CONFLICT (id) DO UPDATE SET report = $2, seen_at = now()),
		forgotten AS (
			DELETE FROM processes WHERE id = ANY (ARRAY(SELECT id FROM processes WHERE id <> $1 AND seen_at < now() - interval '1 hour' FOR UPDATE SKIP LOCKED)))
		SELECT coalesce((SELECT value::bigint FROM settings WHERE name = 'reloads'), 0), (SELECT max(version_id) FROM `+migrationsTable+`)`,
		self.ID, self)
}

// Leave records that a process has stopped.
func (s *Store) Leave(ctx context.Context, id string) error {
	_, err := s.pool.Exec(ctx, `DELETE FROM processes WHERE id = $1`, id)
	return err
}

// Processes lists those that are running, the oldest first.
func (r Reader) Processes(ctx context.Context) ([]core.Process, error) {
	return many(ctx, r, func(row pgx.CollectableRow) (process core.Process, err error) {
		err = row.Scan(&process)
		return process, err
	}, `SELECT report FROM processes WHERE seen_at > now() - $1::interval ORDER BY id`, presence)
}

// AskToReload has every process reload, and returns the new value of News.Reloads.
func (r Reader) AskToReload(ctx context.Context) (int64, error) {
	return one(ctx, r, pgx.RowTo[int64], `INSERT INTO settings AS s (name, value) VALUES ('reloads', '1')
		ON CONFLICT (name) DO UPDATE SET value = (s.value::bigint + 1)::text RETURNING value::bigint`)
}

// Running counts the tasks that are running, up to limit.
func (r Reader) Running(ctx context.Context, limit int) (int, error) {
	return one(ctx, r, pgx.RowTo[int], `SELECT count(*) FROM (SELECT FROM tasks WHERE status = 'running' AND ended_at IS NULL LIMIT $1) running`, limit)
}

// Census is the state of the whole installation, in numbers. Ages are in seconds.
type Census struct {
	Tasks          map[core.Status]float64
	Requests       map[core.Kind]float64
	OldestRequests map[core.Kind]float64
	// Unstarted is the age of the oldest task that no worker has looked at.
	Unstarted float64
	// Unsealed is that of the first audit event after the one numbered sealed.
	Unsealed           float64
	OldestNotification float64
}

// Census reads only what is open, so it costs no more as history grows.
func (r Reader) Census(ctx context.Context, sealed int64) (Census, error) {
	return one(ctx, r, pgx.RowToStructByPos[Census], `WITH
		open AS (SELECT status, count(*) AS n FROM tasks WHERE ended_at IS NULL GROUP BY 1),
		asked AS (SELECT kind, count(*) AS n, extract(epoch FROM now() - min(created_at)) AS age FROM requests WHERE status = 'open' GROUP BY 1)
		SELECT (SELECT coalesce(json_object_agg(status, n), '{}') FROM open),
			(SELECT coalesce(json_object_agg(kind, n), '{}') FROM asked),
			(SELECT coalesce(json_object_agg(kind, age), '{}') FROM asked),
			coalesce(extract(epoch FROM now() - (SELECT min(created_at) FROM tasks WHERE wake_at IS NOT NULL AND ended_at IS NULL AND events = 0)), 0)::float8,
			coalesce(extract(epoch FROM now() - (SELECT at FROM audit WHERE id > $1 ORDER BY id LIMIT 1)), 0)::float8,
			coalesce(extract(epoch FROM now() - (SELECT min(created_at) FROM outbox)), 0)::float8`, sealed)
}

// Connections counts this process's connections that are in use, and the most that may be.
func (s *Store) Connections() (busy, most int32) {
	stat := s.pool.Stat()
	return stat.AcquiredConns(), stat.MaxConns()
}

// OnAudit has seen called with each audit event that this process has committed.
func (s *Store) OnAudit(seen func(core.AuditEvent)) { s.observer.Store(&seen) }

func (s *Store) observe(acts []AuditRow) {
	if seen := s.observer.Load(); seen != nil {
		for _, act := range acts {
			(*seen)(act.AuditEvent)
		}
	}
}
