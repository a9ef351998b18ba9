package store

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

// Standing is a task together with what its rights depend on.
type Standing struct {
	Task       core.Task
	Requester  core.User
	KeyRevoked bool
	Authority  *core.Authority
	At         time.Time
}

// TaskTx is a transaction that holds a task's lock. Changes to Task are saved when it commits.
type TaskTx struct {
	*Tx
	Standing
	events []core.Event
	opened []core.Entry
}

// WithTask runs change under the lock of a task.
func (s *Store) WithTask(ctx context.Context, id string, change func(*TaskTx) error) error {
	return s.withTask(ctx, id, false, change)
}

// WithClaim is WithTask for a transaction that claims calls: no change of authority can overlap it.
func (s *Store) WithClaim(ctx context.Context, id string, change func(*TaskTx) error) error {
	return s.withTask(ctx, id, true, change)
}

func (s *Store) withTask(ctx context.Context, id string, claims bool, change func(*TaskTx) error) error {
	var emitted []core.Event
	err := s.Write(ctx, func(tx *Tx) error {
		if claims {
			tx.exec(`SELECT pg_advisory_xact_lock_shared($1)`, authorityLock)
		}
		// A statement of its own, so that the next one sees all that was committed while it waited.
		// The plans of a task's statements do not depend on their values, so they are not made anew each time.
		tx.exec(`SELECT set_config('plan_cache_mode', 'force_generic_plan', true) FROM tasks WHERE id = $1 FOR NO KEY UPDATE`, id)
		standing, err := tx.Standing(ctx, id)
		if err != nil {
			return err
		}
		tx.Now = standing.At
		taskTx := &TaskTx{Tx: tx, Standing: standing}
		if err := change(taskTx); err != nil {
			return err
		}
		taskTx.save(standing.Task)
		taskTx.tellConversation(standing.Task)
		emitted = taskTx.events
		return taskTx.notifyOfEvents(ctx)
	})
	if err == nil {
		s.watchers.tell(id, emitted)
	}
	return err
}

// Standing reads a task and its requester without locking them.
func (r Reader) Standing(ctx context.Context, id string) (Standing, error) {
	var version int64
	standing, err := one(ctx, r, func(row pgx.CollectableRow) (s Standing, err error) {
		user := &s.Requester
		err = row.Scan(append(taskFields(&s.Task), &user.ID, &user.Roles, &user.Namespaces, &user.Disabled, &s.KeyRevoked, &version, &s.At)...)
		return s, err
	}, `SELECT `+taskColumns+`, u.id, u.roles, u.namespaces, u.disabled, k.revoked, a.version, clock_timestamp()
		FROM tasks t JOIN users u ON u.id = t.requester JOIN keys k ON k.id = t.key_id, authority a
		WHERE t.id = $1`, id)
	if errors.Is(err, ErrMissing) {
		return standing, noTask(id)
	} else if err != nil {
		return standing, err
	}
	standing.Authority, err = r.authorityAt(ctx, version)
	return standing, err
}

// Emit adds an event to the task's stream.
func (tx *TaskTx) Emit(eventType string, data any) {
	tx.Task.Events++
	tx.events = append(tx.events, core.Event{Seq: tx.Task.Events, Type: eventType, Data: []byte(tx.json(data))})
}

// Record audits an act on the task.
func (tx *TaskTx) Record(actor, action, tool string, detail Detail) {
	tx.Audit(Act{
		Actor: actor, Action: action, Namespace: tx.Task.Namespace, TaskID: tx.Task.ID, Tool: tool,
		Detail: detail, Secrets: tx.Task.Progress.Secrets,
	})
}

// Secrets are the installation's, and those that the task has come across.
func (tx *TaskTx) Secrets() core.Secrets { return tx.store.AuditSecrets(tx.Task.Progress.Secrets) }

// Mask hides Secrets.
func (tx *TaskTx) Mask(text string) string { return tx.Secrets().Mask(text) }

func (tx *TaskTx) save(before core.Task) {
	task := &tx.Task
	if task.Status != before.Status || task.Reason != before.Reason {
		tx.Emit(core.EventStatus, core.StatusEvent{Status: task.Status, Reason: task.Reason, Output: task.Output, Error: task.Error})
	}
	if reflect.DeepEqual(*task, before) {
		return
	}
	tx.exec(`UPDATE tasks SET status = $2, reason = $3, output = $4, error = $5, usage = $6, progress = $7, wake_at = $8, ended_at = $9, events = $10
		WHERE id = $1`,
		task.ID, task.Status, task.Reason, task.Output, task.Error, task.Usage, task.Progress, task.WakeAt, task.EndedAt, task.Events)
	if len(tx.events) > 0 {
		tx.exec(`INSERT INTO events (task_id, seq, type, data) SELECT $1, seq, type, data::json
			FROM unnest($2::bigint[], $3::text[], $4::text[]) AS e (seq, type, data)`,
			task.ID,
			column(tx.events, func(e core.Event) int64 { return e.Seq }),
			column(tx.events, func(e core.Event) string { return e.Type }),
			column(tx.events, func(e core.Event) string { return string(e.Data) }))
	}
}
