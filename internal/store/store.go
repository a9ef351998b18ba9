// Package store keeps Countersign's data in Postgres. Whatever changes a task does so under
// the lock on its row, in one transaction with the audit events that record the change.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"countersign/internal/core"
)

// defaultConnections applies unless the URL has pool_max_conns.
const defaultConnections = 20

// Policy is what audit events are stamped and masked with.
type Policy struct {
	Digest  string
	Text    string
	Secrets core.Secrets
	// Subscriptions say who is notified of what.
	Subscriptions []core.Subscription
}

// Store is the database. It is safe for concurrent use.
type Store struct {
	Reader
	pool      *pgxpool.Pool
	policy    atomic.Pointer[Policy]
	stamper   atomic.Pointer[Stamper]
	authority atomic.Pointer[core.Authority]
	observer  atomic.Pointer[func(core.AuditEvent)]
	schema    int64
	watchers  watchers
	tails     tails
	closing   sync.Once
}

// errBadURL stands in for the parser's message, which can quote the password.
var errBadURL = errors.New("the database URL is not a Postgres connection string, such as postgres://user:password@host/name")

// Reach reports whether Postgres answers at url. It changes nothing there.
func Reach(ctx context.Context, url string) error {
	pool, err := pgxpool.New(ctx, url)
	if err != nil {
		return errBadURL
	}
	defer pool.Close()
	return pool.Ping(ctx)
}

// Open connects to Postgres and brings its schema up to date.
func Open(ctx context.Context, url string) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, errBadURL
	}
	if plain, err := pgconn.ParseConfig(url); err == nil && plain.RuntimeParams["pool_max_conns"] == "" {
		config.MaxConns = defaultConnections
	}
	schema, err := migrate(ctx, config.ConnConfig)
	if err != nil {
		return nil, err
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		// A claim must be on disk before its call leaves. And a plan made while a table was
		// empty is cached, so it must not be one that scans the table. The keep-alives free
		// the locks of a machine that has vanished.
		_, err := conn.Exec(ctx, giveUpIfSilent+`; SET enable_seqscan = off; SET jit = off;
			SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 1; SET tcp_keepalives_count = 4;
			SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`)
		return err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connect to Postgres: %w", err)
	}
	store := &Store{pool: pool, schema: schema}
	store.Reader = Reader{store: store, run: store.query}
	store.policy.Store(&Policy{})
	return store, nil
}

// UsePolicy records the policy that is in force from now on.
func (s *Store) UsePolicy(ctx context.Context, policy Policy) error {
	s.policy.Store(&policy)
	return s.Write(ctx, func(tx *Tx) error {
		tx.exec(`INSERT INTO policies (digest, text) VALUES ($1, $2) ON CONFLICT DO NOTHING`, policy.Digest, policy.Text)
		previous, err := tx.Setting(ctx, "policy")
		if previous != policy.Digest {
			tx.SetSetting("policy", policy.Digest)
			tx.Audit(Act{Actor: core.System, Action: "policy.loaded", Detail: Detail{"previous": previous}})
		}
		return err
	})
}

// Setting returns a stored setting, or "" if there is none.
func (r Reader) Setting(ctx context.Context, name string) (string, error) {
	return one(ctx, r, pgx.RowTo[string], `SELECT coalesce((SELECT value FROM settings WHERE name = $1), '')`, name)
}

// SetSetting stores a setting.
func (tx *Tx) SetSetting(name, value string) {
	tx.exec(`INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2`, name, value)
}

// Ping reports whether Postgres answers.
func (s *Store) Ping(ctx context.Context) error { return s.pool.Ping(ctx) }

// Close waits for running statements and disconnects.
func (s *Store) Close() { s.closing.Do(s.pool.Close) }

// Permanent reports whether a statement failed for a reason that trying again cannot cure.
func Permanent(err error) bool {
	failure, fromPostgres := errors.AsType[*pgconn.PgError](err)
	if !fromPostgres {
		return false
	}
	class := failure.Code[:2]
	return class == "22" || class == "23" || class == "54" // bad data, a broken constraint, a limit
}

func isDuplicate(err error) bool {
	failure, fromPostgres := errors.AsType[*pgconn.PgError](err)
	return fromPostgres && failure.Code == "23505"
}

// DiskFull reports whether Postgres had no room for a change, which it has then undone.
func DiskFull(err error) bool {
	failure, fromPostgres := errors.AsType[*pgconn.PgError](err)
	return fromPostgres && failure.Code == "53100"
}

// Unreachable reports whether Postgres is down, full or going away, rather than at odds with a statement.
func Unreachable(err error) bool {
	if failure, fromPostgres := errors.AsType[*pgconn.PgError](err); fromPostgres {
		class := failure.Code[:2]
		return class == "08" || class == "53" || class == "57" || failure.Code == silentTooLong
	}
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	_, network := errors.AsType[*net.OpError](err)
	return connecting || network || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed) || pgconn.SafeToRetry(err)
}
