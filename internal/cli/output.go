package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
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
