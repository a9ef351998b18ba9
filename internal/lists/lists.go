// Package lists reads a list as spreadsheets save it, typed by a JSON Schema, and writes one whose
// cells stay text. It never guesses: what could be read two ways is refused, with its row.
package lists

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"countersign/internal/core"
)

// MaxBytes is the largest file. In base64 it still fits a request.
const MaxBytes = 20 << 20

// maxFaults is how many faults of one file are spelled out.
const maxFaults = 10

// Options settle what a file leaves open.
type Options struct {
	Decimal  string `json:"decimal,omitempty" enum:"point,comma" doc:"Which mark comes before the decimals."`
	Dates    string `json:"dates,omitempty" enum:"dmy,mdy,ymd" doc:"The order of day, month and year."`
	NoTotals bool   `json:"no_totals,omitempty" doc:"Every row is an item, even one that looks like a total."`
}

// List is a file as a parameter's value.
type List struct {
	Rows  json.RawMessage `json:"rows" doc:"The value to submit: an item for each row, with numbers in their exact digits."`
	Count int             `json:"count"`
	Notes []string        `json:"notes" doc:"What was left out, and how spellings were settled. Show them to the person."`
}

// reading is the state of one file being read.
type reading struct {
	Options
	shape   *shape
	columns []*column
	// currency is the column that names each row's currency, if there is one.
	currency *column
	notes    []string
	faults   []string
}

// Read reads a CSV file as the parameter called name. schema may be empty, and then every cell is text.
func Read(file []byte, name string, schema json.RawMessage, options Options) (List, error) {
	if !slices.Contains([]string{"", decimalPoint, decimalComma}, options.Decimal) || !slices.Contains(append([]string{""}, dateOrders...), options.Dates) {
		return List{}, core.Errorf(core.CodeInvalid, "decimal must be point or comma, and dates dmy, mdy or ymd")
	}
	text, err := decode(file)
	if err != nil {
		return List{}, err
	}
	r := &reading{Options: options, notes: []string{}}
	if r.shape, err = readShape(name, schema); err != nil {
		return List{}, err
	}
	rows, err := r.table(text)
	if err != nil {
		return List{}, err
	}
	for _, column := range r.columns {
		column.survey(rows)
	}
	items := r.items(r.withoutTotals(rows))
	if more := len(r.faults) - maxFaults; more > 0 {
		r.faults = append(r.faults[:maxFaults], fmt.Sprintf("and %d more", more))
	}
	switch {
	case len(r.faults) > 0:
		return List{}, core.Errorf(core.CodeInvalid, "%s", strings.Join(r.faults, "\n"))
	case len(items) == 0:
		return List{}, core.Errorf(core.CodeInvalid, "there is no row below the header")
	}
	encoded, err := core.Encode(items)
	return List{Rows: encoded, Count: len(items), Notes: r.notes}, err
}

func (r *reading) fault(row int, format string, args ...any) {
	text := ""
	if len(r.faults) < maxFaults {
		text = fmt.Sprintf("row %d", row) + fmt.Sprintf(format, args...)
	}
	r.faults = append(r.faults, text)
}

// maxNotes keeps a file with many subtotals from burying the rest.
const maxNotes = 50

func (r *reading) note(format string, args ...any) {
	if len(r.notes) < maxNotes {
		r.notes = append(r.notes, fmt.Sprintf(format, args...))
	} else {
		r.notes = append(r.notes[:maxNotes], "More was left out in the same way.")
	}
}

// items types each row, and checks it against the schema.
func (r *reading) items(rows []row) []any {
	items := make([]any, 0, len(rows))
	for _, row := range rows {
		item, before := r.shape.defaults(), len(r.faults)
		for _, column := range r.columns {
			value, err := r.cell(column, row)
			switch {
			case err != nil:
				r.fault(row.n, ", %s: %v", column.name, err)
			case value != nil:
				item[column.name] = value
			case item[column.name] != nil:
			case slices.Contains(column.Type, "null"):
				item[column.name] = nil
			case column.required:
				r.fault(row.n, ", %s: it is empty", column.name)
			}
		}
		if len(r.faults) == before {
			if err := r.shape.schema.Validate(item); err != nil {
				r.fault(row.n, ": %s", strings.ReplaceAll(err.Error(), "argument ", ""))
			}
		}
		if r.shape.bare {
			items = append(items, item[r.shape.fields[0].name])
		} else {
			items = append(items, item)
		}
	}
	return items
}
