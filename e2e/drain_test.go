package e2e

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"countersign/internal/tasks"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/pgtest"
	"countersign/internal/testkit/rig"
)

func TestAStopWaitsForAClaimThatIsBeingCommitted(t *testing.T) {
	db, s := rig.NewDatabase(t), rig.New(t)
	// It outlasts the time that Temporal's worker gives its activities to stop.
	s.Ledger.Add("act", mcptest.Write, handle(func(struct{}) (any, error) { time.Sleep(3500 * time.Millisecond); return "done", nil }))
	alice, _ := s.Serve(db.Table()).Pair(t)
	blocker := pgtest.Connect(t, db.URL)
	_, err := blocker.Exec(t.Context(), `BEGIN; LOCK TABLE calls IN EXCLUSIVE MODE`)
	require.NoError(t, err)
	alice.Start(tasks.Submission{Plan: rig.Plan(actStep("a", "a")), Confirmed: true})
	rig.Until(t, "the claim to wait for the lock", func() bool {
		return len(rig.Query[int](t, db, `SELECT pid FROM pg_locks WHERE NOT granted AND relation = 'calls'::regclass`)) > 0
	})

	released := make(chan error, 1)
	time.AfterFunc(700*time.Millisecond, func() {
		_, err := blocker.Exec(context.Background(), `COMMIT`)
		released <- err
	})
	s.Stop()
	require.NoError(t, <-released)
	require.Len(t, s.Ledger.Calls("act"), 1)
	require.Equal(t, []string{"succeeded"}, rig.Query[string](t, db, `SELECT status FROM calls`))
}
