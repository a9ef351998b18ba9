package app

import (
	"context"
	"sync"
	"time"

	"countersign/internal/config"
	"countersign/internal/core"
	"countersign/internal/disk"
	"countersign/internal/store"
)

// Running tasks are counted each countEvery or, once the limit may have been reached, each recountEvery.
const (
	countEvery   = time.Second
	recountEvery = 50 * time.Millisecond
)

// admission turns new tasks away while there is no room, so that those already accepted can finish.
type admission struct {
	store  *store.Store
	limits config.Limits
	// postgresDir is empty unless Postgres is private.
	postgresDir string

	mu      sync.Mutex
	counted time.Time
	// running is the last count, and the tasks admitted here since.
	running int
}

func (a *App) admission() *admission {
	door := &admission{store: a.Store, limits: a.opts.Config.Limits}
	if a.private != nil {
		door.postgresDir = PostgresDir(a.Dir)
	}
	return door
}

func (a *admission) admit(ctx context.Context) error {
	if free, known := disk.Free(a.postgresDir); known && free>>20 < uint64(a.limits.FreeDiskMB) {
		return core.Unavailable("the data folder's disk has less than %d MiB free, which is kept for the tasks already accepted", a.limits.FreeDiskMB)
	}
	if a.dueToCount() {
		running, err := a.store.Running(ctx, a.limits.RunningTasks)
		if err != nil {
			return err
		}
		a.mu.Lock()
		a.running = running
		a.mu.Unlock()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.running >= a.limits.RunningTasks {
		return core.Overloaded("the service is at its limit of %s", core.Count(a.limits.RunningTasks, "running task"))
	}
	a.running++
	return nil
}

// dueToCount is true for one caller at a time, and the others do not wait for its count.
func (a *admission) dueToCount() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	age := time.Since(a.counted)
	due := age > countEvery || age > recountEvery && a.running >= a.limits.RunningTasks
	if due {
		a.counted = time.Now()
	}
	return due
}
