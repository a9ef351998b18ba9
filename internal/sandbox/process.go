package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"
)

const (
	// grace is how long a program gets to end, first after its input closes and then after SIGTERM.
	grace      = time.Second
	stderrKept = 64 << 10
)

// Process is a running program, with all that it has started.
type Process struct {
	// Stdout stays readable after the program ends. The caller closes it.
	Stdout io.ReadCloser

	launch
	stdin  io.WriteCloser
	stderr tail
	family *family
	ended  chan struct{}
}

// launch is a command that is ready to start, with what its confinement needs afterwards.
type launch struct {
	cmd *exec.Cmd
	// release, if set, lets a confined command go on, once it is sure not to outlive the service,
	// and attends to it until it has ended.
	release func(ended <-chan struct{})
}

// Start runs a program. Unless it is trusted, it is confined or does not run at all.
func Start(c Command) (*Process, error) {
	var err error
	if c.Dir, err = filepath.Abs(c.Dir); err != nil {
		return nil, err
	}
	program, err := c.find(c.Program)
	if err != nil {
		return nil, err
	}
	private, err := newPrivateFolder()
	p := &Process{ended: make(chan struct{})}
	if err == nil {
		p.launch, err = c.prepare(program, private)
	}
	if err == nil {
		err = p.start(private)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(private))
	}
	return p, nil
}

func (c Command) prepare(program, private string) (launch, error) {
	if !c.Trusted {
		return c.confine(program, private)
	}
	cmd := exec.Command(program, c.Args...)
	cmd.Dir, cmd.Env = c.Dir, c.environment(private)
	return launch{cmd: cmd}, nil
}

func (p *Process) start(private string) error {
	// Not StdoutPipe, which Wait would close with the last answer unread.
	stdout, childsEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	p.Stdout, p.cmd.Stdout, p.cmd.Stderr = stdout, childsEnd, &p.stderr
	// A survivor that holds stderr open must not keep Wait from returning.
	p.cmd.WaitDelay = grace / 4
	if p.stdin, err = p.cmd.StdinPipe(); err == nil {
		p.family, err = startFamily(p.cmd, private)
	}
	childsEnd.Close()
	for _, file := range p.cmd.ExtraFiles {
		file.Close()
	}
	if p.release != nil {
		go p.release(p.ended)
	}
	if err != nil {
		close(p.ended)
		stdout.Close()
		return fmt.Errorf("start the program: %w", err)
	}
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait()
		p.family.kill()
	}()
	return nil
}

// Write writes to the program's input.
func (p *Process) Write(data []byte) (int, error) { return p.stdin.Write(data) }

// Stop closes the program's input, then asks it to end, then makes it. It returns when all its
// processes have been killed, and may be called again.
func (p *Process) Stop() {
	p.stdin.Close()
	for _, next := range []func(){p.family.terminate, p.family.kill} {
		select {
		case <-p.ended:
			return
		case <-time.After(grace):
			next()
		}
	}
	<-p.ended
}

// Exit waits for the program to end and says how it did, such as "exit status 1".
func (p *Process) Exit() string {
	<-p.ended
	return p.cmd.ProcessState.String()
}

// Stderr returns the last whole lines that the program wrote there.
func (p *Process) Stderr() string { return p.stderr.String() }

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.data = append(t.data, p...); len(t.data) > stderrKept {
		t.data, t.cut = t.data[len(t.data)-stderrKept:], true
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cut {
		// The rest of a cut line could be the end of a secret, which no mask would recognise.
		_, whole, _ := bytes.Cut(t.data, []byte("\n"))
		return string(whole)
	}
	return string(t.data)
}
