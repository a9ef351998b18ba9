package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"countersign/internal/client"
)

// patience bounds each wait, so that a system which hangs fails the benchmark.
const patience = 2 * time.Minute

// A process is a running system.
type process struct {
	url  string
	proc procfs.Proc
	stop func()
}

// launch returns once the command answers /health.
func launch(ctx context.Context, command []string, logFile string, env ...string) (*process, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	output, err := os.Create(logFile)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	life, end := context.WithCancelCause(ctx)
	cmd := exec.CommandContext(life, command[0], command[1:]...)
	cmd.Env = append(append(os.Environ(), env...), fmt.Sprint("PORT=", port))
	cmd.Stdout, cmd.Stderr = output, output
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 10*time.Second
	if err := cmd.Start(); err != nil {
		end(err)
		return nil, err
	}
	ended := make(chan struct{})
	go func() {
		end(errors.Join(errors.New("it ended"), cmd.Wait()))
		close(ended)
	}()
	p := &process{url: fmt.Sprint("http://127.0.0.1:", port), stop: func() { end(nil); <-ended }}
	err = until(life, "a healthy service", func() (bool, error) {
		_, err := client.Get[any](life, client.Client{URL: p.url}, "/health")
		return err == nil, nil
	})
	if err == nil {
		p.proc, err = procfs.NewProc(cmd.Process.Pid)
	}
	if err != nil {
		p.stop()
		return nil, err
	}
	return p, nil
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

func until(ctx context.Context, what string, met func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		if done, err := met(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w", what, context.Cause(ctx))
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// settle waits until the process has done the work that it put off, and returns the CPU time that it has used in all.
func (p *process) settle(ctx context.Context) (used time.Duration, err error) {
	const window = 200 * time.Millisecond
	var since time.Time
	err = until(ctx, "the system to fall idle", func() (bool, error) {
		if time.Since(since) < window {
			return false, nil
		}
		stat, err := p.proc.Stat()
		now := time.Duration(stat.CPUTime() * float64(time.Second))
		idle := !since.IsZero() && now-used < window/8
		since, used = time.Now(), now
		return idle, err
	})
	return used, err
}

// resetPeak makes the kernel forget the most memory that the process has held.
func (p *process) resetPeak() error {
	return os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", p.proc.PID), []byte("5"), 0)
}

func (p *process) peakBytes() (uint64, error) {
	status, err := p.proc.NewStatus()
	return status.VmHWM, err
}
