package temporal

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/testkit/pgtest"
)

func upgradeTo(t *testing.T, url string, s schema, version string) error {
	t.Helper()
	pool, err := pgxpool.New(t.Context(), url+"&search_path="+s.name)
	require.NoError(t, err)
	defer pool.Close()
	return s.upgrade(t.Context(), pool, version)
}

func TestOlderSchemasAreUpgradedWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	require.NoError(t, upgradeTo(t, url, mainSchema, "1.9"))
	require.NoError(t, upgradeTo(t, url, visibilitySchema, "1.2"))

	// Version 1.10 applies, and then 1.11 cannot.
	execute(t, url, "CREATE TABLE temporal.queues ()")
	_, err := Start(t.Context(), optionsFor(url))
	require.ErrorContains(t, err, "apply version 1.11")
	assert.Equal(t, "1.9", pgtest.Ask(t, url, "SELECT curr_version FROM temporal.schema_version"))
	execute(t, url, "DROP TABLE temporal.queues")

	server := start(t, optionsFor(url))
	server.begin(t, "upgraded", greet, "schema")
	assert.Equal(t, "hello schema", server.result(t, "upgraded"))
}

func TestSpareIndexesAreDroppedAndNoUpgradeMissesThem(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	// Version 1.2 drops the indexes of 1.1 by name.
	require.NoError(t, upgradeTo(t, url, visibilitySchema, "1.1"))
	execute(t, url, "DROP INDEX temporal_visibility.by_type_start_time")

	start(t, optionsFor(url))
	left := pgtest.Ask(t, url, "SELECT string_agg(indexname, ' ') FROM pg_indexes WHERE tablename = 'executions_visibility'")
	assert.ElementsMatch(t, append([]string{"executions_visibility_pkey"}, keptIndexes...), strings.Fields(left))
}

func TestNewerSchemaIsRefused(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	require.NoError(t, upgradeTo(t, url, mainSchema, mainSchema.latest))
	execute(t, url, "UPDATE temporal.schema_version SET curr_version = '1.100'")

	_, err := Start(t.Context(), optionsFor(url))
	require.ErrorContains(t, err, "its version is 1.100")
	assert.Equal(t, "1.100", pgtest.Ask(t, url, "SELECT curr_version FROM temporal.schema_version"))
}
