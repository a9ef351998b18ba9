package postgres_test

import (
	"bufio"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"countersign/internal/embedded/postgres"
	"countersign/internal/testkit/output"
	"countersign/internal/testkit/pgtest"
)

const (
	ownerVariable = "POSTGRES_TEST_OWN"
	patience      = time.Minute
	tick          = 10 * time.Millisecond
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(ownerVariable); dir != "" {
		own(dir)
	}
	syscall.Umask(0o022) // other users must be able to enter some of the tests' folders
	os.Exit(m.Run())
}

// own is a process that adds a row, prints the count of rows, and does so again at each Ctrl-C.
func own(dir string) {
	ctx := context.Background()
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	check := func(err error) {
		if err != nil {
			fmt.Println(strings.ReplaceAll(err.Error(), "\n", " "))
			os.Exit(1)
		}
	}
	server, err := postgres.Start(ctx, dir, slog.Default())
	check(err)
	conn, err := pgx.Connect(ctx, server.URL("postgres"))
	check(err)
	for {
		_, err = conn.Exec(ctx, "CREATE TABLE IF NOT EXISTS visits (); INSERT INTO visits DEFAULT VALUES")
		check(err)
		var count int
		check(conn.QueryRow(ctx, "SELECT count(*) FROM visits").Scan(&count))
		fmt.Println(count)
		<-interrupts
	}
}

// owner is a child process that runs own.
type owner struct {
	cmd   *exec.Cmd
	lines *bufio.Scanner
}

// startOwner starts an owner as the given user, or as this one.
func startOwner(t *testing.T, dir string, as *syscall.Credential) *owner {
	t.Helper()
	// This name reaches the test binary even where another user cannot enter its folder.
	cmd := exec.Command("/proc/self/exe")
	cmd.Env = append(os.Environ(), ownerVariable+"="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: as}
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	o := &owner{cmd: cmd, lines: bufio.NewScanner(stdout)}
	t.Cleanup(func() {
		o.kill()
		awaitNoPostgres(t, dir)
	})
	return o
}

func (o *owner) says() string {
	o.lines.Scan()
	return o.lines.Text()
}

func (o *owner) kill() {
	_ = o.cmd.Process.Kill()
	_ = o.cmd.Wait()
}

func awaitNoPostgres(t *testing.T, dir string) {
	t.Helper()
	lock, err := os.Open(filepath.Join(dir, "postgres.lock"))
	require.NoError(t, err)
	defer func() { _ = lock.Close() }()
	require.Eventually(t, func() bool {
		return syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
	}, patience, tick, "Postgres outlived its owner")
}

func start(t *testing.T, dir string) *postgres.Server {
	t.Helper()
	return startLogging(t, dir, &output.Buffer{})
}

func startLogging(t *testing.T, dir string, log *output.Buffer) *postgres.Server {
	t.Helper()
	server, err := postgres.Start(t.Context(), dir, slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	require.NoError(t, err)
	t.Cleanup(func() { _ = server.Stop() })
	return server
}

// stoppedData returns a data folder that holds the table kept.
func stoppedData(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	server := start(t, dir)
	_, err := pgtest.Connect(t, server.URL("postgres")).Exec(t.Context(), "CREATE TABLE kept AS SELECT 'safe' AS value")
	require.NoError(t, err)
	require.NoError(t, server.Stop())
	return dir
}

func dataFile(dir, name string) string { return filepath.Join(dir, "postgres", "data", name) }

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func postmasterID(t *testing.T, dir string) int {
	t.Helper()
	first, _, _ := strings.Cut(read(t, dataFile(dir, "postmaster.pid")), "\n")
	id, err := strconv.Atoi(first)
	require.NoError(t, err)
	return id
}
