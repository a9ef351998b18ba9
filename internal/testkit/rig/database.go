package rig

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/history/v1"

	"countersign/internal/core"
	"countersign/internal/embedded/postgres"
)

// Database is a Postgres outside the service, so that a test can look at what is stored.
type Database struct{ URL string }

// NewDatabase starts one. Call it before New, so that it outlives the service.
func NewDatabase(t testing.TB) Database {
	t.Helper()
	server, err := postgres.Start(t.Context(), t.TempDir(), slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Stop()) })
	require.NoError(t, server.EnsureDatabase(t.Context(), "outside"))
	return Database{server.URL("outside")}
}

// Table is its table in agent.toml.
func (d Database) Table() string { return fmt.Sprintf("\n[database]\nurl = %q\n", d.URL) }

// Query returns the first column of a query's rows.
func Query[Value any](t testing.TB, d Database, sql string, args ...any) []Value {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), d.URL)
	require.NoError(t, err)
	defer conn.Close(context.Background())
	rows, _ := conn.Query(t.Context(), sql, args...)
	values, err := pgx.CollectRows(rows, pgx.RowTo[Value])
	require.NoError(t, err)
	return values
}

// Holding lists the tables, as SCHEMA.TABLE, in which a text occurs, as text or as bytes.
func (d Database) Holding(t testing.TB, text string) []string {
	t.Helper()
	searches := Query[string](t, d, `SELECT format(
		'SELECT %L FROM %I.%I t WHERE strpos(t::text, $1) + strpos(t::text, $2) > 0', schemaname || '.' || tablename, schemaname, tablename)
		FROM pg_tables WHERE schemaname NOT IN ('pg_catalog', 'information_schema')`)
	return Query[string](t, d, strings.Join(searches, " UNION "), text, fmt.Sprintf("%x", text))
}

// History waits for the first run of a task's workflow to end, and reads it from the tables of the
// embedded Temporal, which admits no client but the service.
func (d Database) History(t testing.TB, task core.Task) *history.History {
	t.Helper()
	var whole *history.History
	Until(t, "the workflow's end", func() bool {
		whole = &history.History{}
		for _, data := range Query[[]byte](t, d, `SELECT DISTINCT ON (node_id) data FROM temporal.history_node
			WHERE tree_id = (SELECT tree_id FROM temporal.history_node WHERE node_id = 1 AND position($1 IN data) > 0 ORDER BY txn_id DESC LIMIT 1)
			ORDER BY node_id, txn_id`, []byte(task.ID)) { // Temporal stores txn_id negated.
			var batch history.History
			require.NoError(t, batch.Unmarshal(data))
			whole.Events = append(whole.Events, batch.Events...)
		}
		return len(whole.Events) > 0 && whole.Events[len(whole.Events)-1].GetWorkflowExecutionCompletedEventAttributes() != nil
	})
	for _, event := range whole.Events {
		nameAttributes(event.GetWorkflowExecutionStartedEventAttributes().GetSearchAttributes())
		nameAttributes(event.GetUpsertWorkflowSearchAttributesEventAttributes().GetSearchAttributes())
	}
	return whole
}

// nameAttributes does what Temporal's frontend would: the tables hold each attribute under its column's name.
func nameAttributes(attributes *common.SearchAttributes) {
	fields := attributes.GetIndexedFields()
	for i, name := range core.SearchAttributes {
		if column := fmt.Sprintf("Keyword%02d", i+1); fields[column] != nil {
			fields[name] = fields[column]
			delete(fields, column)
		}
	}
}
