package store

import (
	"maps"
	"slices"
	"strings"
	"time"

	"countersign/internal/core"
)

// unwritten holds back a transaction's changes to one task's calls, until a statement names their table or it commits.
// So a call that is proposed, cleared and claimed in one transaction is written once.
type unwritten struct {
	// added are the task's last calls, in order. changed are earlier ones, by number.
	added   []callRow
	changed map[int]callRow
}

// A callRow's result is nil unless it is new.
type callRow struct {
	core.Call
	result []byte
}

func (u *unwritten) add(call core.Call) { u.added = append(u.added, callRow{Call: call}) }

func (u *unwritten) change(call core.Call, result []byte) {
	merged := func(before callRow) callRow {
		if result == nil {
			return callRow{call, before.result}
		}
		return callRow{call, result}
	}
	if rows, held := u.after(call.N - 1); held {
		rows[0] = merged(rows[0])
		return
	}
	if u.changed == nil {
		u.changed = map[int]callRow{}
	}
	u.changed[call.N] = merged(u.changed[call.N])
}

// after returns the task's calls after the one numbered n, if none of them is written yet.
func (u *unwritten) after(n int) (rows []callRow, held bool) {
	if len(u.added) == 0 || n+1 < u.added[0].N {
		return nil, false
	}
	return u.added[min(n+1-u.added[0].N, len(u.added)):], true
}

// The columns of a call that may change: their names, the arrays that bring them, and their values.
const (
	changingColumns = `status, note, findings, attempt, tries, in_doubt, deadline, retry_at, requests, once_key, ties, result`
	changingArrays  = `$2::int[], $3::text[], $4::text[], $5::text[], $6::int[], $7::int[], $8::bool[], $9::timestamptz[], $10::timestamptz[],
		$11::text[], $12::text[], $13::text[], $14::bytea[]`
	changingValues = `u.status, u.note, u.findings::json, u.attempt, u.tries, u.in_doubt, u.deadline, u.retry_at,
		string_to_array(u.requests, ' '), nullif(u.once_key, ''), u.ties::json`
)

func (tx *Tx) changing(rows []callRow) []any {
	return []any{
		rows[0].TaskID,
		column(rows, func(c callRow) int { return c.N }),
		column(rows, func(c callRow) string { return string(c.Status) }),
		column(rows, func(c callRow) string { return c.Note }),
		column(rows, func(c callRow) string { return tx.json(c.Findings) }),
		column(rows, func(c callRow) int { return c.Attempt }),
		column(rows, func(c callRow) int { return c.Tries }),
		column(rows, func(c callRow) bool { return c.InDoubt }),
		column(rows, func(c callRow) *time.Time { return c.Deadline }),
		column(rows, func(c callRow) *time.Time { return c.RetryAt }),
		column(rows, func(c callRow) string { return strings.Join(c.Requests, " ") }),
		column(rows, func(c callRow) string { return c.OnceKey }),
		column(rows, func(c callRow) string { return tx.json(c.Ties) }),
		column(rows, func(c callRow) []byte { return c.result }),
	}
}

// writeCalls queues what has been held back.
func (tx *Tx) writeCalls() {
	added, changed := tx.unwritten.added, tx.unwritten.changed
	tx.unwritten = unwritten{}
	if len(changed) > 0 {
		tx.exec(`UPDATE calls c SET (`+changingColumns+`) = (`+changingValues+`, coalesce(u.result, c.result))
			FROM unnest(`+changingArrays+`) AS u (n, `+changingColumns+`), `+oneCall("ctid", "$1", "u.n")+` WHERE c.ctid = found.ctid`,
			tx.changing(slices.SortedFunc(maps.Values(changed), func(a, b callRow) int { return a.N - b.N }))...)
	}
	if len(added) > 0 {
		tx.exec(`INSERT INTO calls (task_id, n, `+changingColumns+`, round, step, tool, pin, risk, args, digest, fingerprint, created_at)
			SELECT $1, n, `+changingValues+`, result, round, step, tool, pin, risk, args::json, digest, fingerprint, $23
			FROM unnest(`+changingArrays+`, $15::int[], $16::text[], $17::text[], $18::text[], $19::text[], $20::text[], $21::text[], $22::text[])
				AS u (n, `+changingColumns+`, round, step, tool, pin, risk, args, digest, fingerprint)`,
			append(tx.changing(added),
				column(added, func(c callRow) int { return c.Round }),
				column(added, func(c callRow) string { return c.Step }),
				column(added, func(c callRow) string { return c.Tool }),
				column(added, func(c callRow) string { return c.Pin }),
				column(added, func(c callRow) string { return string(c.Risk) }),
				column(added, func(c callRow) string { return string(c.Args) }),
				column(added, func(c callRow) string { return c.Digest }),
				column(added, func(c callRow) string { return c.Fingerprint }),
				tx.Now)...)
	}
}
