package lists

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"countersign/internal/core"
	"countersign/internal/plan"
)

const (
	// headerWithin is how far down the header may be, in rows that are not empty.
	headerWithin = 50
	maxColumns   = 1000
	maxHeading   = 200
	// maxRows leaves room for titles and subtotals beside the longest list that a plan takes.
	maxRows = 2 * plan.MaxItems
)

// A header is a row that may name the columns, when the file is split at separator.
type header struct {
	row
	separator rune
	// named counts the cells that name a field.
	named int
}

// findHeader picks the row that names the most fields or, if none names any, the first of the widest.
func (s *shape) findHeader(text, candidates string) (best header, err error) {
	for _, separator := range candidates {
		rows, failure := split(text, separator, headerWithin)
		if err = cmp.Or(err, failure); core.CodeOf(failure) == core.CodeTooLarge {
			return best, failure
		}
		for _, row := range rows {
			if len(row.cells) > maxColumns {
				return best, core.Errorf(core.CodeTooLarge, "row %d has more than %d columns", row.n, maxColumns)
			}
			h := header{row: row, separator: separator}
			for _, cell := range row.cells {
				if f, _ := s.match(cell); f != nil {
					h.named++
				}
			}
			if h.named > best.named || h.named == best.named && (h.named == 0 || h.n == best.n) && h.filled() > best.filled() {
				best = h
			}
		}
	}
	if best.n == 0 {
		return best, cmp.Or[error](err, core.Errorf(core.CodeInvalid, "the file is empty"))
	}
	return best, nil
}

// table finds the header, binds the columns, and returns the rows below it.
func (r *reading) table(text string) ([]row, error) {
	candidates, text := separators(text)
	head, err := r.shape.findHeader(text, candidates)
	if err != nil {
		return nil, err
	}
	all, err := split(text, head.separator, maxRows)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(all, func(row row) bool { return row.n == head.n })
	for _, title := range all[:at] {
		if title.filled() >= max(head.filled(), 3) && slices.ContainsFunc(title.cells, isNumeral) {
			return nil, core.Errorf(core.CodeInvalid, "row %d looks like an item, and is above the header in row %d: move or delete it", title.n, head.n)
		}
		r.note("Row %d is above the header, and was left out.", title.n)
	}
	// A list that was printed in pages repeats its header.
	rows := slices.DeleteFunc(all[at+1:], func(row row) bool { return slices.Equal(row.cells, head.cells) })
	if len(rows) > plan.MaxItems || len(all) == maxRows {
		return nil, core.Errorf(core.CodeTooLarge, "a list may have up to %d rows", plan.MaxItems)
	}
	if err := r.bind(head); err != nil {
		return nil, err
	}
	return r.aligned(head, rows), nil
}

// bind makes a column of each heading that the list takes.
func (r *reading) bind(head header) error {
	var unknown []string
	for at, heading := range head.cells {
		f, currency := r.shape.match(heading)
		switch {
		case f == nil && fold(heading) == "":
			continue
		case head.named == 0 && isNumeral(heading):
			return core.Errorf(core.CodeInvalid, "row %d should name the columns%s, and holds %.40q", head.n, r.shape.wanted(), heading)
		case f == nil:
			unknown = append(unknown, heading)
			f = &field{name: strings.Join(words(heading), "_")}
			if fold(heading) == currencyColumn {
				r.currency = &column{field: *f, at: at}
			}
			if !r.shape.open {
				continue
			}
		}
		if r.has(f.name) {
			return core.Errorf(core.CodeInvalid, "row %d names the column %.64s twice", head.n, f.name)
		}
		if r.columns = append(r.columns, &column{field: *f, at: at, unit: currency}); fold(f.name) == currencyColumn {
			r.currency = r.columns[len(r.columns)-1]
		}
	}
	for _, f := range r.shape.fields {
		near := slices.IndexFunc(unknown, func(heading string) bool {
			return len(heading) <= maxHeading && levenshtein.ComputeDistance(fold(heading), fold(f.name)) <= len(f.name)/4
		})
		switch {
		case r.has(f.name):
		case near >= 0:
			return core.Errorf(core.CodeInvalid, "row %d has the column %q: if that is %s, spell it so", head.n, unknown[near], f.name)
		case f.required || len(r.columns) == 0:
			return core.Errorf(core.CodeInvalid, "no column is named %s; the header should name the columns%s, and row %d has %.300q", f.name, r.shape.wanted(), head.n, strings.Join(head.cells, ", "))
		}
	}
	if len(unknown) > 0 && r.shape.closed {
		return core.Errorf(core.CodeInvalid, "row %d has the column %.64q, and the list takes only the columns%s", head.n, unknown[0], r.shape.wanted())
	} else if len(unknown) > 0 && !r.shape.open {
		r.note("These columns are not used: %s.", core.Printable(core.Shorten(strings.Join(unknown, ", "), 500)))
	}
	return nil
}

func (r *reading) has(name string) bool {
	return slices.ContainsFunc(r.columns, func(c *column) bool { return c.name == name })
}

func (s *shape) wanted() (names string) {
	for _, f := range s.fields {
		names += ", " + f.name
	}
	return strings.TrimPrefix(names, ",")
}

// aligned refuses rows whose cells have slipped, as when 1,204.55 is not in quotes.
func (r *reading) aligned(head header, rows []row) []row {
	shortest := len(head.cells) + 1 // Some programs end each row but the header with a separator.
	for _, row := range rows {
		shortest = min(shortest, len(row.cells))
	}
	last := len(head.cells)
	for head.cells[last-1] == "" {
		last--
	}
	return slices.DeleteFunc(rows, func(one row) bool {
		beyond := row{cells: one.cells[min(last, len(one.cells)):]}
		slipped := beyond.filled() > 0 || len(one.cells) > max(shortest, len(head.cells))
		if slipped {
			r.fault(one.n, " has more cells than the header: put a cell that holds %q in quotes", head.separator)
		}
		return slipped
	})
}
