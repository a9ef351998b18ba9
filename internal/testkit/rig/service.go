// Package rig runs the real program, as a process, against a scripted model and recording tool servers.
package rig

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"countersign/internal/app"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/modeltest"
)

// What every installation has.
const (
	AdminKey = "rig-admin-key-0123456789abcdef"
	ModelKey = "rig-model-key-0123456789abcdef"
	Finance  = "org/acme/dept/finance"
)

// Patience is how long anything is waited for. It is long, so that a busy machine fails no test.
const Patience = 90 * time.Second

// Root is the folder of the repository.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

var build = sync.OnceValues(func() ([]byte, error) {
	compile := exec.Command("go", "build", "-o", "bin/countersign", "./cmd/countersign")
	compile.Dir = Root()
	return compile.CombinedOutput()
})

// Binary builds the program, once, and returns its path.
func Binary(t testing.TB) string {
	t.Helper()
	output, err := build()
	require.NoError(t, err, "%s", output)
	return filepath.Join(Root(), "bin", "countersign")
}

// Service is one installation. Add tools to Ledger, then call Serve.
type Service struct {
	// Dir holds agent.toml, the data folder and the log.
	Dir    string
	Model  *modeltest.Server
	Ledger *mcptest.Server
	// Env is added to the environment of the service and its clients, and Args to `serve`.
	Env, Args []string

	t       testing.TB
	mu      sync.Mutex
	url     string
	process *exec.Cmd
	ended   chan struct{}
}

// New returns an installation that has not been started. It is stopped and removed when the test ends.
func New(t testing.TB) *Service {
	t.Helper()
	s := &Service{t: t, Dir: t.TempDir(), Model: modeltest.New(t), Ledger: mcptest.New(t)}
	t.Cleanup(func() {
		if s.Stop(); t.Failed() {
			log := s.Log()
			t.Logf("the service's log ends:\n%s", log[max(len(log)-4000, 0):])
		}
	})
	return s
}

// Source is the table of a source in agent.toml, with any further keys.
func Source(name string, server *mcptest.Server, namespace, role string, more ...string) string {
	return fmt.Sprintf("\n[[mcp_source]]\nname = %q\nurl = %q\nnamespace = %q\nroles = [%q]\n%s\n", name, server.URL, namespace, role, strings.Join(more, "\n"))
}

// Config is agent.toml with the model, the source ledger for the role finance in Finance, and then more.
func (s *Service) Config(more string) string {
	return fmt.Sprintf("port = 0\n[llm]\nbase_url = %q\nmodel = \"rig\"\napi_key = %q\nretry_for = \"3s\"\n", s.Model.URL, ModelKey) +
		Source("ledger", s.Ledger, Finance, "finance", `timeout = "5s"`) + more
}

// Serve starts the service on Config(more).
func (s *Service) Serve(more string) *Service {
	s.t.Helper()
	s.Write("agent.toml", s.Config(more))
	s.Start()
	return s
}

// Write puts a file in the installation's folder.
func (s *Service) Write(name, text string) {
	s.t.Helper()
	require.NoError(s.t, os.WriteFile(filepath.Join(s.Dir, name), []byte(text), 0o600))
}

// Command is the program, to be run in the installation's folder.
func (s *Service) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(Binary(s.t), args...)
	cmd.Dir = s.Dir
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "COUNTERSIGN_POSTGRES_BIN=" + os.Getenv("COUNTERSIGN_POSTGRES_BIN")}, s.Env...)
	return cmd
}

// Start runs `serve`, and returns once the service is healthy and has tried each source.
func (s *Service) Start() {
	s.t.Helper()
	s.Launch("COUNTERSIGN_ADMIN_KEY=" + AdminKey)
	Until(s.t, "the sources' first answers", func() bool {
		type health struct {
			Protocol  string
			LastError string `json:"last_error"`
		}
		for _, source := range Get[struct{ Sources []health }](s.Admin(s.t), "/api/admin/degrade").Sources {
			if source == (health{}) {
				return false
			}
		}
		return true
	})
}

// Launch runs `serve` with only env added, and returns once the service is healthy.
func (s *Service) Launch(env ...string) {
	s.t.Helper()
	process := s.Command(append([]string{"serve"}, s.Args...)...)
	process.Env = append(process.Env, env...)
	s.LaunchAs(process)
}

// LaunchAs is Launch for a service that is started in some other way.
func (s *Service) LaunchAs(process *exec.Cmd) {
	s.t.Helper()
	log, err := os.OpenFile(filepath.Join(s.Dir, "log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	require.NoError(s.t, err)
	defer log.Close()
	ended := make(chan struct{})
	process.Stdout, process.Stderr = log, log
	require.NoError(s.t, process.Start())
	go func() { _ = process.Wait(); close(ended) }()
	s.process, s.ended = process, ended
	Until(s.t, "a healthy service", func() bool {
		select {
		case <-ended:
			require.FailNow(s.t, "the service ended", s.Log())
		default:
		}
		address := app.RunningURL(filepath.Join(s.Dir, "data"))
		response, err := http.Get(address + "/health")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.url = address
		return response.StatusCode == http.StatusOK
	})
}

// URL is the API's address, which changes with each start.
func (s *Service) URL() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.url
}

// PID is the id of the service's process.
func (s *Service) PID() int { return s.process.Process.Pid }

// Kill is kill -9. It may be called from a tool's handler.
func (s *Service) Kill() {
	_ = s.process.Process.Kill()
	<-s.ended
}

// Crash kills the service and starts it again.
func (s *Service) Crash() {
	s.t.Helper()
	s.Kill()
	s.Start()
}

// Stop ends the service with SIGTERM, and fails the test if it does not end well.
func (s *Service) Stop() {
	if s.process == nil || s.process.Process.Signal(syscall.SIGTERM) != nil {
		return
	}
	select {
	case <-s.ended:
		require.True(s.t, s.process.ProcessState.Success(), "after SIGTERM: %s", s.process.ProcessState)
	case <-time.After(Patience):
		s.Kill()
		s.t.Error("the service did not end after SIGTERM")
	}
}

// Log is all that the service has printed, over all its starts.
func (s *Service) Log() string {
	data, _ := os.ReadFile(filepath.Join(s.Dir, "log"))
	return string(data)
}

// Until waits for a condition.
func Until(t testing.TB, what string, met func() bool) {
	t.Helper()
	for began, pause := time.Now(), 2*time.Millisecond; !met(); pause = min(2*pause, 50*time.Millisecond) {
		require.Less(t, time.Since(began), Patience, "waited in vain for %s", what)
		time.Sleep(pause)
	}
}

// Receive waits for a channel to be closed.
func Receive(t testing.TB, what string, closed <-chan struct{}) {
	t.Helper()
	select {
	case <-closed:
	case <-time.After(Patience):
		require.FailNow(t, "waited in vain for "+what)
	}
}
