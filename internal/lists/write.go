package lists

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"regexp"
	"strings"

	"countersign/internal/core"
)

// maxCell is just under what Excel holds in a cell. It would spill the rest into the next row.
const maxCell = 32_000

var (
	// convertible text is what a spreadsheet would run as a formula, or turn into a number, a date or a truth value.
	convertible = regexp.MustCompile(`(?i)^([\s=+\-@＝＋－＠#\d\p{Sc}]|[.,(]\d|(true|false)$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/ .]*\d)`)
	// A spreadsheet that splits at another separator than ours would begin a cell here.
	innerFormula = regexp.MustCompile(`([;\t\r\n][\s"]*)([=+\-@])`)
	plainNumber  = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
)

// exactDigits is how many digits a spreadsheet keeps of a number.
const exactDigits = 15

func needsMark(text string) bool { return convertible.MatchString(text) }

// Writer writes CSV that a spreadsheet opens without changing or running any of it.
type Writer struct{ out *csv.Writer }

// NewWriter begins with a byte-order mark, without which Excel does not read UTF-8.
func NewWriter(w io.Writer) (*Writer, error) {
	out := csv.NewWriter(w)
	out.UseCRLF = true
	_, err := io.WriteString(w, "\ufeff")
	return &Writer{out}, err
}

// Write adds a row of decoded JSON values.
func (w *Writer) Write(values ...any) error {
	cells := make([]string, len(values))
	for i, value := range values {
		cells[i] = written(value)
	}
	return w.out.Write(cells)
}

// Flush passes on what is buffered.
func (w *Writer) Flush() error {
	w.out.Flush()
	return w.out.Error()
}

func written(value any) string {
	text, isText := value.(string)
	if !isText && value != nil {
		text = core.JSONText(value)
	}
	switch value.(type) {
	case bool, int:
		return text
	case json.Number:
		if plainNumber.MatchString(text) && len(strings.Replace(strings.TrimLeft(text, "-0."), ".", "", 1)) <= exactDigits {
			return text
		}
	}
	if text = core.Shorten(innerFormula.ReplaceAllString(text, "$1'$2"), maxCell); needsMark(text) {
		return "'" + text
	}
	return text
}
