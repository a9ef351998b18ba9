package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

// spent is true of a task t that ended over $1 ago, and about which nothing is left to settle.
const spent = `t.ended_at < now() - $1::interval AND t.wake_at IS NULL
	AND NOT EXISTS (SELECT FROM requests r WHERE r.task_id = t.id AND r.status || '' = 'open')
	AND NOT EXISTS (SELECT FROM calls c WHERE c.task_id = t.id AND c.status IN ('sending', 'unknown'))`

// removals take the ids of tasks. What keeps a write from happening twice stays: a call that
// holds a business key, though without its content, and the Idempotency-Key.
var removals = []string{
	`INSERT INTO spent_keys SELECT requester, idempotency_key, id FROM tasks WHERE id = ANY ($1) AND idempotency_key IS NOT NULL`,
	`DELETE FROM calls WHERE task_id = ANY ($1) AND (once_key IS NULL OR status <> 'succeeded')`,
	`UPDATE calls SET args = '{}', ties = '{}', findings = '{}', note = '', requests = '{}', result = NULL WHERE task_id = ANY ($1)`,
	`DELETE FROM decision_tokens WHERE request_id = ANY (ARRAY(SELECT id FROM requests WHERE task_id = ANY ($1)))`,
	`DELETE FROM votes WHERE request_id = ANY (ARRAY(SELECT id FROM requests WHERE task_id = ANY ($1)))`,
	`DELETE FROM requests WHERE task_id = ANY ($1)`,
	`DELETE FROM events WHERE task_id = ANY ($1)`,
	`DELETE FROM steps WHERE task_id = ANY ($1)`,
	`DELETE FROM rounds WHERE task_id = ANY ($1)`,
	`DELETE FROM tasks WHERE id = ANY ($1)`,
}

// RemoveTasks removes up to limit tasks that ended more than age ago. It leaves the audit log alone.
func (tx *Tx) RemoveTasks(ctx context.Context, age time.Duration, limit int) (removed int, err error) {
	locked, err := many(ctx, tx.Reader, pgx.RowTo[string], `SELECT id FROM tasks t WHERE `+spent+` ORDER BY ended_at LIMIT $2 FOR UPDATE SKIP LOCKED`, age, limit)
	if err != nil || len(locked) == 0 {
		return 0, err
	}
	// A second statement sees what was committed just before the locks were taken.
	tasks, err := many(ctx, tx.Reader, scanTask, `SELECT `+taskColumns+` FROM tasks t WHERE id = ANY ($2) AND `+spent, age, locked)
	if err != nil {
		return 0, err
	}
	for _, task := range tasks {
		tx.Audit(Act{Actor: core.System, Action: "task.removed", Namespace: task.Namespace, TaskID: task.ID})
	}
	// A conversation still shows what these tasks read, and can no longer say from where.
	tx.exec(`UPDATE conversations SET untraced = true WHERE id = ANY (ARRAY(SELECT id FROM conversations WHERE id = ANY ($1) ORDER BY id FOR NO KEY UPDATE))`,
		column(tasks, func(task core.Task) string { return task.Progress.Conversation }))
	for _, removal := range removals {
		tx.exec(removal, column(tasks, func(task core.Task) string { return task.ID }))
	}
	return len(tasks), nil
}

// RemoveConversations removes up to limit conversations that have been silent for age and have no open task.
func (tx *Tx) RemoveConversations(ctx context.Context, age time.Duration, limit int) (removed int, err error) {
	namespaces, err := many(ctx, tx.Reader, pgx.RowTo[core.Namespace], `DELETE FROM conversations WHERE id = ANY (ARRAY(
			SELECT id FROM conversations c WHERE updated_at < now() - $1::interval
				AND NOT EXISTS (SELECT FROM messages m JOIN tasks t ON t.id = m.task_id WHERE m.conversation_id = c.id AND t.ended_at IS NULL)
			ORDER BY updated_at LIMIT $2 FOR UPDATE SKIP LOCKED))
		RETURNING namespace`, age, limit)
	for _, namespace := range namespaces {
		tx.Audit(Act{Actor: core.System, Action: "conversation.removed", Namespace: namespace})
	}
	return len(namespaces), err
}
