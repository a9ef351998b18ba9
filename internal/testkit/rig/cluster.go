package rig

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

var needTemporal = sync.OnceValues(func() ([]byte, error) {
	return exec.Command(filepath.Join(Root(), "scripts", "need"), "temporal").CombinedOutput()
})

// TemporalProgram returns the path of Temporal's own command, which is installed if it is missing.
func TemporalProgram(t testing.TB) string {
	t.Helper()
	output, err := needTemporal()
	require.NoError(t, err, "%s", output)
	program, err := exec.LookPath("temporal")
	if err != nil {
		program = filepath.Join(Root(), "bin", "temporal")
	}
	return program
}

// NewTemporal starts Temporal's own development server, which keeps its state in memory, and returns its address.
// Call it before New, so that it outlives the service.
func NewTemporal(t testing.TB) string {
	t.Helper()
	program := TemporalProgram(t)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := free.Addr().(*net.TCPAddr)
	require.NoError(t, free.Close())
	server := exec.Command(program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", strconv.Itoa(address.Port),
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false")
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	Until(t, "Temporal", func() bool {
		return exec.Command(program, "workflow", "count", "--address", address.String()).Run() == nil
	})
	return address.String()
}

// Outside is the part of agent.toml that processes share. Further keys of [temporal] may follow it.
func Outside(t testing.TB, database Database, temporal string) string {
	return database.Table() + fmt.Sprintf("[audit]\nkey_file = %q\n[temporal]\naddress = %q\n", filepath.Join(t.TempDir(), "audit-key.pem"), temporal)
}

// Peer returns another process of the same installation, with a folder of its own. It has not been started.
func (s *Service) Peer(role, config string) *Service {
	s.t.Helper()
	peer := New(s.t)
	peer.Model, peer.Ledger, peer.Args = s.Model, s.Ledger, []string{"--role", role}
	peer.Write("agent.toml", config)
	return peer
}

// LaunchAll starts processes at the same moment, and returns once all are healthy.
func LaunchAll(t testing.TB, processes ...*Service) {
	t.Helper()
	var starting sync.WaitGroup
	for _, process := range processes {
		starting.Go(func() { process.Launch("COUNTERSIGN_ADMIN_KEY=" + AdminKey) })
	}
	if starting.Wait(); t.Failed() {
		t.FailNow()
	}
}

// At is the same person, calling another process.
func (p Person) At(process *Service) Person {
	p.Service = process
	return p
}

// Ended waits for a process to end by itself, and returns its log.
func (s *Service) Ended() string {
	s.t.Helper()
	Receive(s.t, "the process's end", s.ended)
	return s.Log()
}

// Hangup sends SIGHUP.
func (s *Service) Hangup() {
	s.t.Helper()
	require.NoError(s.t, s.process.Process.Signal(syscall.SIGHUP))
}
