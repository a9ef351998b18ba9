package postgres_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/embedded/postgres"
	"countersign/internal/testkit/output"
	"countersign/internal/testkit/pgtest"
)

func TestPostgresEndsWithItsOwnerAndStartsStraightAgain(t *testing.T) {
	pgtest.ForEachUser(t, func(t *testing.T, dir string, as *syscall.Credential) {
		for visit := 1; visit <= 3; visit++ {
			owner := startOwner(t, dir, as)
			require.Equal(t, strconv.Itoa(visit), owner.says())
			owner.kill()
		}
		awaitNoPostgres(t, dir)

		// A run under sudo must leave the data to its owner.
		require.NoError(t, start(t, dir).Stop())
		assert.Equal(t, "4", startOwner(t, dir, as).says())
	})
}

func TestStartAfterEverythingWasKilledAndTheProcessIDReused(t *testing.T) {
	pgtest.ForEachUser(t, func(t *testing.T, dir string, as *syscall.Credential) {
		owner := startOwner(t, dir, as)
		require.Equal(t, "1", owner.says())
		require.NoError(t, owner.cmd.Process.Signal(syscall.SIGSTOP))
		killed := postmasterID(t, dir)
		require.NoError(t, syscall.Kill(killed, syscall.SIGKILL))
		owner.kill()

		// Postgres believes a lock file that names a live process of its own user.
		otherDir := filepath.Join(dir, "other")
		require.Equal(t, "1", startOwner(t, otherDir, as).says())
		for _, lockFile := range []string{"postmaster.pid", "../.s.PGSQL.9754.lock"} {
			path := dataFile(dir, lockFile)
			write(t, path, strings.Replace(read(t, path), strconv.Itoa(killed), strconv.Itoa(postmasterID(t, otherDir)), 1))
		}
		assert.Equal(t, "2", startOwner(t, dir, as).says())
	})
}

func TestKillDuringTheFirstStartDoesNotWedgeTheFolder(t *testing.T) {
	pgtest.ForEachUser(t, func(t *testing.T, dir string, as *syscall.Credential) {
		owner := startOwner(t, dir, as)
		require.Eventually(t, func() bool { return initdbIsUnderWay(dir) }, patience, tick)
		owner.kill()
		assert.Equal(t, "1", startOwner(t, dir, as).says())
		assert.NoDirExists(t, filepath.Join(dir, "postgres.init"))
	})
}

func TestCtrlCDoesNotReachPostgres(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	owner := startOwner(t, dir, nil)
	require.Equal(t, "1", owner.says())
	for _, visit := range []string{"2", "3"} {
		require.NoError(t, syscall.Kill(-owner.cmd.Process.Pid, syscall.SIGINT))
		require.Equal(t, visit, owner.says())
	}
}

func TestDeadPostmasterIsRestartedUntilItCannotBe(t *testing.T) {
	t.Parallel()
	dir := stoppedData(t)
	log := &output.Buffer{}
	server := startLogging(t, dir, log)
	address := server.URL("postgres")
	pgtest.Ask(t, address, "UPDATE kept SET value = 'committed' RETURNING value")

	require.NoError(t, syscall.Kill(postmasterID(t, dir), syscall.SIGKILL))
	require.Eventually(t, func() bool {
		if !strings.Contains(log.String(), "restarting it") {
			return false
		}
		conn, err := pgx.Connect(t.Context(), address)
		return err == nil && conn.Close(t.Context()) == nil
	}, patience, tick)
	assert.Equal(t, "committed", pgtest.Ask(t, address, "SELECT value FROM kept"))

	write(t, dataFile(dir, "postgresql.conf"), "shared_buffers = plenty\n")
	require.NoError(t, syscall.Kill(postmasterID(t, dir), syscall.SIGKILL))
	<-server.Done()
	assert.ErrorContains(t, server.Stop(), `invalid value for parameter "shared_buffers"`)
}

func TestServerStartedByHandIsNotDisplaced(t *testing.T) {
	t.Parallel()
	dir, otherDir := stoppedData(t), t.TempDir()
	start(t, otherDir)
	byHand := fmt.Sprintf("%d\n%s\n0\n5432\n", postmasterID(t, otherDir), dataFile(dir, ""))
	require.NoError(t, os.WriteFile(dataFile(dir, "postmaster.pid"), []byte(byHand), 0o644))

	_, err := postgres.Start(t.Context(), dir, slog.Default())
	require.ErrorContains(t, err, `lock file "postmaster.pid" already exists`)
	assert.Equal(t, byHand, read(t, dataFile(dir, "postmaster.pid")))
}
