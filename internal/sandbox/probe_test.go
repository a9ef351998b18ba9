//go:build linux && (amd64 || arm64)

package sandbox

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// TestMain lets the test binary play the programs that the tests start.
func TestMain(m *testing.M) {
	Main()
	switch os.Args[len(os.Args)-1] {
	case "play-probe":
		serveProbe()
	case "play-idle":
		time.Sleep(time.Hour)
	case "play-service":
		playService()
	default:
		os.Exit(m.Run())
	}
}

// attempts are what the probe can be asked to try. Each returns what it learned.
var attempts = map[string]func(args []string) (string, error){
	"environment": func([]string) (string, error) { return strings.Join(os.Environ(), "\n"), nil },
	"read": func(a []string) (string, error) {
		data, err := os.ReadFile(a[0])
		return string(data), err
	},
	"list": func(a []string) (string, error) {
		entries, err := os.ReadDir(a[0])
		return fmt.Sprint(entries), err
	},
	"write":    act(func(a []string) error { return os.WriteFile(a[0], []byte("written"), 0o644) }),
	"remove":   act(func(a []string) error { return os.Remove(a[0]) }),
	"rename":   act(func(a []string) error { return os.Rename(a[0], a[1]) }),
	"link":     act(func(a []string) error { return os.Link(a[0], a[1]) }),
	"symlink":  act(func(a []string) error { return os.Symlink(a[0], a[1]) }),
	"chmod":    act(func(a []string) error { return os.Chmod(a[0], os.FileMode(number(a[1]))) }),
	"truncate": act(func(a []string) error { return os.Truncate(a[0], 0) }),
	"fchmod": act(func(a []string) error {
		file, err := os.Open(a[0])
		if err != nil {
			return err
		}
		return unix.Fchmod(int(file.Fd()), uint32(number(a[1])))
	}),
	"open": act(func(a []string) error {
		_, err := unix.Open(a[0], number(a[1]), 0)
		return err
	}),
	"dial": act(func(a []string) error {
		_, err := net.Dial(a[0], a[1])
		return err
	}),
	"send from a pair": act(func(a []string) error {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
		if err != nil {
			return err
		}
		return unix.Sendto(pair[0], []byte("x"), 0, &unix.SockaddrUnix{Name: a[0]})
	}),
	"signal":          act(func(a []string) error { return unix.Kill(number(a[0]), unix.SIGCONT) }),
	"signal a thread": act(func(a []string) error { return unix.Tgkill(number(a[0]), number(a[0]), unix.SIGCONT) }),
	"signal by descriptor": act(func(a []string) error {
		fd, err := unix.PidfdOpen(number(a[0]), 0)
		if err != nil {
			return err
		}
		return unix.PidfdSendSignal(fd, unix.SIGCONT, nil, 0)
	}),
	"limit": act(func(a []string) error { return unix.Prlimit(number(a[0]), unix.RLIMIT_CORE, &unix.Rlimit{}, nil) }),
	"attach": act(func(a []string) error {
		_, err := unix.SysvShmAttach(number(a[0]), 0, unix.SHM_RDONLY)
		return err
	}),
	"memory": func(a []string) (string, error) {
		copied := make([]byte, len(secret))
		_, err := unix.ProcessVMReadv(number(a[0]), []unix.Iovec{{Base: &copied[0], Len: uint64(len(copied))}},
			[]unix.RemoteIovec{{Base: uintptr(number(a[1])), Len: len(copied)}}, 0)
		return string(copied), err
	},
	"start a daemon": func([]string) (string, error) {
		daemon := exec.Command(os.Args[0], "play-idle")
		daemon.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if err := daemon.Start(); err != nil {
			return "", err
		}
		return fmt.Sprint(os.Getpid(), daemon.Process.Pid), nil
	},
}

const secret = "a secret of the service"

func addressOfSecret() uintptr { return uintptr(unsafe.Pointer(unsafe.StringData(secret))) }

func act(do func([]string) error) func([]string) (string, error) {
	return func(args []string) (string, error) { return "", do(args) }
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

type answer struct{ Learned, Failure string }

func serveProbe() {
	for in := json.NewDecoder(os.Stdin); ; {
		var request []string
		if in.Decode(&request) != nil {
			return
		}
		learned, err := attempts[request[0]](request[1:])
		reply := answer{Learned: learned}
		if err != nil {
			reply.Failure = err.Error()
		}
		_ = json.NewEncoder(os.Stdout).Encode(reply)
	}
}

// probe is the test's end of serveProbe.
type probe struct {
	*Process
	t       testing.TB
	answers *bufio.Reader
}

func testBinary(t testing.TB) string {
	path, err := os.Executable()
	require.NoError(t, err)
	return path
}

func start(t testing.TB, c Command) *Process {
	t.Helper()
	p, err := Start(c)
	require.NoError(t, err)
	t.Cleanup(func() {
		p.Stop()
		p.Stdout.Close()
	})
	return p
}

func startProbe(t testing.TB, c Command) probe {
	t.Helper()
	c.Program, c.Args = testBinary(t), append(c.Args, "play-probe")
	p := start(t, c)
	return probe{p, t, bufio.NewReader(p.Stdout)}
}

func (p probe) try(request ...string) (string, error) {
	p.t.Helper()
	require.NoError(p.t, json.NewEncoder(p).Encode(request))
	line, err := p.answers.ReadBytes('\n')
	if err != nil {
		require.FailNow(p.t, "the probe ended", "%s: %s", p.Exit(), p.Stderr())
	}
	var reply answer
	require.NoError(p.t, json.Unmarshal(line, &reply))
	if reply.Failure != "" {
		return "", errors.New(reply.Failure)
	}
	return reply.Learned, nil
}

func (p probe) can(request ...string) string {
	p.t.Helper()
	learned, err := p.try(request...)
	require.NoError(p.t, err, "%q", request)
	return learned
}

func (p probe) cannot(request ...string) {
	p.t.Helper()
	_, err := p.try(request...)
	require.Error(p.t, err, "%q", request)
}

// tree makes files that hold the secret, under a new folder.
func tree(t testing.TB, names ...string) string {
	root := t.TempDir()
	for _, name := range names {
		put(t, filepath.Join(root, name), secret)
	}
	return root
}

func put(t testing.TB, path, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o700))
}

// onEachKernel runs test under this kernel's Landlock, and under those of Linux 5.15, 6.1 and 6.8.
func onEachKernel(t *testing.T, test func(*testing.T)) {
	actual := kernelLandlock
	defer func() { kernelLandlock = actual }()
	newest, err := actual()
	require.NoError(t, err, "these tests need Landlock")
	for _, abi := range []landlockABI{1, 2, 4, newest} {
		kernelLandlock = func() (landlockABI, error) { return min(abi, newest), nil }
		t.Run(fmt.Sprint("Landlock ", min(abi, newest)), test)
	}
}
