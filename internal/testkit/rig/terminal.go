package rig

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"countersign/internal/testkit/output"
)

// Terminal is a command that runs on a pseudo-terminal.
type Terminal struct {
	t        testing.TB
	cmd      *exec.Cmd
	keyboard *os.File
	ended    chan struct{}

	screen output.Buffer
	// read is how much of the screen Expect has passed.
	read int
}

// OnTerminal starts a command, which is killed if it outlives the test.
func OnTerminal(t testing.TB, cmd *exec.Cmd) *Terminal {
	t.Helper()
	keyboard, err := pty.Start(cmd)
	require.NoError(t, err)
	term := &Terminal{t: t, cmd: cmd, keyboard: keyboard, ended: make(chan struct{})}
	go func() {
		_, _ = io.Copy(&term.screen, keyboard)
		_ = cmd.Wait()
		close(term.ended)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = keyboard.Close()
		if t.Failed() {
			t.Logf("the terminal shows:\n%s", term.Screen())
		}
	})
	return term
}

// Terminal runs a client command as the person, on a terminal.
func (p Person) Terminal(args ...string) *Terminal {
	p.T.Helper()
	return OnTerminal(p.T, p.Command(args...))
}

// Screen is all that the terminal has been sent.
func (term *Terminal) Screen() string { return term.screen.String() }

func (term *Terminal) hasEnded() bool {
	select {
	case <-term.ended:
		return true
	default:
		return false
	}
}

// Expect waits for a text to appear after the last one that was expected.
func (term *Terminal) Expect(text string) *Terminal {
	term.t.Helper()
	Until(term.t, text, func() bool {
		ended := term.hasEnded()
		at := strings.Index(term.Screen()[term.read:], text)
		if at < 0 {
			require.False(term.t, ended, "the command ended without printing %q", text)
			return false
		}
		term.read += at + len(text)
		return true
	})
	return term
}

// Type presses keys.
func (term *Terminal) Type(keys string) *Terminal {
	term.t.Helper()
	_, err := term.keyboard.WriteString(keys)
	require.NoError(term.t, err)
	return term
}

// Code waits for the command to end, and returns its exit code.
func (term *Terminal) Code() int {
	term.t.Helper()
	Until(term.t, "the command's end", term.hasEnded)
	return term.cmd.ProcessState.ExitCode()
}
