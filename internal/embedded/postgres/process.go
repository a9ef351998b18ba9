package postgres

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

const (
	stopTimeout = 30 * time.Second
	quotedLines = 8
)

// process is a running initdb or postmaster.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}

	// These may be read once exited is closed.
	err       error
	lastLines []string
}

// command prepares one of Postgres's programs. It gets none of this process's secrets.
func command(ctx context.Context, as *account, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir = "/"
	cmd.Env = []string{"LC_ALL=C", "TZ=UTC", "PATH=" + os.Getenv("PATH"), "LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH")}
	cmd.SysProcAttr = processAttributes(as)
	return cmd
}

// spawn starts a program that inherits the home and the lock, and ends with this process.
func (c *cluster) spawn(program string, home, lock *os.File, args ...string) (*process, error) {
	cmd := command(context.Background(), c.account, filepath.Join(c.binDir, program), args...)
	cmd.ExtraFiles = []*os.File{home, lock}
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux signals the child when the thread that started it ends, so no one else may have this one.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		release, err := startTied(cmd)
		started <- err
		if err != nil {
			return
		}
		p.relay(stderr, c.log)
		p.err = cmd.Wait()
		release()
		close(p.exited)
	}()
	return p, <-started
}

// relay passes Postgres's log on to ours, so that there is no file to grow.
func (p *process) relay(stderr io.Reader, log *slog.Logger) {
	lines := bufio.NewReader(stderr)
	for {
		bytes, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		line := string(bytes)
		p.lastLines = append(p.lastLines[max(0, len(p.lastLines)-quotedLines+1):], line)
		level := slog.LevelDebug
		if strings.HasPrefix(line, "PANIC:") || strings.Contains(line, "was terminated by signal") {
			level = slog.LevelError
		}
		log.Log(context.Background(), level, "Postgres", "line", line)
	}
}

// stop asks for a fast, clean shutdown, and waits.
func (p *process) stop() error {
	_ = p.cmd.Process.Signal(os.Interrupt)
	kill := time.AfterFunc(stopTimeout, func() { _ = p.cmd.Process.Kill() })
	defer kill.Stop()
	<-p.exited
	return p.failure()
}

// failure quotes the last words of a process that has exited. It is nil after a clean exit.
func (p *process) failure() error {
	if p.err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w\n  %s", filepath.Base(p.cmd.Path), p.err, strings.Join(p.lastLines, "\n  "))
}
