package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

const callColumns = `task_id, n, round, step, tool, pin, risk, args, digest, fingerprint, status, note, findings, requests,
	attempt, tries, in_doubt, deadline, retry_at, coalesce(once_key, ''), ties`

func callFields(c *core.Call) []any {
	return []any{
		&c.TaskID, &c.N, &c.Round, &c.Step, &c.Tool, &c.Pin, &c.Risk, (*[]byte)(&c.Args), &c.Digest, &c.Fingerprint, &c.Status, &c.Note,
		&c.Findings, &c.Requests, &c.Attempt, &c.Tries, &c.InDoubt, &c.Deadline, &c.RetryAt, &c.OnceKey, &c.Ties,
	}
}

func scanCall(row pgx.CollectableRow) (*core.Call, error) {
	call := &core.Call{}
	return call, row.Scan(callFields(call)...)
}

func (tx *TaskTx) calls(ctx context.Context, where string, args ...any) ([]*core.Call, error) {
	return many(ctx, tx.Reader, scanCall, `SELECT `+callColumns+` FROM calls WHERE task_id = $1 AND `+where, append([]any{tx.Task.ID}, args...)...)
}

// oneCall is a FROM item that finds a call by its key, for each row before it. With a join or with ANY, a plan that
// was made while tasks were small would read all of a task's calls.
func oneCall(columns, task, n string) string {
	return `LATERAL (SELECT ` + columns + ` FROM calls WHERE task_id = ` + task + ` AND n = ` + n + ` LIMIT 1) found`
}

// CallsByNumber returns those of the numbered calls that exist, in order.
func (tx *TaskTx) CallsByNumber(ctx context.Context, numbers []int) ([]*core.Call, error) {
	return many(ctx, tx.Reader, scanCall, `SELECT found.* FROM unnest($2::int[]) wanted, `+oneCall(callColumns, "$1", "wanted"),
		tx.Task.ID, slices.Compact(slices.Sorted(slices.Values(numbers))))
}

// CallsIn returns the task's calls that are in any of statuses, in order.
func (tx *TaskTx) CallsIn(ctx context.Context, statuses ...core.CallStatus) ([]*core.Call, error) {
	return tx.calls(ctx, `status = ANY ($2) ORDER BY n`, statuses)
}

// StepCallsIn is CallsIn for one step of the current round.
func (tx *TaskTx) StepCallsIn(ctx context.Context, step string, statuses ...core.CallStatus) ([]*core.Call, error) {
	return tx.calls(ctx, `round = $2 AND step = $3 AND status = ANY ($4) ORDER BY n`, tx.Task.Progress.Round, step, statuses)
}

// CallsUnder is CallsIn for the steps of the current round whose id has a prefix.
func (tx *TaskTx) CallsUnder(ctx context.Context, prefix string, statuses ...core.CallStatus) ([]*core.Call, error) {
	return tx.calls(ctx, `round = $2 AND `+within("step")+` AND status = ANY ($4) ORDER BY n`, tx.Task.Progress.Round, prefix, statuses)
}

// RequestCalls returns the calls that a request shows.
func (tx *TaskTx) RequestCalls(ctx context.Context, requestID string) ([]*core.Call, error) {
	return tx.calls(ctx, `$2 = ANY (requests) ORDER BY n`, requestID)
}

// Claimable returns up to limit calls that are cleared to be sent, of those in a step after the one numbered work.After.
func (tx *TaskTx) Claimable(ctx context.Context, work core.Work, limit int) (calls []*core.Call, err error) {
	if rows, held := tx.unwritten.after(work.After); held {
		for _, row := range rows {
			if len(calls) < limit && row.Round == work.Round && row.Step == work.Step && row.RetryAt != nil {
				calls = append(calls, &row.Call)
			}
		}
		return calls, nil
	}
	return tx.calls(ctx, `n > $2 AND round = $3 AND step = $4 AND retry_at IS NOT NULL ORDER BY n LIMIT $5`,
		work.After, work.Round, work.Step, limit)
}

// Outcome is a call with its result, if it has one.
type Outcome struct {
	core.Call
	Result *core.Result
}

func (r Reader) outcomes(ctx context.Context, taskID, where string, args ...any) ([]Outcome, error) {
	return many(ctx, r, scanOutcome, `SELECT `+callColumns+`, result FROM calls WHERE task_id = $1 AND `+where, append([]any{taskID}, args...)...)
}

func scanOutcome(row pgx.CollectableRow) (outcome Outcome, err error) {
	var result []byte
	if err := row.Scan(append(callFields(&outcome.Call), &result)...); err != nil || result == nil {
		return outcome, err
	}
	if err := json.Unmarshal(result, &outcome.Result); err != nil {
		return outcome, fmt.Errorf("read the result of call %s: %w", outcome.ID(), err)
	}
	return outcome, nil
}

