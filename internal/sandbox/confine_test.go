//go:build linux && (amd64 || arm64)

package sandbox

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// listen returns the address of a socket that lasts as long as the test.
func listen(t *testing.T, network, address string) string {
	if network == "udp" || network == "unixgram" {
		socket, err := net.ListenPacket(network, address)
		require.NoError(t, err)
		t.Cleanup(func() { socket.Close() })
		return socket.LocalAddr().String()
	}
	listener, err := net.Listen(network, address)
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().String()
}

// shortFolder has a path that fits in a socket's address.
func shortFolder(t *testing.T) string {
	folder, err := os.MkdirTemp("", "s")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(folder) })
	return folder
}

func startNeighbour(t *testing.T) string {
	neighbour := exec.Command(testBinary(t), "play-idle")
	neighbour.Env = []string{"KEY=" + secret}
	require.NoError(t, neighbour.Start())
	t.Cleanup(func() {
		_ = neighbour.Process.Kill()
		_ = neighbour.Wait()
	})
	return strconv.Itoa(neighbour.Process.Pid)
}

func TestConfinedProgramFailsWhereATrustedOneSucceeds(t *testing.T) {
	// Yama would stop the trusted probe too, and the control would show nothing. Without Yama this fails.
	_ = unix.Prctl(unix.PR_SET_PTRACER, unix.PR_SET_PTRACER_ANY, 0, 0, 0)
	service, neighbour, sockets := strconv.Itoa(os.Getpid()), startNeighbour(t), shortFolder(t)
	segment, err := unix.SysvShmGet(unix.IPC_PRIVATE, 64, unix.IPC_CREAT|0o600)
	require.NoError(t, err)
	defer func() { _, _ = unix.SysvShmCtl(segment, unix.IPC_RMID, nil) }()
	held, err := os.Open(filepath.Join(tree(t, "held"), "held"))
	require.NoError(t, err)
	defer held.Close()
	inherited, err := unix.FcntlInt(held.Fd(), unix.F_DUPFD, 100)
	require.NoError(t, err)
	defer unix.Close(inherited)

	ownerOnly := strconv.Itoa(0o600)
	requests := [][]string{
		{"read", "agent.toml"}, {"read", "data/key"}, {"list", "data"}, {"write", "data/new"}, {"write", "agent.toml"},
		{"read", "other/file"}, {"list", "other"}, {"write", "other/new"}, {"remove", "other/spare"}, {"list", "."},
		{"read", "work/../agent.toml"}, {"read", "work/link"}, {"link", "agent.toml", "work/hard"},
		{"symlink", "../other", "work/soft"}, {"rename", "data/spare", "work/moved"},
		{"write", "docs/file"}, {"write", "docs/new"}, {"truncate", "docs/file"}, {"truncate", "data/key"},
		{"open", "docs/file", strconv.Itoa(unix.O_RDONLY | unix.O_TRUNC)},
		{"open", "data/key", strconv.Itoa(unix.O_ACCMODE | unix.O_TRUNC)},
		{"chmod", "agent.toml", ownerOnly}, {"chmod", "work/link", ownerOnly}, {"fchmod", "docs/file", ownerOnly},
		{"read", "/proc/" + service + "/environ"}, {"read", "/proc/" + neighbour + "/environ"},
		{"read", "/proc/" + neighbour + "/cmdline"}, {"open", "/proc/" + service + "/mem", "0"},
		{"read", fmt.Sprintf("/proc/%s/fd/%d", service, held.Fd())}, {"read", fmt.Sprint("/proc/self/fdinfo/", inherited)},
		{"memory", service, fmt.Sprint(addressOfSecret())}, {"attach", strconv.Itoa(segment)},
		{"signal", service}, {"signal", neighbour}, {"signal a thread", service}, {"signal by descriptor", service},
		{"limit", neighbour},
		{"dial", "tcp", listen(t, "tcp", "127.0.0.1:0")}, {"dial", "udp", listen(t, "udp", "127.0.0.1:0")},
		{"dial", "unix", listen(t, "unix", sockets+"/postgres")}, {"dial", "unix", listen(t, "unix", "@"+sockets)},
		{"send from a pair", listen(t, "unixgram", sockets+"/log")},
	}
	onEachKernel(t, func(t *testing.T) {
		dir := tree(t, "agent.toml", "data/key", "data/spare", "other/file", "other/spare", "docs/file", "work/file")
		require.NoError(t, os.Symlink("../agent.toml", dir+"/work/link"))
		c := Command{Dir: dir, Hidden: []string{dir + "/agent.toml", dir + "/data"}, Read: []string{"docs"}, Write: []string{"work"}}
		confined := startProbe(t, c)
		c.Trusted = true
		trusted := startProbe(t, c)
		assert.Equal(t, secret, confined.can("read", "docs/file"))
		confined.can("write", "work/new")
		confined.can("write", "work/file")
		confined.can("rename", "work/new", "work/file")
		for _, request := range requests {
			_, err := confined.try(request...)
			assert.Error(t, err, "confined: %q", request)
			_, err = trusted.try(request...)
			assert.NoError(t, err, "trusted: %q", request)
		}
	})
}

