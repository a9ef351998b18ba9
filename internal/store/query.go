package store

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"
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
