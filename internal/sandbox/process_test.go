//go:build linux && (amd64 || arm64)

package sandbox

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// playService starts a probe that starts a daemon, passes on their ids, and waits to be killed.
func playService() {
	p, err := Start(Command{Program: os.Args[0], Args: []string{"play-probe"}})
	if err != nil {
		panic(err)
	}
	fmt.Fprintln(p, `["start a daemon"]`)
	_, _ = io.Copy(os.Stdout, p.Stdout)
}

func requireEnded(t *testing.T, pids ...string) {
	t.Helper()
	require.NotEmpty(t, pids)
	for _, pid := range pids {
		require.Eventually(t, func() bool {
			stat, err := os.ReadFile("/proc/" + pid + "/stat")
			return err != nil || strings.Contains(string(stat), ") Z ")
		}, time.Minute, 10*time.Millisecond, "process %s", pid)
	}
}

func TestNothingOutlivesStop(t *testing.T) {
	p := startProbe(t, Command{})
	pids := strings.Fields(p.can("start a daemon"))
	p.Stop()
	requireEnded(t, pids...)
}

func TestNothingOutlivesAKilledService(t *testing.T) {
	temporary := t.TempDir()
	service := exec.Command(testBinary(t), "play-service")
	service.Env = append(os.Environ(), "TMPDIR="+temporary)
	stdout, err := service.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, service.Start())
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, service.Process.Kill())
	_ = service.Wait()
	requireEnded(t, strings.FieldsFunc(line, func(r rune) bool { return r < '0' || r > '9' })...)
	require.Eventually(t, func() bool {
		left, err := os.ReadDir(temporary)
		return err == nil && len(left) == 0
	}, time.Minute, 10*time.Millisecond, "the private folder is removed")
}

func TestStopEndsAProgramThatIgnoresIt(t *testing.T) {
	p := start(t, Command{Program: "sh", Args: []string{"-c", "trap '' TERM; echo ready; exec sleep 600"}})
	_, err := bufio.NewReader(p.Stdout).ReadString('\n')
	require.NoError(t, err)
	p.Stop()
	assert.Equal(t, "signal: killed", p.Exit())
}

func TestMissingProgramIsNamed(t *testing.T) {
	_, err := Start(Command{Program: "no-such-server"})
	assert.EqualError(t, err, `the program "no-such-server" is not on PATH`)
}

func TestStderrKeepsItsLastWholeLines(t *testing.T) {
	var kept tail
	fmt.Fprint(&kept, strings.Repeat("x", 2*stderrKept)+"\nlast\n")
	assert.Equal(t, "last\n", kept.String())
}
