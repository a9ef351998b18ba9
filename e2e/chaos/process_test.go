//go:build unix

package chaos

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"countersign/internal/embedded/postgres"
	"countersign/internal/testkit/rig"
)

// A node is a process that is started again whenever it ends, as by systemd or Kubernetes.
type node struct {
	name    string
	healthy func(context.Context) bool
	// afflicted is held from a fault until the process is well again, and down while it may not start.
	afflicted, down sync.Mutex
	process         atomic.Pointer[os.Process]
}

func (n *node) supervise(life context.Context, command func() *exec.Cmd) {
	for ; life.Err() == nil; time.Sleep(500 * time.Millisecond) {
		cmd := command()
		n.down.Lock()
		err := cmd.Start()
		n.down.Unlock()
		if err != nil {
			continue
		}
		n.process.Store(cmd.Process)
		spare := context.AfterFunc(life, func() { _ = cmd.Process.Kill() })
		_ = cmd.Wait()
		spare()
		n.process.Store(nil)
	}
}

// signal reports whether there was a process to receive it.
func (n *node) signal(signal syscall.Signal) bool {
	process := n.process.Load()
	return process != nil && process.Signal(signal) == nil
}

func (n *node) pid() int {
	if process := n.process.Load(); process != nil {
		return process.Pid
	}
	return 0
}

func (n *node) await(ctx context.Context) bool {
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		asking, cancel := context.WithTimeout(ctx, 5*time.Second)
		healthy := n.healthy(asking)
		if cancel(); healthy {
			return true
		}
	}
	return false
}

// A database is a Postgres that waits for the disk, and keeps its address when it is started again.
type database struct {
	dir, url  string
	afflicted sync.Mutex
	server    *postgres.Server
}

func newDatabase(t *testing.T, dir string) *database {
	d := &database{dir: dir}
	require.NoError(t, os.Mkdir(dir, 0o700))
	require.NoError(t, d.start())
	t.Cleanup(func() { _ = d.server.Stop() })
	require.NoError(t, d.server.EnsureDatabase(t.Context(), "chaos"))
	address, err := url.Parse(d.server.URL("chaos"))
	require.NoError(t, err)
	query := address.Query()
	query.Set("host", filepath.Join(dir, "postgres"))
	address.RawQuery = query.Encode()
	d.url = address.String()
	return d
}

func (d *database) start() error {
	server, err := postgres.Start(context.Background(), d.dir, slog.New(slog.DiscardHandler))
	if err == nil {
		d.server = server
	}
	return err
}

// crash is an immediate shutdown: every backend quits at once, and the next start replays the write-ahead log.
func (d *database) crash() error {
	text, err := os.ReadFile(filepath.Join(d.dir, "postgres", "data", "postmaster.pid"))
	if err != nil {
		return err
	}
	line, _, _ := strings.Cut(string(text), "\n")
	pid, err := strconv.Atoi(line)
	if err != nil {
		return err
	}
	err = syscall.Kill(pid, syscall.SIGQUIT)
	_ = d.server.Stop()
	return err
}

// buildWithoutLedger compiles the program with one line left out: the one that stores a claim before its call is sent.
func buildWithoutLedger(t testing.TB) string {
	const stores, returns = "\ttx.SaveCalls(calls, nil)\n", "\treturn claims, nil\n"
	dir, original := t.TempDir(), filepath.Join(rig.Root(), "activities", "claim.go")
	source, err := os.ReadFile(original)
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(string(source), stores+returns), "%s has changed, and this patch must follow", original)
	patched, overlay, program := filepath.Join(dir, "claim.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "countersign")
	require.NoError(t, os.WriteFile(patched, []byte(strings.Replace(string(source), stores+returns, returns, 1)), 0o600))
	replacements, _ := json.Marshal(map[string]any{"Replace": map[string]string{original: patched}})
	require.NoError(t, os.WriteFile(overlay, replacements, 0o600))
	build := exec.Command("go", "build", "-overlay", overlay, "-ldflags=-s -w", "-o", program, "./cmd/countersign")
	build.Dir = rig.Root()
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return program
}
