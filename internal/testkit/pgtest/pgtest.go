// Package pgtest gives each test an empty database on a real Postgres.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"countersign/internal/embedded/postgres"
)

var (
	server    *postgres.Server
	databases atomic.Int64
)

// Main runs a package's tests beside one Postgres, and removes it afterwards:
//
//	func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }
//
// That Postgres does not wait for the disk, so it flatters a benchmark of commits.
func Main(m *testing.M) int {
	code, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "pgtest:", err)
		return 1
	}
	return code
}

func run(m *testing.M) (code int, err error) {
	dir, err := os.MkdirTemp("", "pgtest")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if server, err = postgres.Start(context.Background(), dir, slog.Default()); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	if err := administer("ALTER SYSTEM SET fsync = off", "SELECT pg_reload_conf()"); err != nil {
		return 0, err
	}
	return m.Run(), nil
}

// URL creates an empty database, which is dropped when the test ends, and returns its connection string.
func URL(t testing.TB) string {
	t.Helper()
	require.NotNil(t, server, "TestMain must call pgtest.Main")
	name := fmt.Sprintf("test_%d", databases.Add(1))
	require.NoError(t, server.EnsureDatabase(t.Context(), name))
	t.Cleanup(func() { require.NoError(t, administer("DROP DATABASE "+name+" WITH (FORCE)")) })
	return server.URL(name)
}

func administer(statements ...string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, server.URL("postgres"))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
