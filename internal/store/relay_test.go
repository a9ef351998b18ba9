package store

import (
	"log/slog"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"countersign/internal/core"
	"countersign/internal/testkit/pgtest"
)

const patience = time.Minute

// openMany opens stores on one empty database, all at the same moment.
func openMany(t *testing.T, url string, n int) []*Store {
	stores := make([]*Store, n)
	var opening errgroup.Group
	for i := range stores {
		opening.Go(func() (err error) {
			if stores[i], err = Open(t.Context(), url); err == nil {
				t.Cleanup(stores[i].Close)
			}
			return err
		})
	}
	require.NoError(t, opening.Wait())
	return stores
}

func run(t *testing.T, s *Store, sql string) {
	t.Helper()
	_, err := s.pool.Exec(t.Context(), sql)
	require.NoError(t, err)
}

func TestProcessesThatStartAtOnceMigrateOnce(t *testing.T) {
	stores := openMany(t, pgtest.URL(t), 6)
	repeats, err := one(t.Context(), stores[0].Reader, pgx.RowTo[int], `SELECT count(*) - count(DISTINCT version_id) FROM `+migrationsTable)
	require.NoError(t, err)
	require.Zero(t, repeats)
}

func TestNewerDataIsRefused(t *testing.T) {
	url := pgtest.URL(t)
	running := openMany(t, url, 1)[0]
	news, err := running.Report(t.Context(), core.Process{ID: "old"})
	require.NoError(t, err)
	require.NoError(t, news.Outdated)

	run(t, running, `INSERT INTO `+migrationsTable+` (version_id, is_applied) VALUES (9999, true)`)
	_, err = Open(t.Context(), url)
	require.ErrorContains(t, err, "run a newer Countersign")
	news, err = running.Report(t.Context(), core.Process{ID: "old"})
	require.NoError(t, err)
	require.ErrorContains(t, news.Outdated, "schema 9999")
}

func TestChangesReachAnotherProcessThroughALostConnection(t *testing.T) {
	stores, quiet := openMany(t, pgtest.URL(t), 2), slog.New(slog.DiscardHandler)
	worker, api := stores[0], stores[1]
	run(t, worker, `INSERT INTO users VALUES ('u', '{}', '{*}'); INSERT INTO keys (id, user_id, name, hash, scope) VALUES ('k', 'u', '', '', '{}')`)
	task := core.Task{ID: core.NewID(), Requester: "u", KeyID: "k", Namespace: "*", Status: core.StatusRunning, Rights: core.Rights{Roles: []string{}}}
	require.NoError(t, worker.CreateTask(t.Context(), &Submission{Task: task}, func(*Tx) error { return nil }))
	change := func(do func(*TaskTx)) {
		require.NoError(t, worker.WithTask(t.Context(), task.ID, func(tx *TaskTx) error { do(tx); return nil }))
	}
	receive := func(what string, channels ...chan struct{}) {
		t.Helper()
		for _, channel := range channels {
			select {
			case <-channel:
			case <-time.After(patience):
				require.FailNow(t, "no word of "+what)
			}
		}
	}
	changes, stop := api.Watch(task.ID)
	defer stop()
	defer worker.ShareChanges(quiet)()
	defer api.ShareChanges(quiet)()

	for _, status := range []core.Status{core.StatusPaused, core.StatusWaiting} {
		receive("the new connection", changes.Events, changes.Status)
		change(func(tx *TaskTx) { tx.Emit(core.EventText, core.TextEvent{Text: "a word"}) })
		receive("the text", changes.Events)
		require.Empty(t, changes.Status, "text wakes nobody who waits for a status")
		change(func(tx *TaskTx) { tx.SetStatus(status, "") })
		receive("the status", changes.Events, changes.Status)
		run(t, worker, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query LIKE 'LISTEN%'`)
	}

	// More tasks than one notice holds.
	receive("the new connection", changes.Events, changes.Status)
	var all []chan struct{}
	worker.watchers.Lock()
	for range 3 * idsPerNotice {
		id := core.NewID()
		changes, stop := api.Watch(id)
		defer stop()
		all, worker.watchers.toTell[id] = append(all, changes.Status), true
	}
	worker.watchers.Unlock()
	signal(worker.watchers.untold)
	receive("one of many", all...)
}
