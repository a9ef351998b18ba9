package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf16"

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
	return withinLine.ReplaceAllStringFunc(strings.ReplaceAll(text, "\r\n", "\n"), core.Printable)
}

var withinLine = regexp.MustCompile(`[^\n\t]+`)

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

// unseen are the characters that core.Printable spells out, and that JSON may hold as they are.
var unseen = regexp.MustCompile(`[\x7f-\x9f\p{Cf}\p{Zl}\p{Zp}]`)

func (t *terminal) printJSON(value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(t.out, unseen.ReplaceAllStringFunc(strings.ToValidUTF8(text.String(), "\uFFFD"), func(char string) (escaped string) {
		for _, unit := range utf16.Encode([]rune(char)) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	}))
	return err
}

// show prints a reply as JSON if that was asked for, and otherwise in words.
func (s *session) show(reply any, err error, inWords func()) error {
	switch {
	case err != nil:
		return err
	case s.json:
		return s.printJSON(reply)
	}
	inWords()
	return nil
}

// maxCell keeps a long text from pushing a table's other columns out of sight.
const maxCell = 80

// table shows a list, a row for each item, under headings that tabs separate.
func table[Item any](s *session, items []Item, err error, headings string, row func(Item) []any) error {
	return s.show(items, err, func() {
		if len(items) == 0 {
			s.note("None.")
			return
		}
		columns := tabwriter.NewWriter(s.out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(columns, headings)
		for _, item := range items {
			var cells []string
			for _, value := range row(item) {
				cells = append(cells, core.Printable(core.Shorten(cell(value), maxCell)))
			}
			fmt.Fprintln(columns, strings.Join(cells, "\t"))
		}
		columns.Flush()
	})
}

func cell(value any) string {
	switch value := value.(type) {
	case time.Time:
		return value.Local().Format(time.DateTime)
	case json.RawMessage:
		return string(value)
	case []string:
		return strings.Join(value, ",")
	case []core.Namespace:
		return strings.ReplaceAll(strings.Trim(fmt.Sprint(value), "[]"), " ", ",")
	}
	return fmt.Sprint(value)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
