package temporal

import (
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
	assert.Equal(t, "1.9", ask(t, url, "SELECT curr_version FROM temporal.schema_version"))
	execute(t, url, "DROP TABLE temporal.queues")

	server := start(t, optionsFor(url))
	server.begin(t, "upgraded", greet, "schema")
	assert.Equal(t, "hello schema", server.result(t, "upgraded"))
}

func TestNewerSchemaIsRefused(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	require.NoError(t, upgradeTo(t, url, mainSchema, mainSchema.latest))
	execute(t, url, "UPDATE temporal.schema_version SET curr_version = '1.100'")

	_, err := Start(t.Context(), optionsFor(url))
	require.ErrorContains(t, err, "its version is 1.100")
	assert.Equal(t, "1.100", ask(t, url, "SELECT curr_version FROM temporal.schema_version"))
}
