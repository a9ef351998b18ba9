package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

const taskColumns = `t.id, t.status, t.reason, t.route, t.requester, t.namespace, t.input, t.skill, t.output, t.error, t.usage,
	t.created_at, t.ended_at, t.key_id, t.rights, t.roles, t.confirmed, t.progress, t.wake_at, t.events, t.dry_run`

func taskFields(t *core.Task) []any {
	return []any{
		&t.ID, &t.Status, &t.Reason, &t.Route, &t.Requester, &t.Namespace, &t.Input, &t.Skill, &t.Output, &t.Error, &t.Usage,
		&t.CreatedAt, &t.EndedAt, &t.KeyID, &t.Rights, &t.Rights.Roles, &t.Confirmed, &t.Progress, &t.WakeAt, &t.Events, &t.DryRun,
	}
}

func scanTask(row pgx.CollectableRow) (task core.Task, err error) {
	err = row.Scan(taskFields(&task)...)
	return task, err
}

func noTask(id string) error { return core.Errorf(core.CodeNotFound, "there is no task %.60q", id) }

// Submission is a new task with what it was made from.
type Submission struct {
	Task core.Task
	// First is round 0, for a task that starts from a plan.
	First          *core.Round
	IdempotencyKey string
	BodyDigest     string
}

// ErrKeyUsed means that the requester has already used the Idempotency-Key.
var ErrKeyUsed = errors.New("the idempotency key is in use")

// CreateTask stores a task, to be started by its caller or else by the sweeper. In the same
// transaction, admit may refuse it.
func (s *Store) CreateTask(ctx context.Context, submission *Submission, admit func(*Tx) error) error {
	err := s.Write(ctx, func(tx *Tx) error {
		if err := admit(tx); err != nil {
			return err
		}
		task := &submission.Task
		task.CreatedAt = tx.Now
		tx.exec(`INSERT INTO tasks (id, requester, key_id, namespace, roles, rights, route, input, skill, confirmed,
				idempotency_key, body_digest, status, progress, created_at, wake_at, dry_run)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, nullif($11, ''), $12, $13, $14, $15, $16, $17)`,
			task.ID, task.Requester, task.KeyID, task.Namespace, task.Rights.Roles, task.Rights, task.Route, task.Input, task.Skill,
			task.Confirmed, submission.IdempotencyKey, submission.BodyDigest, task.Status, task.Progress, tx.Now, tx.Now.Add(wakeGrace), task.DryRun)
		taskTx := &TaskTx{Tx: tx, Standing: Standing{Task: *task}}
		if submission.First != nil {
			taskTx.AddRound(*submission.First, 0)
		}
		taskTx.Record(task.Requester, "task.submitted", "", Detail{
			"route": task.Route, "input": core.Shorten(taskTx.Mask(task.Input), 4096), "skill": task.Skill, "confirmed": task.Confirmed,
			"key_id": task.KeyID, "roles": task.Rights.Roles, "body_digest": submission.BodyDigest,
		})
		return nil
	})
	if isDuplicate(err) {
		return ErrKeyUsed
	}
	return err
}

// Submitted returns the id and body digest of the task that a requester made with an Idempotency-Key.
// The digest is empty if retention has removed the task.
func (r Reader) Submitted(ctx context.Context, requester, key string) (id, bodyDigest string, err error) {
	_, err = one(ctx, r, func(row pgx.CollectableRow) (struct{}, error) { return struct{}{}, row.Scan(&id, &bodyDigest) },
		`SELECT id, body_digest FROM tasks WHERE requester = $1 AND idempotency_key = $2
		UNION ALL SELECT task_id, '' FROM spent_keys WHERE requester = $1 AND idempotency_key = $2`, requester, key)
	return id, bodyDigest, err
}

// The three ways to see a task. $1, $2 and $3 are the viewer's id, roles and namespaces.
const (
	asRequester = `t.requester = $1 AND covers($3, t.namespace)`
	asOverseer  = `$2::text[] && '{admin,auditor}' AND covers($3, t.namespace)`
	asApprover  = `r.roles <> '{}' AND r.roles && $2 AND covers($3, r.namespace)`
)

func viewer(user core.User, more ...any) []any {
	return append([]any{user.ID, user.Roles, user.Namespaces}, more...)
}

// Task returns a task that user may see. To anyone else it does not exist.
func (r Reader) Task(ctx context.Context, user core.User, id string) (core.Task, error) {
	task, err := one(ctx, r, scanTask, `SELECT `+taskColumns+` FROM tasks t WHERE t.id = $4
		AND (`+asRequester+` OR `+asOverseer+` OR EXISTS (SELECT FROM requests r WHERE r.task_id = $4 AND `+asApprover+`))`,
		viewer(user, id)...)
	if errors.Is(err, ErrMissing) {
		return task, noTask(id)
	}
	return r.ShownTo(user, task), err
}

