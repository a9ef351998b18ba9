package app

import (
	"context"
	"time"

	"countersign/internal/core"
	"countersign/internal/disk"
	"countersign/internal/telemetry"
)

const scrapeTimeout = 5 * time.Second

func (a *App) gauges(ctx context.Context) (g telemetry.Gauges) {
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	self := a.describe()
	busy, most := a.Store.Connections()
	g.Set("ready", "1 if /health answers 200.", bit(a.ready(ctx) == nil))
	g.Set("reload_refused", "1 if the last reload was refused.", bit(self.ReloadError != ""))
	g.Set("http_open_requests", "Requests, waits and streams in hand.", float64(a.load.Requests.Load()))
	g.Set("http_body_bytes", "What their large bodies count for.", float64(a.load.BodyBytes.Load()))
	g.Set("database_connections_busy", "Connections in use.", float64(busy))
	g.Set("database_connections_max", "The size of the pool.", float64(most))
	if free, known := disk.Free(a.Dir); known {
		g.Set("disk_free_bytes", "Room on the data folder's disk.", float64(free))
	}
	for _, source := range self.Sources {
		g.SetFor("source", source.Name, "source_up", "0 while this process has taken the source out.", bit(!source.Unhealthy))
	}
	if err := a.installationGauges(ctx, &g); err != nil {
		a.log.Warn("some metrics could not be read", "error", err)
	}
	return g
}

// installationGauges are the same at every process.
func (a *App) installationGauges(ctx context.Context, g *telemetry.Gauges) error {
	census, err := a.Store.Census(ctx, a.Audit.Sealed())
	if err != nil {
		return err
	}
	for _, status := range []core.Status{core.StatusRunning, core.StatusWaiting, core.StatusPaused} {
		g.SetFor("status", string(status), "open_tasks", "Tasks that have not ended.", census.Tasks[status])
	}
	for _, kind := range []core.Kind{core.KindConfirm, core.KindApprove, core.KindReconcile, core.KindInput} {
		g.SetFor("kind", string(kind), "open_requests", "Requests that wait for people.", census.Requests[kind])
		g.SetFor("kind", string(kind), "oldest_request_seconds", "The age of the oldest of them.", census.OldestRequests[kind])
	}
	g.Set("oldest_unstarted_task_seconds", "The age of the oldest task that no worker has looked at.", census.Unstarted)
	g.Set("oldest_unsealed_event_seconds", "The age of the oldest audit event that has no seal.", census.Unsealed)
	g.Set("oldest_notification_seconds", "The age of the oldest notification that is not delivered.", census.OldestNotification)

	authority, err := a.Store.Authority(ctx)
	if err != nil {
		return err
	}
	var quarantined, workers float64
	for _, pin := range authority.Pins {
		quarantined += bit(pin.Quarantined())
	}
	g.Set("kill_switches", "Kill switches that are on.", float64(len(authority.Switches)))
	g.Set("quarantined_tools", "Tools that wait for an admin's review.", quarantined)

	processes, err := a.Store.Processes(ctx)
	if err != nil {
		return err
	}
	policies := map[string]bool{}
	for _, process := range processes {
		if workers += bit(process.Role != string(RoleAPI)); process.Policy != "" {
			policies[process.Policy] = true
		}
	}
	g.Set("workers", "Running processes that have a worker.", workers)
	g.Set("policies", "Different policies among the running processes.", float64(len(policies)))
	return nil
}

func bit(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
