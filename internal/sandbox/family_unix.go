//go:build unix

package sandbox

import (
	"fmt"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
)

// watchdog waits for its input to close, which happens even when the service is killed outright.
// Then it kills the process group $1 and removes the folder $2. A shell does this in under 1 MB.
const watchdog = `trap '' HUP INT TERM; read -r _; kill -s KILL -- "-$1"; rm -rf -- "$2" || { chmod -R u+rwx "$2"; rm -rf -- "$2"; }`

// family is a program and its descendants: a process group in a session of its own,
// out of reach of the terminal's Ctrl-C.
type family struct {
	group int
	// kill ends every member and removes the private folder.
	kill func()
}

func startFamily(cmd *exec.Cmd, private string) (*family, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setsid = true
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	group := cmd.Process.Pid
	guard := exec.Command("/bin/sh", "-c", watchdog, "countersign-watchdog", strconv.Itoa(group), private)
	guard.Dir, guard.Env, guard.SysProcAttr = "/", []string{"PATH=/usr/bin:/bin"}, &syscall.SysProcAttr{Setsid: true}
	lifeline, err := guard.StdinPipe()
	if err == nil {
		err = guard.Start()
	}
	if err != nil {
		_ = syscall.Kill(-group, syscall.SIGKILL)
		_ = cmd.Wait()
		return nil, fmt.Errorf("start its watchdog: %w", err)
	}
	return &family{group: group, kill: sync.OnceFunc(func() {
		_ = syscall.Kill(-group, syscall.SIGKILL)
		lifeline.Close()
		_ = guard.Wait()
	})}, nil
}

func (f *family) terminate() { _ = syscall.Kill(-f.group, syscall.SIGTERM) }