// ShownTo hides from everyone but its requester any secret that a task's words hold.
func (r Reader) ShownTo(user core.User, task core.Task) core.Task {
	if user.ID != task.Requester {
		secrets := r.store.AuditSecrets(task.Progress.Secrets)
		task.Input, task.Output = secrets.Mask(task.Input), secrets.Mask(task.Output)
	}
	return task
}

// TaskFilter narrows a list of tasks. Empty fields match all.
type TaskFilter struct {
	Status    core.Status
	Requester string
	Namespace core.Namespace
}

// around holds for the tasks at or below a namespace, and a few more. Unlike covers, it can use an index.
func around(namespace string) string {
	return `(` + namespace + ` IN ('', '*') OR t.namespace COLLATE "C" BETWEEN ` + namespace + ` AND ` + namespace + ` || '0')`
}

// Tasks lists the tasks that user may see, newest first.
func (r Reader) Tasks(ctx context.Context, user core.User, filter TaskFilter, paging Paging) (core.Page[core.Task], error) {
	if len(user.Namespaces) == 0 {
		return core.Page[core.Task]{Items: []core.Task{}}, nil
	}
	// What it says of ended_at follows from the status, and lets the partial indexes serve.
	matches := `($6 = '' OR t.status = $6 AND (t.ended_at IS NULL) = ($6 IN ('running', 'waiting', 'paused'))) AND $7 IN ('', t.requester)
		AND ($8 = '' OR covers(ARRAY[$8], t.namespace)) AND ` + around("$8")
	args := viewer(user, paging.before(), paging.Limit+1, string(filter.Status), filter.Requester, string(filter.Namespace), string(core.Above(user.Namespaces)))
	// It is planned each time, as the best way differs a hundredfold between viewers and between filters.
	tasks, err := many(ctx, r, scanTask, `SELECT `+taskColumns+` FROM tasks t WHERE t.id = ANY (ARRAY(
			(SELECT id FROM tasks t WHERE `+asRequester+` AND id < $4 AND `+matches+` ORDER BY id DESC LIMIT $5)
			UNION
			(SELECT id FROM tasks t WHERE `+asOverseer+` AND `+around("$9")+` AND id < $4 AND `+matches+` ORDER BY id DESC LIMIT $5)
			UNION
			(SELECT DISTINCT r.task_id FROM requests r JOIN tasks t ON t.id = r.task_id
				WHERE `+asApprover+` AND r.task_id < $4 AND `+matches+` ORDER BY r.task_id DESC LIMIT $5)))
		ORDER BY t.id DESC LIMIT $5`, append([]any{pgx.QueryExecModeCacheDescribe}, args...)...)
	for i, task := range tasks {
		tasks[i] = r.ShownTo(user, task)
	}
	return page(tasks, paging, func(task core.Task) string { return task.ID }), err
}

// DueWakes returns tasks whose workflow should have looked at them by now, and puts off their next turn.
func (r Reader) DueWakes(ctx context.Context, limit int, again time.Duration) ([]core.Task, error) {
	return many(ctx, r, scanTask, `UPDATE tasks t SET wake_at = now() + $2 WHERE id = ANY (ARRAY(
			SELECT id FROM tasks WHERE wake_at <= now() ORDER BY wake_at LIMIT $1 FOR NO KEY UPDATE SKIP LOCKED))
		RETURNING `+taskColumns, limit, again)
}

// OpenTasks returns those of ids that have not ended.
func (r Reader) OpenTasks(ctx context.Context, ids []string) ([]core.Task, error) {
	return many(ctx, r, scanTask, `SELECT `+taskColumns+` FROM tasks t WHERE id = ANY ($1) AND ended_at IS NULL`, ids)
}

// OpenTasksAfter walks through all tasks that have not ended, by id.
func (r Reader) OpenTasksAfter(ctx context.Context, id string, limit int) ([]core.Task, error) {
	return many(ctx, r, scanTask, `SELECT `+taskColumns+` FROM tasks t WHERE id = ANY (ARRAY(
			SELECT open.id FROM unnest('{running,waiting,paused}'::text[]) wanted,
				LATERAL (SELECT id FROM tasks WHERE status = wanted AND id > $1 AND ended_at IS NULL ORDER BY id LIMIT $2) open))
		ORDER BY id LIMIT $2`, id, limit)
}

// WakePaused has the sweeper wake every paused task, as what held them may be gone.
func (tx *Tx) WakePaused() {
	tx.exec(`UPDATE tasks SET wake_at = now() WHERE id = ANY (ARRAY(
		SELECT id FROM tasks WHERE status = 'paused' AND ended_at IS NULL FOR NO KEY UPDATE SKIP LOCKED))`)
}
