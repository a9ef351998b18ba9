package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/background"
)

// sealLock lets one sealer work at a time. Nothing that writes events takes it.
const sealLock = 0x7365616c6572 // "sealer"

// SignedSeal is a seal as it is stored. Only its signature gives reason to believe it.
type SignedSeal struct {
	N         int64
	Signature string
	Key       string
	Body      string
}

// AsSealer is Write for the one sealer at work.
func (s *Store) AsSealer(ctx context.Context, change func(*Tx) error) error {
	return s.Write(ctx, func(tx *Tx) error {
		tx.exec(`SELECT pg_advisory_xact_lock($1)`, sealLock)
		if err := tx.flush(ctx); err != nil {
			return err
		}
		return change(tx)
	})
}

// AddSeal stores a seal.
func (tx *Tx) AddSeal(seal SignedSeal) {
	tx.exec(`INSERT INTO audit_seals (n, signature, key, body) VALUES ($1, $2, $3, $4)`, seal.N, seal.Signature, seal.Key, seal.Body)
}

const selectSeals = `SELECT n, signature, key, body FROM audit_seals `

// SealsBefore returns up to limit seals that come before a seal, or before none, newest first.
func (r Reader) SealsBefore(ctx context.Context, seal *SignedSeal, limit int) ([]SignedSeal, error) {
	const newest = `ORDER BY n DESC, signature DESC LIMIT $1`
	if seal == nil {
		return many(ctx, r, pgx.RowToStructByPos[SignedSeal], selectSeals+newest, limit)
	}
	return many(ctx, r, pgx.RowToStructByPos[SignedSeal], selectSeals+`WHERE (n, signature) < ($2, $3) `+newest, limit, seal.N, seal.Signature)
}

// HasSeal reports whether a seal is stored, unchanged.
func (r Reader) HasSeal(ctx context.Context, seal SignedSeal) (bool, error) {
	return one(ctx, r, pgx.RowTo[bool], `SELECT EXISTS (`+selectSeals+`WHERE (n, signature, key, body) = ($1, $2, $3, $4))`,
		seal.N, seal.Signature, seal.Key, seal.Body)
}

// LastAuditID returns the highest id that has been drawn, whether or not its event will ever commit.
func (r Reader) LastAuditID(ctx context.Context) (int64, error) {
	return one(ctx, r, pgx.RowTo[int64], `SELECT CASE WHEN is_called THEN last_value ELSE last_value - 1 END FROM audit_id_seq`)
}

// AwaitAuditWriters returns once every id that was drawn before the call is committed or given up.
// Postgres locks a sequence for whoever draws from it until their transaction ends, so watching
// those locks delays no writer, and waits for no other transaction.
func (s *Store) AwaitAuditWriters(ctx context.Context) error {
	var writers []string
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		still, err := many(ctx, s.Reader, pgx.RowTo[string], `SELECT virtualtransaction FROM pg_locks
			WHERE relation = 'audit_id_seq'::regclass AND mode = 'RowExclusiveLock'
				AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
				AND (coalesce(cardinality($1::text[]), 0) = 0 OR virtualtransaction = ANY ($1))`, writers)
		if err != nil || len(still) == 0 {
			return err
		}
		writers = still
		if err := background.Pause(ctx, pause); err != nil {
			return err
		}
	}
}
