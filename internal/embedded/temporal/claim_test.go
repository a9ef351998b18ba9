package temporal

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/testkit/pgtest"
)

const claimHolders = `FROM pg_locks WHERE locktype = 'advisory' AND granted
	AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`

func TestOneServerRunsOnADatabase(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	first := start(t, optionsFor(url))
	conn := pgtest.Connect(t, url)

	// The claim is taken again after its connection is lost.
	lost := pgtest.Ask(t, url, "SELECT pid::text "+claimHolders)
	execute(t, url, "SELECT pg_terminate_backend("+lost+")")
	require.Eventually(t, func() bool {
		var holder string
		return conn.QueryRow(t.Context(), "SELECT pid::text "+claimHolders).Scan(&holder) == nil && holder != lost
	}, patience, tick)

	_, err := Start(t.Context(), optionsFor(url))
	require.ErrorContains(t, err, "another Countersign is running its embedded Temporal on this database")
	first.begin(t, "unharmed", greet, "first")
	assert.Equal(t, "hello first", first.result(t, "unharmed"))

	// If another process gets in first, this one gives way.
	_, err = conn.Exec(t.Context(), fmt.Sprintf("SELECT pg_terminate_backend(pid) %s; SELECT pg_advisory_lock(%d)", claimHolders, int64(claimKey)))
	require.NoError(t, err)
	assert.ErrorIs(t, <-first.Failed, errClaimed)
}
