package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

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

// AddCalls enters the calls of one step in the ledger, numbering them and binding each to its content.
func (tx *TaskTx) AddCalls(calls []*core.Call) {
	if len(calls) == 0 {
		return
	}
	for _, call := range calls {
		tx.Task.Progress.Calls++
		call.TaskID, call.N, call.Round = tx.Task.ID, tx.Task.Progress.Calls, tx.Task.Progress.Round
		call.Digest = call.ContentDigest()
		tx.noteProposed(call)
	}
	first := calls[0]
	tx.exec(`INSERT INTO calls (task_id, round, step, tool, pin, risk, created_at, n, args, digest, fingerprint, status, note, ties)
		SELECT $1, $2, $3, $4, $5, $6, $7, n, args::json, digest, fingerprint, status, '', ties::json
		FROM unnest($8::int[], $9::text[], $10::text[], $11::text[], $12::text[], $13::text[]) AS c (n, args, digest, fingerprint, status, ties)`,
		tx.Task.ID, first.Round, first.Step, first.Tool, first.Pin, first.Risk, tx.Now,
		column(calls, func(c *core.Call) int { return c.N }),
		column(calls, func(c *core.Call) string { return string(c.Args) }),
		column(calls, func(c *core.Call) string { return c.Digest }),
		column(calls, func(c *core.Call) string { return c.Fingerprint }),
		column(calls, func(c *core.Call) string { return string(c.Status) }),
		column(calls, func(c *core.Call) string { return tx.json(c.Ties) }))
}

func (tx *TaskTx) noteProposed(call *core.Call) {
	tx.Task.Progress.Proposed = tx.Task.Progress.Proposed || call.Status == core.CallProposed
}

// SaveCalls writes the fields of calls that may change, and the results of those that have a new one.
func (tx *TaskTx) SaveCalls(calls []*core.Call, results map[int]json.RawMessage) {
	if len(calls) == 0 {
		return
	}
	for _, call := range calls {
		tx.noteProposed(call)
	}
	tx.exec(`UPDATE calls c SET status = u.status, note = u.note, findings = u.findings::json, attempt = u.attempt, tries = u.tries,
			in_doubt = u.in_doubt, deadline = u.deadline, retry_at = u.retry_at, result = coalesce(u.result, c.result),
			requests = string_to_array(u.requests, ' '), once_key = nullif(u.once_key, ''), ties = u.ties::json
		FROM unnest($2::int[], $3::text[], $4::text[], $5::text[], $6::int[], $7::int[], $8::bool[], $9::timestamptz[], $10::timestamptz[], $11::bytea[],
				$12::text[], $13::text[], $14::text[])
			AS u (n, status, note, findings, attempt, tries, in_doubt, deadline, retry_at, result, requests, once_key, ties),
			`+oneCall("ctid", "$1", "u.n")+`
		WHERE c.ctid = found.ctid`,
		tx.Task.ID,
		column(calls, func(c *core.Call) int { return c.N }),
		column(calls, func(c *core.Call) string { return string(c.Status) }),
		column(calls, func(c *core.Call) string { return c.Note }),
		column(calls, func(c *core.Call) string { return tx.json(c.Findings) }),
		column(calls, func(c *core.Call) int { return c.Attempt }),
		column(calls, func(c *core.Call) int { return c.Tries }),
		column(calls, func(c *core.Call) bool { return c.InDoubt }),
		column(calls, func(c *core.Call) *time.Time { return c.Deadline }),
		column(calls, func(c *core.Call) *time.Time { return c.RetryAt }),
		column(calls, func(c *core.Call) []byte { return results[c.N] }),
		column(calls, func(c *core.Call) string { return strings.Join(c.Requests, " ") }),
		column(calls, func(c *core.Call) string { return c.OnceKey }),
		column(calls, func(c *core.Call) string { return tx.json(c.Ties) }))
}

// Conclude gives a call a status that no claim can follow, and tells the task's stream. The caller saves it.
func (tx *TaskTx) Conclude(call *core.Call, status core.CallStatus, note string) {
	call.Status, call.Note, call.RetryAt = status, tx.Mask(core.Shorten(note, maxNote)), nil
	tx.Announce(call)
}

// GiveUp is Conclude for a call that no tool has answered, with its audit event.
func (tx *TaskTx) GiveUp(actor string, call *core.Call, status core.CallStatus, note string) {
	tx.Conclude(call, status, note)
	tx.Record(actor, "call."+string(status), call.Tool, Detail{"call": call.ID(), "attempt": call.Attempt, "note": call.Note})
}

// Reconcile settles a call whose outcome was unknown, by what a person or a read has found. The caller saves it.
func (tx *TaskTx) Reconcile(actor, finder string, call *core.Call, decision core.Decision) {
	call.InDoubt, call.Tries = false, 0
	switch {
	case decision == core.DecisionApplied:
		tx.Conclude(call, core.CallSucceeded, finder+" found that it was applied")
	case tx.Task.Status.Final():
		tx.Conclude(call, core.CallNotSent, finder+" found that it was not applied")
	default:
		call.Status, call.Note, call.RetryAt = core.CallReady, "", &tx.Now
	}
	tx.Record(actor, "call.reconciled", call.Tool, Detail{"call": call.ID(), "attempt": call.Attempt, "decision": decision, "by": finder})
}

// maxNote bounds a tool's error in a call's note. The result holds all of it.
const maxNote = 1000

// Announce tells the task's stream where a call stands.
func (tx *TaskTx) Announce(call *core.Call) {
	tx.Emit(core.EventCall, core.CallEvent{ID: call.ID(), Tool: call.Tool, Status: call.Status, Note: call.Note})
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
func (tx *TaskTx) Claimable(ctx context.Context, work core.Work, limit int) ([]*core.Call, error) {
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
