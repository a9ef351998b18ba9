package pgtest

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// Connect opens a connection, which is closed when the test ends.
func Connect(t testing.TB, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// Ask returns the one value that a query gives, as text.
func Ask(t testing.TB, url, query string) (answer string) {
	t.Helper()
	require.NoError(t, Connect(t, url).QueryRow(t.Context(), query).Scan(&answer))
	return answer
}
