package pgtest_test

import (
	"os"
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"countersign/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestParallelTestsGetDatabasesOfTheirOwn(t *testing.T) {
	for i := range 8 {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			t.Parallel()
			// The connection stays open, which must not keep the database from being dropped.
			conn, err := pgx.Connect(t.Context(), pgtest.URL(t))
			require.NoError(t, err)
			_, err = conn.Exec(t.Context(), "CREATE TABLE only_once (id int)")
			require.NoError(t, err)
		})
	}
}