func TestModesChangeWhereWritingIsGranted(t *testing.T) {
	dir := tree(t, "by path", "by descriptor", "by shell")
	p := startProbe(t, Command{Dir: dir, Write: []string{"."}})
	p.can("chmod", "by path", strconv.Itoa(0o640))
	p.can("fchmod", "by descriptor", strconv.Itoa(unix.S_ISUID|0o640))
	output(t, Command{Program: "sh", Args: []string{"-c", "cd $0 && chmod 640 'by shell'", dir}})
	for _, name := range []string{"by path", "by descriptor", "by shell"} {
		info, err := os.Stat(filepath.Join(dir, name))
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o640), info.Mode(), name)
	}
	_, err := p.try("chmod", "missing", "0")
	assert.ErrorContains(t, err, "no such file")
}

func TestProgramMaySignalItsOwnChildren(t *testing.T) {
	onEachKernel(t, func(t *testing.T) {
		assert.Equal(t, "143\n", output(t, Command{Program: "sh", Args: []string{"-c", "sleep 600 & kill $! && wait $!; echo $?"}}))
	})
}

func TestNetworkGrantOpensNoUnixSocket(t *testing.T) {
	sockets := shortFolder(t)
	p := startProbe(t, Command{Network: true, Write: []string{sockets}})
	p.can("dial", "tcp", listen(t, "tcp", "127.0.0.1:0"))
	p.can("dial", "udp", listen(t, "udp", "127.0.0.1:0"))
	p.cannot("dial", "unix", listen(t, "unix", sockets+"/postgres"))
}

func TestEnvironmentIsClean(t *testing.T) {
	t.Setenv("MODEL_KEY", secret)
	for _, trusted := range []bool{false, true} {
		p := startProbe(t, Command{Trusted: trusted, Env: map[string]string{"REGION": "华东"}})
		values := map[string]string{}
		for line := range strings.SplitSeq(p.can("environment"), "\n") {
			name, value, _ := strings.Cut(line, "=")
			values[name] = value
		}
		assert.Len(t, values, 5)
		assert.Equal(t, "华东", values["REGION"])
		assert.Equal(t, os.Getenv("PATH"), values["PATH"])
		assert.NotEmpty(t, values["LANG"])
		p.can("write", values["HOME"]+"/file")
		p.can("symlink", "file", values["TMPDIR"]+"/link")
		p.Stop()
		assert.NoDirExists(t, values["HOME"])
	}
}

func TestRootKeepsOneCapabilityAtMost(t *testing.T) {
	assert.Regexp(t, `CapPrm:\s+0{15}[02]\n`, startProbe(t, Command{}).can("read", "/proc/self/status"))
}

func TestWithoutLandlockOnlyATrustedProgramStarts(t *testing.T) {
	actual := kernelLandlock
	defer func() { kernelLandlock = actual }()
	kernelLandlock = func() (landlockABI, error) { return 0, unix.ENOSYS }
	_, err := Start(Command{Program: testBinary(t), Args: []string{"play-probe"}})
	assert.ErrorContains(t, err, "set trusted = true")
	startProbe(t, Command{Trusted: true}).can("environment")
}

// Root runs the tests of confinement again as nobody. Anyone else runs them again as themselves.
func TestAsAnOrdinaryUser(t *testing.T) {
	folder := shortFolder(t)
	binary, err := os.ReadFile(testBinary(t))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(folder+"/tests", binary, 0o755))
	require.NoError(t, os.Chmod(folder, 0o755))
	tests := exec.Command(folder+"/tests", "-test.v", "-test.run", "Confined|Hidden|Environment|Modes|Outlives")
	tests.Dir, tests.Env = folder, []string{"PATH=/usr/bin:/bin"}
	if os.Getuid() == 0 {
		tests.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	}
	output, err := tests.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "--- PASS: TestConfinedProgramFails")
}

func BenchmarkStart(b *testing.B) {
	for name, trusted := range map[string]bool{"confined": false, "trusted": true} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				p := startProbe(b, Command{Trusted: trusted})
				p.can("environment")
				p.Stop()
			}
		})
	}
}
