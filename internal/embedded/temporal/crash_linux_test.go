package temporal

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/embedded/postgres"
	"countersign/internal/testkit/output"
	"countersign/internal/testkit/pgtest"
)

// startOwner runs own in a child, as the given user or as this one, and returns its first line.
func startOwner(t *testing.T, dir string, as *syscall.Credential) (*exec.Cmd, string) {
	t.Helper()
	// Another user cannot enter the test binary's folder, and the SDK reads the binary by its path.
	self, err := os.ReadFile("/proc/self/exe")
	require.NoError(t, err)
	program := filepath.Join(dir, "owner")
	if _, err := os.Stat(program); err != nil {
		require.NoError(t, os.WriteFile(program, self, 0o755))
	}
	cmd := exec.Command(program)
	cmd.Env = append(os.Environ(), ownerVariable+"="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: as}
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	lines := bufio.NewScanner(stdout)
	lines.Scan()
	return cmd, lines.Text()
}

func TestWorkResumesAfterKillAndNoPortAdmitsAStranger(t *testing.T) {
	pgtest.ForEachUser(t, func(t *testing.T, dir string, as *syscall.Credential) {
		owner, said := startOwner(t, dir, as)
		require.Equal(t, "working", said)

		addresses := listeners(t, owner.Process.Pid)
		assert.Len(t, addresses, 4, "one for each service")
		for _, address := range addresses {
			assertStrangersAreRefused(t, address)
		}

		require.NoError(t, owner.Process.Kill())
		require.Error(t, owner.Wait())
		owner, said = startOwner(t, dir, as)
		assert.Equal(t, "hello survivor", said)
		assert.NoError(t, owner.Wait())
	})
}

// listeners returns the addresses on which a process listens, which must all be on loopback.
func listeners(t *testing.T, pid int) (addresses []string) {
	t.Helper()
	files, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	require.NoError(t, err)
	open := map[string]bool{}
	for _, file := range files {
		target, _ := os.Readlink(file)
		open[target] = true
	}
	ipv4, err := os.ReadFile("/proc/net/tcp")
	require.NoError(t, err)
	ipv6, _ := os.ReadFile("/proc/net/tcp6") // absent where IPv6 is off
	const local, state, inode, listening = 1, 3, 9, "0A"
	for line := range strings.Lines(string(ipv4) + string(ipv6)) {
		fields := strings.Fields(line)
		if socket := "socket:[" + fields[inode] + "]"; fields[state] == listening && open[socket] {
			delete(open, socket)
			var port int
			_, err := fmt.Sscanf(fields[local], "0100007F:%X", &port)
			require.NoError(t, err, "%s is not on loopback", fields[local])
			addresses = append(addresses, net.JoinHostPort(loopback, strconv.Itoa(port)))
		}
	}
	return addresses
}

func assertStrangersAreRefused(t *testing.T, address string) {
	t.Helper()
	_, otherInstallation, err := newMutualTLS()
	require.NoError(t, err)
	for refusal, certificates := range map[string][]tls.Certificate{
		"certificate required":          nil,
		"unknown certificate authority": otherInstallation.Certificates,
	} {
		conn, err := tls.Dial("tcp", address, &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"h2"}, Certificates: certificates})
		require.NoError(t, err)
		_, err = conn.Read(make([]byte, 1))
		assert.ErrorContains(t, err, refusal)
		_ = conn.Close()
	}
}

func TestServerRecoversWhenPostgresIsKilled(t *testing.T) {
	t.Parallel()
	dir, log := t.TempDir(), &output.Buffer{}
	database, err := postgres.Start(t.Context(), dir, loggerTo(log))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, database.Stop()) })
	server := start(t, optionsFor(database.URL("postgres")))
	server.begin(t, "patient", awaitName)

	pidFile, err := os.ReadFile(filepath.Join(dir, "postgres", "data", "postmaster.pid"))
	require.NoError(t, err)
	postmaster, err := strconv.Atoi(strings.Fields(string(pidFile))[0])
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(postmaster, syscall.SIGKILL))

	require.Eventually(t, func() bool {
		return strings.Contains(log.String(), "restarting it") && server.client.SignalWorkflow(t.Context(), "patient", "", "name", "outage") == nil
	}, patience, tick)
	assert.Equal(t, "hello outage", server.result(t, "patient"))
	assert.Empty(t, server.Failed)
}

func BenchmarkWarmStart(b *testing.B) {
	dir := b.TempDir()
	cycle := func() (starting time.Duration) {
		began := time.Now()
		database, err := postgres.Start(b.Context(), dir, slog.Default())
		require.NoError(b, err)
		server := start(b, optionsFor(database.URL("postgres")))
		server.begin(b, "ready", greet, "world")
		server.result(b, "ready")
		starting = time.Since(began)
		server.stop()
		require.NoError(b, database.Stop())
		return starting
	}
	cold := cycle()
	var warm time.Duration
	for b.Loop() {
		warm += cycle()
	}
	b.ReportMetric(cold.Seconds(), "s-to-first-result-cold")
	b.ReportMetric(warm.Seconds()/float64(b.N), "s-to-first-result-warm")
}
