package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

// LockOnceKeys makes this transaction the only one that can claim a business key of tool.
func (tx *TaskTx) LockOnceKeys(tool string) {
	tx.exec(`SELECT pg_advisory_xact_lock(hashtextextended('once_per ' || $1, 0))`, tool)
}

// SkipTaken skips each of calls whose business key another call holds, in any task, or an earlier one of
// calls. A call holds its key from its claim until it is known to have failed. The caller saves the calls.
func (tx *TaskTx) SkipTaken(ctx context.Context, calls []*core.Call) (skipped []*core.Call, err error) {
	var keys []string
	for _, call := range calls {
		if call.OnceKey != "" && call.Status != core.CallSending {
			keys = append(keys, call.OnceKey)
		}
	}
	if keys == nil {
		return nil, nil
	}
	held, err := many(ctx, tx.Reader, func(row pgx.CollectableRow) (c core.Call, err error) {
		err = row.Scan(&c.OnceKey, &c.TaskID, &c.N, &c.Status)
		return c, err
	}, `SELECT once_key, task_id, n, status FROM calls WHERE once_key = ANY ($1) AND status IN ('sending', 'unknown', 'succeeded')`, keys)
	if err != nil {
		return nil, err
	}
	holders := map[string]core.Call{}
	for _, call := range held {
		holders[call.OnceKey] = call
	}
	for _, call := range calls {
		holder, taken := holders[call.OnceKey]
		switch {
		case call.OnceKey == "" || call.Status == core.CallSending:
		case taken:
			tx.GiveUp(core.System, call, core.CallSkipped, fmt.Sprintf("once_per: call %s has the same key (%s)", holder.ID(), holder.Status))
			skipped = append(skipped, call)
		default:
			holders[call.OnceKey] = *call
		}
	}
	return skipped, nil
}
