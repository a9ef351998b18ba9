package store

import (
	"context"
	"sync"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

// Events returns up to limit events of a task, after the one numbered after.
func (r Reader) Events(ctx context.Context, taskID string, after int64, limit int) ([]core.Event, error) {
	return many(ctx, r, pgx.RowToStructByPos[core.Event],
		`SELECT seq, type, data FROM events WHERE task_id = $1 AND seq > $2 ORDER BY seq LIMIT $3`, taskID, after, limit)
}

// Changes receive when a task changes. Word of another process's change can be lost, so a
// watcher also looks from time to time.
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
	// toTell holds the tasks that other processes have yet to hear of, and whether their status changed.
	// It is nil unless changes are shared.
	toTell map[string]bool
	untold chan struct{}
}

func (w *watchers) tell(taskID string, events []core.Event) {
	if len(events) == 0 {
		return
	}
	w.Lock()
	defer w.Unlock()
	status := events[len(events)-1].Type == core.EventStatus
	if w.wake(taskID, status); w.toTell != nil {
		w.toTell[taskID] = w.toTell[taskID] || status
		signal(w.untold)
	}
}

func (w *watchers) wake(taskID string, status bool) {
	for changes := range w.byTask[taskID] {
		if signal(changes.Events); status {
			signal(changes.Status)
		}
	}
}

func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
