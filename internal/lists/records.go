package lists

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode"

	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"countersign/internal/core"
)

// maxCells bounds the memory of a file that is mostly separators.
const maxCells = 4_000_000

// A row is one record, with the number that a spreadsheet shows beside it.
type row struct {
	n     int
	cells []string
}

func (r row) cell(at int) string {
	if at < len(r.cells) {
		return r.cells[at]
	}
	return ""
}

func (r row) filled() (n int) {
	for _, cell := range r.cells {
		n += min(len(cell), 1)
	}
	return n
}

func decode(file []byte) (string, error) {
	if len(file) > MaxBytes {
		return "", core.Errorf(core.CodeTooLarge, "a list may have up to %d MiB", MaxBytes>>20)
	}
	if bytes.HasPrefix(file, []byte("PK\x03\x04")) || bytes.HasPrefix(file, []byte("\xd0\xcf\x11\xe0")) {
		return "", core.Errorf(core.CodeInvalid, `this is a workbook: save its sheet as "CSV UTF-8"`)
	}
	decoded, _, err := transform.Bytes(utf.BOMOverride(utf.UTF8.NewDecoder()), file)
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded))
	if bad := strings.IndexAny(text, "\uFFFD\x00"); bad >= 0 || err != nil {
		return "", core.Errorf(core.CodeInvalid, `line %d is not UTF-8 text: save the file as "CSV UTF-8"`, strings.Count(text[:max(bad, 0)], "\n")+1)
	}
	return text, nil
}

var sepLine = regexp.MustCompile(`(?i)^"?sep=([,;|\t])"?[,; \t]*\n`)

// separators returns those that text may use, and text without a line that names one.
func separators(text string) (candidates, rest string) {
	if named := sepLine.FindStringSubmatch(text[:min(len(text), 1000)]); named != nil {
		return named[1], text[len(named[0]):]
	}
	return ",;\t|", text
}

// split returns up to limit rows that are not empty. With an error, it returns those before it.
func split(text string, separator rune, limit int) (rows []row, err error) {
	if strings.Count(text, string(separator))+strings.Count(strings.TrimRight(text, "\n"), "\n")+1 > maxCells {
		return nil, core.Errorf(core.CodeTooLarge, "a list may have up to %d cells", maxCells)
	}
	reader := csv.NewReader(strings.NewReader(unguarded(text, separator)))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	// breaks counts the line breaks inside cells, which begin no row.
	for breaks := 0; len(rows) < limit; {
		cells, err := reader.Read()
		if broken, ok := errors.AsType[*csv.ParseError](err); ok {
			return rows, core.Errorf(core.CodeInvalid, `row %d has a stray or unclosed quote: put the cell in quotes, and write each " in it twice`, broken.StartLine-breaks)
		} else if errors.Is(err, io.EOF) {
			break
		}
		line, _ := reader.FieldPos(0)
		record := row{line - breaks, cells}
		for i, cell := range cells {
			breaks += strings.Count(cell, "\n")
			cells[i] = clean(cell)
		}
		if record.filled() > 0 {
			rows = append(rows, record)
		}
	}
	return rows, nil
}

// unguarded turns a whole cell ="00123", with which programs keep a spreadsheet from dropping zeros, into "00123".
func unguarded(text string, separator rune) string {
	if !strings.Contains(text, `="`) {
		return text
	}
	return regexp.MustCompile(`(?m)(^|[`+string(separator)+`])=("[\w./-]+")`).ReplaceAllString(text, "$1$2")
}

// clean drops the space around a cell, and what was only there to keep it text.
func clean(cell string) string {
	cell = strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' })
	if len(cell) > 3 && strings.HasPrefix(cell, `="`) && strings.Index(cell[2:], `"`) == len(cell)-3 {
		return cell[2 : len(cell)-1]
	}
	if rest, marked := strings.CutPrefix(cell, "'"); marked && needsMark(rest) {
		return rest
	}
	return cell
}
