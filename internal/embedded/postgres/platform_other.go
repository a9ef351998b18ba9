//go:build !linux

package postgres

import (
	"fmt"
	"os"
	"os/exec"
)

const unicodeLocale = "en_US.UTF-8"

func pathForPostgres(home *os.File) string { return home.Name() }

func pathForClients(home *os.File) string { return home.Name() }

// startTied starts cmd beside a shell that interrupts it when this process's end closes a pipe.
func startTied(cmd *exec.Cmd) (release func(), err error) {
	watcher := exec.Command("/bin/sh", "-c", `read pid || exit; read _; kill -INT "$pid"`)
	watcher.SysProcAttr = processAttributes(nil)
	pipe, err := watcher.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := watcher.Start(); err != nil {
		return nil, err
	}
	release = func() {
		_ = watcher.Process.Kill()
		_ = watcher.Wait()
	}
	if err := cmd.Start(); err != nil {
		release()
		return nil, err
	}
	_, _ = fmt.Fprintln(pipe, cmd.Process.Pid)
	return release, nil
}