// Outcomes returns up to limit calls of a task, after the one numbered after. It returns fewer
// once their results pass 32 MiB.
func (r Reader) Outcomes(ctx context.Context, taskID string, after, limit int) ([]Outcome, error) {
	return r.outcomes(ctx, taskID, `n > $2 AND n <= (SELECT max(n) FROM (
			SELECT n, sum(octet_length(result)) OVER (ORDER BY n ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS earlier
			FROM calls WHERE task_id = $1 AND n > $2 ORDER BY n LIMIT $3) sized
		WHERE coalesce(earlier, 0) < 32 << 20) ORDER BY n`, after, limit)
}

// BareOutcomes is Outcomes without the results.
func (r Reader) BareOutcomes(ctx context.Context, taskID string, after, limit int) ([]Outcome, error) {
	return many(ctx, r, scanOutcome, `SELECT `+callColumns+`, NULL FROM calls WHERE task_id = $1 AND n > $2 ORDER BY n LIMIT $3`, taskID, after, limit)
}

// StepOutcomes returns the calls of a step of the current round.
func (tx *TaskTx) StepOutcomes(ctx context.Context, step string) ([]Outcome, error) {
	return tx.outcomes(ctx, tx.Task.ID, `round = $2 AND step = $3 ORDER BY n`, tx.Task.Progress.Round, step)
}

// LastOutcome returns the latest call of a step of the current round, which must have one.
func (tx *TaskTx) LastOutcome(ctx context.Context, step string) (Outcome, error) {
	last, err := tx.outcomes(ctx, tx.Task.ID, `round = $2 AND step = $3 ORDER BY n DESC LIMIT 1`, tx.Task.Progress.Round, step)
	if len(last) == 0 {
		return Outcome{}, cmp.Or(err, ErrMissing)
	}
	return last[0], nil
}

// GroupOutcomes returns the calls inside a group of the current round.
func (tx *TaskTx) GroupOutcomes(ctx context.Context, group string) ([]Outcome, error) {
	return tx.outcomes(ctx, tx.Task.ID, `round = $2 AND `+within("step")+` ORDER BY n`, tx.Task.Progress.Round, group+"[")
}

// Value is the call's result as expressions see it. A call that a person said was applied has none.
func (o Outcome) Value() any {
	if o.Result == nil {
		return nil
	}
	return o.Result.Value()
}

// Results returns the task's calls that have a result.
func (tx *TaskTx) Results(ctx context.Context) ([]Outcome, error) {
	return tx.outcomes(ctx, tx.Task.ID, `result IS NOT NULL ORDER BY n`)
}

// CallCounts counts a task's calls by status.
func (r Reader) CallCounts(ctx context.Context, taskID string) (map[core.CallStatus]int, error) {
	return one(ctx, r, pgx.RowTo[map[core.CallStatus]int], `SELECT coalesce(json_object_agg(status, calls), '{}')
		FROM (SELECT status, count(*) AS calls FROM calls WHERE task_id = $1 GROUP BY status) counted`, taskID)
}

// Twin is a write with the same tool and arguments as the call numbered N.
type Twin struct {
	N      int
	TaskID string
	TwinN  int
	Status core.CallStatus
	// Undo is true if the call is an undo, which may well do what another step of its plan does.
	Undo bool
}

// Twins finds, for each of calls, the latest earlier twin in its own task, and one in another
// task of the last day that was or may yet be sent.
func (tx *TaskTx) Twins(ctx context.Context, calls []*core.Call) ([]Twin, error) {
	return many(ctx, tx.Reader, pgx.RowToStructByPos[Twin], `
		SELECT unnest(own.numbers), twin.task_id, twin.n, twin.status, false
		FROM (SELECT fingerprint, array_agg(n) AS numbers FROM unnest($2::int[], $3::text[]) AS c (n, fingerprint) GROUP BY 1) own, LATERAL (
			SELECT task_id, n, status FROM calls
			WHERE fingerprint = own.fingerprint AND risk <> 'read' AND created_at > $4::timestamptz - interval '1 day'
				AND task_id || '' <> $1 AND (step NOT LIKE '%:undo' OR attempt > 0) AND status NOT IN ('skipped', 'denied', 'not_sent', 'failed')
			ORDER BY created_at DESC LIMIT 1) twin
		UNION ALL
		SELECT own.n, $1, found.n, found.status, own.undo AND own.round = found.round FROM (
			SELECT n, round, step LIKE '%:undo' AS undo,
				max(n) FILTER (WHERE status <> 'not_sent' AND (step NOT LIKE '%:undo' OR attempt > 0))
					OVER (PARTITION BY fingerprint ORDER BY n ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS earlier
			FROM calls WHERE task_id = $1 AND risk <> 'read') own,
			`+oneCall("n, round, status", "$1", "own.earlier"),
		tx.Task.ID, column(calls, func(c *core.Call) int { return c.N }), column(calls, func(c *core.Call) string { return c.Fingerprint }), tx.Now)
}
