package store

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

// ErrMissing means that no row was found.
var ErrMissing = errors.New("no such row")

// Reader holds the queries that work both inside a transaction and outside one.
type Reader struct {
	store *Store
	run   func(ctx context.Context, read func(pgx.Rows) error, sql string, args []any) error
}

func (s *Store) query(ctx context.Context, read func(pgx.Rows) error, sql string, args []any) error {
	rows, err := s.pool.Query(ctx, sql, storable(args)...)
	if err != nil {
		return err
	}
	defer rows.Close()
	return read(rows)
}

func many[T any](ctx context.Context, r Reader, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	var found []T
	err := r.run(ctx, func(rows pgx.Rows) (err error) {
		found, err = pgx.CollectRows(rows, scan)
		return err
	}, sql, args)
	return found, err
}

func one[T any](ctx context.Context, r Reader, scan pgx.RowToFunc[T], sql string, args ...any) (T, error) {
	var none T
	found, err := many(ctx, r, scan, sql, args...)
	switch {
	case err != nil:
		return none, err
	case len(found) == 0:
		return none, ErrMissing
	}
	return found[0], nil
}

// storable replaces what a text column cannot hold. Exact bytes go in json and bytea columns.
func storable(args []any) []any {
	for i, arg := range args {
		switch arg := arg.(type) {
		case string:
			args[i] = storableText(arg)
		case []string:
			args[i] = column(arg, storableText)
		}
	}
	return args
}

func storableText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// column picks one field of each row, for a statement that takes its rows through unnest.
func column[Row, Field any](rows []Row, field func(Row) Field) []Field {
	values := make([]Field, len(rows))
	for i, row := range rows {
		values[i] = field(row)
	}
	return values
}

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
