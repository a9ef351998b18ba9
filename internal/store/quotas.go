package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

const today = `(now() AT TIME ZONE 'UTC')::date`

// SetQuota replaces a namespace's quota, or removes it if it has no limit. A new one starts
// from what the namespace has already used today.
func (tx *Tx) SetQuota(quota core.Quota) {
	if quota == (core.Quota{Namespace: quota.Namespace}) {
		tx.changeAuthority(`DELETE FROM quotas WHERE namespace = $1`, quota.Namespace)
		return
	}
	tx.changeAuthority(`INSERT INTO quotas (namespace, daily_tokens, daily_calls, running, rounds) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (namespace) DO UPDATE SET daily_tokens = $2, daily_calls = $3, running = $4, rounds = $5`,
		quota.Namespace, quota.DailyTokens, quota.DailyCalls, quota.Running, quota.Rounds)
	tx.exec(`WITH midnight AS (SELECT date_trunc('day', now(), 'UTC') AS at),
		recent AS (SELECT id FROM tasks, midnight WHERE coalesce(ended_at, now()) >= midnight.at AND covers(ARRAY[$1], namespace))
		INSERT INTO quota_use (namespace, day, tokens, calls) SELECT $1, `+today+`,
			(SELECT coalesce(sum(tokens), 0) FROM rounds r WHERE task_id IN (TABLE recent) AND r.at >= midnight.at),
			(SELECT count(*) FROM calls WHERE task_id IN (TABLE recent) AND attempt > 0 AND deadline >= midnight.at)
		FROM midnight ON CONFLICT DO NOTHING`, string(quota.Namespace))
}

// Use is what a namespace with a quota has used today.
type Use struct {
	Tokens int64 `json:"tokens"`
	Calls  int64 `json:"tool_calls"`
}

// Spend adds to today's use under each of quotas, and returns the totals in their order.
// It locks them until the transaction ends, so spending nothing is a way to read them safely.
func (tx *Tx) Spend(ctx context.Context, quotas []core.Quota, use Use) ([]Use, error) {
	if len(quotas) == 0 {
		return nil, nil
	}
	return many(ctx, tx.Reader, pgx.RowToStructByPos[Use], `WITH spent AS (
			INSERT INTO quota_use AS u (namespace, day, tokens, calls)
			SELECT namespace, `+today+`, $2, $3 FROM quotas WHERE namespace = ANY ($1) ORDER BY namespace
			ON CONFLICT (namespace, day) DO UPDATE SET tokens = u.tokens + $2, calls = u.calls + $3 RETURNING namespace, tokens, calls)
		SELECT coalesce(tokens, 0), coalesce(calls, 0)
		FROM unnest($1::text[]) WITH ORDINALITY AS asked (namespace, place) LEFT JOIN spent USING (namespace) ORDER BY place`,
		column(quotas, func(q core.Quota) string { return string(q.Namespace) }), use.Tokens, use.Calls)
}

// Afford returns a quota error unless the namespace has room today for a model call, if need.Tokens
// is set, and for need.Calls tool calls.
func (tx *Tx) Afford(ctx context.Context, quotas []core.Quota, need Use) (refusal *core.Error, err error) {
	used, err := tx.Spend(ctx, quotas, Use{})
	if err != nil {
		return nil, err
	}
	for i, quota := range quotas {
		switch {
		case need.Tokens > 0 && quota.DailyTokens != nil && used[i].Tokens+need.Tokens > *quota.DailyTokens:
			refusal = core.Errorf(core.CodeQuota, "%s has used %d of its %d model tokens for today (UTC)",
				quota.Namespace, used[i].Tokens, *quota.DailyTokens)
		case need.Calls > 0 && quota.DailyCalls != nil && used[i].Calls+need.Calls > *quota.DailyCalls:
			refusal = core.Errorf(core.CodeQuota, "%s has used %d of its %d tool calls for today (UTC), and this needs %d more",
				quota.Namespace, used[i].Calls, *quota.DailyCalls, need.Calls)
		default:
			continue
		}
		refusal.Retryable = true
		return refusal, nil
	}
	return nil, nil
}

// Active counts the tasks at or below namespace that are running or paused.
func (r Reader) Active(ctx context.Context, namespace core.Namespace) (int64, error) {
	return one(ctx, r, pgx.RowTo[int64], `SELECT count(*) FROM tasks
		WHERE status IN ('running', 'paused') AND ended_at IS NULL AND covers(ARRAY[$1], namespace)`, string(namespace))
}
