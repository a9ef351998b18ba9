package store

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

// Events returns up to limit events of a task, after the one numbered after.
func (r Reader) Events(ctx context.Context, taskID string, after int64, limit int) ([]core.Event, error) {
	return many(ctx, r, pgx.RowToStructByPos[core.Event],
		`SELECT seq, type, data FROM events WHERE task_id = $1 AND seq > $2 ORDER BY seq LIMIT $3`, taskID, after, limit)
}

// Changes receive when this process changes a task, or LookForChanges finds that another has.
// A watcher also looks from time to time.
type Changes struct {
	// Events receives for each addition to the task's stream, and Status for a new status only.
	Events, Status chan struct{}
}

// Watch reports a task's changes until stop is called.
func (s *Store) Watch(taskID string) (changes Changes, stop func()) {
	w := &s.watchers
	changes = Changes{make(chan struct{}, 1), make(chan struct{}, 1)}
	w.Lock()
	defer w.Unlock()
	if w.byTask == nil {
		w.byTask = map[string]map[Changes]bool{}
	}
	if w.byTask[taskID] == nil {
		w.byTask[taskID] = map[Changes]bool{}
	}
	w.byTask[taskID][changes] = true
	return changes, func() {
		w.Lock()
		defer w.Unlock()
		if delete(w.byTask[taskID], changes); len(w.byTask[taskID]) == 0 {
			delete(w.byTask, taskID)
		}
	}
}

type watchers struct {
	sync.Mutex
	byTask map[string]map[Changes]bool
}

func (w *watchers) tell(taskID string, events []core.Event) {
	if len(events) == 0 {
		return
	}
	w.Lock()
	defer w.Unlock()
	for changes := range w.byTask[taskID] {
		if signal(changes.Events); events[len(events)-1].Type == core.EventStatus {
			signal(changes.Status)
		}
	}
}

// LookForChanges returns a pass that tells this process's watchers of what other processes have
// done. It is one query, however many they are.
func (s *Store) LookForChanges() func(context.Context) error {
	type mark struct {
		ID, Status string
		Events     int64
	}
	seen := map[string]mark{}
	return func(ctx context.Context) error {
		s.watchers.Lock()
		ids := slices.Collect(maps.Keys(s.watchers.byTask))
		s.watchers.Unlock()
		if len(ids) == 0 {
			return nil
		}
		marks, err := many(ctx, s.Reader, pgx.RowToStructByPos[mark], `SELECT id, status, events FROM tasks WHERE id = ANY ($1)`, ids)
		before := seen
		seen = make(map[string]mark, len(marks))
		for _, now := range marks {
			if seen[now.ID] = now; now.Status != before[now.ID].Status {
				s.watchers.tell(now.ID, []core.Event{{Type: core.EventStatus}})
			} else if now.Events != before[now.ID].Events {
				s.watchers.tell(now.ID, []core.Event{{Type: core.EventText}})
			}
		}
		return err
	}
}

func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
