package store

import (
	"slices"
	"strconv"
	"strings"

	"countersign/internal/core"
)

// Paging selects one page of a list.
type Paging struct {
	Limit  int
	Cursor string
}

// page cuts rows, of which the query asked for one too many, and notes whether there are more.
func page[T any](rows []T, paging Paging, cursor func(T) string) core.Page[T] {
	if len(rows) <= paging.Limit {
		return core.Page[T]{Items: rows}
	}
	rows = rows[:paging.Limit]
	return core.Page[T]{Items: rows, Next: new(cursor(rows[len(rows)-1]))}
}

// PageOf pages through a list that is already in memory, in the order of its cursors.
func PageOf[T any](all []T, paging Paging, cursor func(T) string) core.Page[T] {
	rest := slices.DeleteFunc(append([]T{}, all...), func(item T) bool { return cursor(item) <= paging.Cursor })
	slices.SortFunc(rest, func(a, b T) int { return strings.Compare(cursor(a), cursor(b)) })
	return page(rest, paging, cursor)
}

// before is the cursor of a list that runs from the newest id down.
func (p Paging) before() string {
	if p.Cursor == "" {
		return "~"
	}
	return p.Cursor
}

// Number is the cursor of a list that is numbered, or first on its first page. bits is the size of the numbers.
func (p Paging) Number(first int64, bits int) (int64, error) {
	if p.Cursor == "" {
		return first, nil
	}
	number, err := strconv.ParseInt(p.Cursor, 10, bits)
	if err != nil || number < 0 {
		return 0, core.Errorf(core.CodeInvalid, "the cursor is not one that this list gave")
	}
	return number, nil
}
