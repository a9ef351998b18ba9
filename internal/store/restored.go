package store

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

const restoredNote = "its task was restored from a backup, and the call may have been sent since that was made"

// ResumableTasks walks, by id, through the tasks that are open or could be retried.
func (r Reader) ResumableTasks(ctx context.Context, after string, limit int) ([]string, error) {
	return many(ctx, r, pgx.RowTo[string], `SELECT id FROM tasks WHERE id > $1 AND (ended_at IS NULL OR status = 'failed') ORDER BY id LIMIT $2`, after, limit)
}

// MarkRestored notes that the task has gone back in time, and puts in doubt the writes that were
// cleared or under way. It returns their number. Any other write is put in doubt when its turn comes.
func (tx *TaskTx) MarkRestored(ctx context.Context, restore string) (int, error) {
	tx.Task.Progress.Restored = restore
	tx.Record(core.System, "task.restored", "", nil)
	calls, err := tx.CallsIn(ctx, core.CallReady, core.CallSending, core.CallUnknown)
	// An undo that is only held in readiness may never have its turn.
	doubted := tx.Suspect(slices.DeleteFunc(calls, func(call *core.Call) bool {
		return call.Status == core.CallReady && strings.HasSuffix(call.Step, core.SuffixUndo)
	}))
	if doubted > 0 || !tx.Task.Status.Final() {
		tx.Wake()
	}
	return doubted, err
}

// Suspect turns those of calls that may have been sent before a restore into claims past their
// deadline, which a verify read or a person then settles. It saves them, and returns their number.
func (tx *TaskTx) Suspect(calls []*core.Call) int {
	calls = slices.DeleteFunc(slices.Clone(calls), func(call *core.Call) bool { return !tx.Task.Progress.MayHaveSent(call) })
	for _, call := range calls {
		if call.Ties.Restored = tx.Task.Progress.Restored; call.Status == core.CallUnknown {
			continue
		}
		call.Attempt++ // The attempt that may have been made. An earlier one's verify read says nothing of it.
		call.Status, call.Note, call.Deadline, call.RetryAt = core.CallSending, restoredNote, &tx.Now, nil
		tx.Record(core.System, "call.restored", call.Tool, Detail{"call": call.ID(), "status": call.Status})
	}
	tx.SaveCalls(calls, nil)
	return len(calls)
}
