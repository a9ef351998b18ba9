package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf16"

	"countersign/internal/core"
)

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

// printJSON also escapes the unseen characters that JSON may hold as they are.
func (t *terminal) printJSON(value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	out := bufio.NewWriter(t.out)
	for _, r := range strings.ToValidUTF8(text.String(), "\uFFFD") {
		if r == '\n' || !core.Unseen(r) {
			_, _ = out.WriteRune(r) // Flush reports a failure.
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(out, `\u%04x`, unit)
		}
	}
	return out.Flush()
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
