package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"countersign/internal/core"
)

// AuditRow is an event as it is stored.
type AuditRow struct {
	core.AuditEvent
	Terms []byte
	Stamp []byte
}

// Digest covers every column but the stamp.
func (a AuditRow) Digest() []byte {
	head := make([]byte, 0, 320)
	for _, number := range []int64{a.ID, a.At.UnixMicro(), int64(len(a.Terms))} {
		head = binary.BigEndian.AppendUint64(head, uint64(number))
	}
	for _, text := range []string{a.Actor, a.Action, string(a.Namespace), a.TaskID, a.Tool, a.Policy} {
		head = append(binary.AppendUvarint(head, uint64(len(text))), text...)
	}
	hash := sha256.New()
	hash.Write(head)
	hash.Write(a.Terms)
	hash.Write(a.Detail)
	return hash.Sum(nil)
}

const selectAudit = `SELECT id, at, actor, action, namespace, task_id, tool, policy, detail::text, terms, stamp FROM audit `

// each streams a query's rows through fields. visit may run no query of its own on r.
func each(ctx context.Context, r Reader, fields []any, visit func() error, sql string, args ...any) error {
	return r.run(ctx, func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, fields, visit)
		return err
	}, sql, args)
}

func (r Reader) eachAudit(ctx context.Context, visit func(AuditRow) error, where string, args ...any) error {
	var row AuditRow
	// A time.Time cannot hold infinity, and one forged row must not make the log unreadable.
	var at pgtype.Timestamptz
	fields := []any{
		&row.ID, &at, &row.Actor, &row.Action, (*string)(&row.Namespace), &row.TaskID, &row.Tool, &row.Policy,
		(*[]byte)(&row.Detail), &row.Terms, &row.Stamp,
	}
	return each(ctx, r, fields, func() error {
		row.At = at.Time.UTC()
		return visit(row)
	}, selectAudit+where, args...)
}

// EachAudit visits in order the first limit events with ids from first to last.
func (r Reader) EachAudit(ctx context.Context, first, last, limit int64, visit func(AuditRow) error) error {
	return r.eachAudit(ctx, visit, `WHERE id BETWEEN $1 AND $2 ORDER BY id LIMIT $3`, first, last, limit)
}

// AtOneMoment runs read on the database as it is now, whatever commits meanwhile.
func (s *Store) AtOneMoment(ctx context.Context, read func(Reader) error) error {
	return pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		// The first query fixes the moment. A reader holds up nobody, so it may take its time.
		if _, err := tx.Exec(ctx, `SELECT set_config('idle_in_transaction_session_timeout', '0', true)`); err != nil {
			return err
		}
		return read(Reader{store: s, run: func(ctx context.Context, read func(pgx.Rows) error, sql string, args []any) error {
			rows, err := tx.Query(ctx, sql, storable(args)...)
			if err != nil {
				return err
			}
			defer rows.Close()
			return read(rows)
		}})
	})
}

// PolicyText returns the policy that is stored under a digest, or "" if none is.
func (r Reader) PolicyText(ctx context.Context, digest string) (string, error) {
	return one(ctx, r, pgx.RowTo[string], `SELECT coalesce((SELECT text FROM policies WHERE digest = $1), '')`, digest)
}

// Preview is what a request showed, byte for byte.
type Preview struct {
	Summary string
	Lines   []byte
}

// Digest is recorded when the request opens.
func (p Preview) Digest() string { return core.Digest(storableText(p.Summary), string(p.Lines)) }

// Preview returns what a request showed.
func (r Reader) Preview(ctx context.Context, taskID, requestID string) (Preview, error) {
	return one(ctx, r, pgx.RowToStructByPos[Preview], `SELECT summary, lines::text FROM requests WHERE id = $1 AND task_id || '' = $2`, requestID, taskID)
}

// EachCallAsStored visits a task's calls in order, each with what its digest covers and the bytes of its result.
func (r Reader) EachCallAsStored(ctx context.Context, taskID string, visit func(call core.Call, result []byte) error) error {
	call := core.Call{TaskID: taskID}
	var result []byte
	return each(ctx, r, []any{&call.N, &call.Tool, &call.Pin, (*[]byte)(&call.Args), &result}, func() error { return visit(call, result) },
		`SELECT n, tool, pin, args::text, result FROM calls WHERE task_id = $1 ORDER BY n`, taskID)
}
