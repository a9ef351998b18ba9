package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"countersign/internal/core"
)

// terminal writes results to standard output and everything else to standard error.
// Whatever passes through it stays text: no control character reaches the screen.
type terminal struct {
	in       *bufio.Reader
	out, err io.Writer
	// interactive is true if a person can be asked.
	interactive bool
	// screen is true if results go to a terminal too.
	screen bool
}

func newTerminal() *terminal {
	return &terminal{
		in: bufio.NewReader(os.Stdin), out: os.Stdout, err: os.Stderr,
		interactive: term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd())),
		screen:      term.IsTerminal(int(os.Stdout.Fd())),
	}
}

// harmless is core.Printable for text that may have lines and tabs.
func harmless(text string) string {
	return core.PrintableBut(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t")
}

func (t *terminal) say(format string, args ...any) {
	fmt.Fprintln(t.out, harmless(fmt.Sprintf(format, args...)))
}

func (t *terminal) note(format string, args ...any) {
	fmt.Fprintln(t.err, harmless(fmt.Sprintf(format, args...)))
}

// ask returns a line that the person types.
func (t *terminal) ask(ctx context.Context, prompt string) (string, error) {
	fmt.Fprint(t.err, harmless(prompt)+" ")
	var line string
	typed := make(chan error, 1)
	go func() {
		var err error
		line, err = t.in.ReadString('\n')
		typed <- err
	}()
	select {
	case err := <-typed:
		return strings.TrimSpace(line), err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// agrees asks until it gets a yes or a no. What was typed before the question could be read is no answer to it.
func (t *terminal) agrees(ctx context.Context, question string) (bool, error) {
	if err := flushInput(os.Stdin.Fd()); err != nil {
		return false, fmt.Errorf("cannot ask on this terminal: %w", err)
	}
	t.in.Reset(os.Stdin)
	for {
		answer, err := t.ask(ctx, question+" [yes/no]")
		switch answer = strings.ToLower(answer); {
		case err != nil:
			return false, fmt.Errorf("no answer was given: %w", err)
		case answer == "y" || answer == "yes":
			return true, nil
		case answer == "n" || answer == "no":
			return false, nil
		}
	}
}
