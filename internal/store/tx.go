package store

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"countersign/internal/core"
)

// authorityLock is held shared by each claim, and exclusively by each change to who may do
// what. So once such a change is acknowledged, every later claim has seen it.
const authorityLock = 0x636f756e7465 // "counte"

// Tx is a transaction. Its writes are queued, and travel with its next read or its commit,
// so a failed write is reported there.
type Tx struct {
	Reader
	// Began is by this process's clock. So is Now, except in a TaskTx, where it is the database's time once the task is locked.
	Began, Now time.Time

	conn      *pgxpool.Conn
	pulse     pulse
	queued    *pgx.Batch
	acts      []AuditRow
	unwritten unwritten
	// governed is true once the authority's version has been raised.
	governed bool
	// faults are errors from methods that return none.
	faults []error
}

// Write runs change in a transaction, and commits it unless change fails.
func (s *Store) Write(ctx context.Context, change func(*Tx) error) error {
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	// The pool closes a connection that comes back inside a transaction, as after a panic.
	defer conn.Release()
	tx := &Tx{Began: time.Now(), Now: time.Now().Truncate(time.Microsecond), conn: conn, queued: &pgx.Batch{}}
	tx.Reader = Reader{store: s, run: tx.query}
	tx.exec(`BEGIN ISOLATION LEVEL READ COMMITTED`)
	tx.pulse.start(ctx, conn)
	defer tx.pulse.stop()
	if err = change(tx); err == nil {
		tx.writeCalls()
	}
	if err = errors.Join(append([]error{err}, tx.faults...)...); err == nil {
		err = tx.queueActs(ctx)
	}
	if err == nil {
		tx.exec(`COMMIT`)
		err = tx.flush(ctx)
	}
	if tx.pulse.stop(); err == nil {
		s.observe(tx.acts)
	} else if conn.Conn().PgConn().TxStatus() != 'I' {
		_, _ = conn.Exec(ctx, `ROLLBACK`)
	}
	return err
}

// Govern is Write for a change to users, keys or anything in core.Authority. It waits for
// the claims under way, and holds back new ones until it has committed.
func (s *Store) Govern(ctx context.Context, change func(*Tx) error) error {
	return s.Write(ctx, func(tx *Tx) error {
		tx.HoldAuthority()
		return change(tx)
	})
}

func (tx *Tx) exec(sql string, args ...any) { tx.queue(sql, args) }

func (tx *Tx) queue(sql string, args []any) *pgx.QueuedQuery {
	if strings.Contains(sql, "calls") {
		tx.writeCalls()
	}
	return tx.queued.Queue(sql, storable(args)...)
}

func (tx *Tx) query(ctx context.Context, read func(pgx.Rows) error, sql string, args []any) error {
	tx.queue(sql, args).Query(read)
	return tx.flush(ctx)
}

func (tx *Tx) flush(ctx context.Context) error {
	batch := tx.queued
	tx.queued = &pgx.Batch{}
	tx.pulse.Lock()
	defer tx.pulse.Unlock()
	return tx.conn.SendBatch(ctx, batch).Close()
}

// json encodes a value for a json column, and fails the transaction if it cannot.
func (tx *Tx) json(value any) string {
	data, err := core.Encode(value)
	if err != nil {
		tx.faults = append(tx.faults, err)
	}
	return string(data)
}
