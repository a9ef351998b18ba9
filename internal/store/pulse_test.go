package store

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"countersign/internal/testkit/pgtest"
)

func TestOnlyASilentTransactionLosesItsLocks(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	defer cancel()
	db, err := Open(ctx, pgtest.URL(t))
	require.NoError(t, err)
	defer db.Close()

	// The busy transaction outlasts the frozen one, and sends no statement in that time.
	require.NoError(t, db.Write(ctx, func(busy *Tx) error {
		busy.SetSetting("busy", "kept")
		require.NoError(t, busy.flush(ctx))
		err := db.Govern(ctx, func(frozen *Tx) error {
			frozen.SetSetting("frozen", "kept")
			require.NoError(t, frozen.flush(ctx))
			frozen.pulse.stop()
			require.NoError(t, db.Govern(ctx, func(*Tx) error { return nil }), "the kill switch still waits for the frozen process")
			return nil
		})
		require.True(t, Unreachable(err), "the thawed process is told to try again: %v", err)
		return nil
	}))
	for name, want := range map[string]string{"busy": "kept", "frozen": ""} {
		value, err := db.Setting(ctx, name)
		require.NoError(t, err)
		require.Equal(t, want, value, name)
	}
}
