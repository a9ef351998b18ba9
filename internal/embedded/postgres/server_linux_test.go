package postgres_test

import (
	"context"
	"log/slog"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/embedded/postgres"
	"countersign/internal/testkit/output"
	"countersign/internal/testkit/pgtest"
)

func TestDataLivesInAnAwkwardPrivateFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	top := `it's "our" $HOME, 100% \ 数据`
	dir := filepath.Join(top, strings.Repeat(strings.Repeat("long ", 40)+"/", 6))
	const database = `odd "name"/?`

	server := start(t, dir)
	for range 2 {
		require.NoError(t, server.EnsureDatabase(t.Context(), database))
	}
	_, err := pgtest.Connect(t, server.URL(database)).Exec(t.Context(), "CREATE TABLE kept AS SELECT lower('ÉTÉ') AS value")
	require.NoError(t, err)
	require.NoError(t, server.Stop())
	<-server.Done()

	server = start(t, dir)
	assert.Equal(t, "été", pgtest.Ask(t, server.URL(database), "SELECT value FROM kept"))
	assert.FileExists(t, dataFile(dir, pgtest.Ask(t, server.URL(database), "SELECT pg_relation_filepath('kept')")))
	for _, private := range []string{top, dir, filepath.Join(dir, "postgres")} {
		info, err := os.Stat(private)
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o700), info.Mode().Perm(), private)
	}
}

func TestServerIsDurableAndPrivate(t *testing.T) {
	t.Setenv("SOME_API_KEY", "hunter2")
	log := &output.Buffer{}
	server := startLogging(t, t.TempDir(), log)
	address := server.URL("postgres")

	for name, want := range map[string]string{"fsync": "on", "synchronous_commit": "on", "server_encoding": "UTF8", "listen_addresses": ""} {
		assert.Equal(t, want, pgtest.Ask(t, address, "SHOW "+name), name)
	}

	conn := pgtest.Connect(t, address)
	_, err := conn.Exec(t.Context(), "CREATE TABLE environment (line text); COPY environment FROM PROGRAM 'env'")
	require.NoError(t, err)
	assert.NotContains(t, pgtest.Ask(t, address, "SELECT string_agg(line, ' ') FROM environment"), "hunter2")

	guessed, err := url.Parse(address)
	require.NoError(t, err)
	guessed.User = url.UserPassword(guessed.User.Username(), "wrong")
	_, err = pgx.Connect(t.Context(), guessed.String())
	require.ErrorContains(t, err, "password authentication failed")

	_, err = conn.Exec(t.Context(), "CREATE TABLE keys (key text PRIMARY KEY)")
	require.NoError(t, err)
	for _, failing := range []string{"INSERT INTO keys VALUES ($1), ($1)", "SELECT $1::text::int"} {
		_, err = conn.Exec(t.Context(), failing, "hunter2")
		require.Error(t, err)
	}
	_, err = conn.Exec(t.Context(), "SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(60), 'hunter2'")
	require.Error(t, err)
	require.NoError(t, server.Stop())
	assert.Contains(t, log.String(), "terminating connection")
	assert.NotContains(t, log.String(), "hunter2")
	assert.NotRegexp(t, "level=(INFO|WARN|ERROR)", log.String())
}

func TestCopiesRunSideBySide(t *testing.T) {
	t.Parallel()
	original, copied := stoppedData(t), t.TempDir()
	// Under root, the copy belongs to root.
	require.NoError(t, exec.Command("cp", "-r", filepath.Join(original, "postgres"), copied).Run())
	first, second := start(t, original), start(t, copied)

	pgtest.Ask(t, first.URL("postgres"), "UPDATE kept SET value = 'changed' RETURNING value")
	assert.Equal(t, "safe", pgtest.Ask(t, second.URL("postgres"), "SELECT value FROM kept"))
}

func TestServerOutlivesTheThreadAndContextThatStartedIt(t *testing.T) {
	t.Parallel()
	log := &output.Buffer{}
	var server *postgres.Server
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // the thread ends with this goroutine
		ctx, cancel := context.WithCancel(t.Context())
		var err error
		server, err = postgres.Start(ctx, t.TempDir(), slog.New(slog.NewTextHandler(log, nil)))
		cancel()
		started <- err
	}()
	require.NoError(t, <-started)
	assert.NoError(t, server.EnsureDatabase(t.Context(), "later"))
	assert.NoError(t, server.Stop())
	assert.Empty(t, log.String())
}

func TestUnusableDataIsLeftUntouched(t *testing.T) {
	t.Parallel()
	dir := stoppedData(t)
	for _, damage := range []struct{ file, text, reason string }{
		{"PG_VERSION", "11\n", "Install Postgres 11 beside it"},
		{"PG_VERSION", "", "no valid PG_VERSION"},
		{"postgresql.conf", "shared_buffers = plenty\n", `invalid value for parameter "shared_buffers"`},
		{"global/pg_control", strings.Repeat("x", 8192), "incompatible with server"},
		{"../password", "wrong", "password authentication failed"},
	} {
		path := dataFile(dir, damage.file)
		original := read(t, path)
		write(t, path, damage.text)
		_, err := postgres.Start(t.Context(), dir, slog.Default())
		require.ErrorContains(t, err, damage.reason)
		assert.Equal(t, damage.text, read(t, path))
		write(t, path, original)
	}
	assert.Equal(t, "safe", pgtest.Ask(t, start(t, dir).URL("postgres"), "SELECT value FROM kept"))
}

func TestCancelledStartLeavesTheFolderUsable(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		assert.Eventually(t, func() bool { return initdbIsUnderWay(dir) }, patience, tick)
	}()
	_, err := postgres.Start(ctx, dir, slog.Default())
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, "postgres", pgtest.Ask(t, start(t, dir).URL("postgres"), "SELECT current_database()"))
}

func initdbIsUnderWay(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "postgres.init", "data", "global", "pg_control"))
	return err == nil
}

func BenchmarkWarmStartAndStop(b *testing.B) {
	dir := b.TempDir()
	cycle := func() {
		server, err := postgres.Start(b.Context(), dir, slog.Default())
		require.NoError(b, err)
		require.NoError(b, server.Stop())
	}
	cycle()
	for b.Loop() {
		cycle()
	}
}
