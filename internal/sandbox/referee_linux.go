//go:build linux && (amd64 || arm64)

package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// referee decides, in the service, the calls that Landlock does not guard and a filter cannot judge:
// chmod, and signals on an old kernel.
type referee struct {
	grants []grant
	group  int
}

// question and ruling are the kernel's seccomp_notif and seccomp_notif_resp.
type (
	question struct {
		id     uint64
		thread uint32
		_      uint32
		call   int32
		_      [12]byte
		args   [6]uint64
	}
	ruling struct {
		id    uint64
		_     int64
		errno int32
		flags uint32
	}
)

// serve answers the filter's questions until ended closes.
func (r referee) serve(listener int, ended <-chan struct{}) {
	// The runtime's poller takes only a descriptor that does not block.
	_ = unix.SetNonblock(listener, true)
	file := os.NewFile(uintptr(listener), "seccomp")
	defer file.Close()
	if conn, err := file.SyscallConn(); err == nil {
		go func() { _ = conn.Read(r.answerWaiting) }()
	}
	<-ended
}

// answerWaiting returns once no question is waiting, and asks to be called again.
func (r referee) answerWaiting(listener uintptr) (done bool) {
	for {
		waiting := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(waiting, 0); errors.Is(err, unix.EINTR) {
			continue
		} else if waiting[0].Revents&unix.POLLIN == 0 {
			return false
		}
		// Either call fails if the thread that asked has been interrupted. Then it asks again.
		var q question
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&q))); errno == 0 {
			answer := r.decide(q)
			_, _, _ = unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&answer)))
		}
	}
}

func (r referee) decide(q question) ruling {
	answer := ruling{id: q.id}
	var err error
	switch first := int(int32(q.args[0])); q.call {
	case unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL:
		if err = r.checkTarget(first); err == nil {
			answer.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		}
	case unix.SYS_FCHMOD:
		err = r.chmod(q.descriptor(first), 0, q.args[1])
	case unix.SYS_FCHMODAT:
		err = r.chmodAt(q, first, q.args[1], q.args[2])
	default: // chmod, where the architecture has it
		err = r.chmodAt(q, unix.AT_FDCWD, q.args[0], q.args[1])
	}
	if err != nil {
		errno := unix.EPERM
		errors.As(err, &errno)
		answer.errno = -int32(errno)
	}
	return answer
}

func (r referee) checkTarget(pid int) error {
	if pid <= 0 {
		return unix.EPERM
	}
	group, err := unix.Getpgid(pid)
	if err == nil && group != r.group {
		return unix.EPERM
	}
	return err
}

func (r referee) chmodAt(q question, folder int, pathAddress, mode uint64) error {
	path, err := q.text(pathAddress)
	if err != nil {
		return err
	}
	// The C library goes this way to avoid following a link.
	if fd, err := strconv.Atoi(strings.TrimPrefix(path, "/proc/self/fd/")); err == nil && filepath.IsAbs(path) {
		return r.chmod(q.descriptor(fd), 0, mode)
	}
	if !filepath.IsAbs(path) {
		base, err := os.Readlink(q.descriptor(folder))
		if err != nil {
			return err
		}
		path = base + "/" + path
	}
	return r.chmod(path, unix.RESOLVE_NO_MAGICLINKS, mode)
}

// chmod acts for the program, on the very file that it has checked, and never sets a user or group id.
func (r referee) chmod(path string, resolve, mode uint64) error {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: resolve})
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	opened := "/proc/self/fd/" + strconv.Itoa(fd)
	resolved, err := os.Readlink(opened)
	if err != nil || inKernel(resolved) ||
		!slices.ContainsFunc(r.grants, func(g grant) bool { return g.access >= mayWrite && within(resolved, g.path) }) {
		return unix.EPERM
	}
	return unix.Chmod(opened, uint32(mode)&0o1777)
}

// descriptor is the service's path to a file that the asking thread has open.
func (q question) descriptor(fd int) string {
	if fd == unix.AT_FDCWD {
		return fmt.Sprintf("/proc/%d/cwd", q.thread)
	}
	return fmt.Sprintf("/proc/%d/fd/%d", q.thread, fd)
}

// text reads a path from the asking thread's memory.
func (q question) text(address uint64) (string, error) {
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", q.thread))
	if err != nil {
		return "", err
	}
	defer memory.Close()
	buffer := make([]byte, unix.PathMax)
	n, _ := memory.ReadAt(buffer, int64(address))
	text, _, whole := bytes.Cut(buffer[:n], []byte{0})
	if !whole {
		return "", unix.EFAULT
	}
	return string(text), nil
}
