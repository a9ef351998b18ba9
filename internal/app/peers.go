package app

import (
	"context"
	"os"
	"slices"
	"time"

	"countersign/internal/background"
	"countersign/internal/config"
	"countersign/internal/core"
)

const reportInterval = time.Second

func newProcess(role Role) core.Process {
	host, _ := os.Hostname()
	return core.Process{ID: core.NewID(), Role: string(role), Host: host, PID: os.Getpid(), StartedAt: time.Now().UTC()}
}

func (a *App) describe() core.Process {
	self := a.self
	if current := a.current.Load(); current != nil {
		self.Policy, self.Sources = current.policy, current.sources()
	}
	if refusal := a.reloadError.Load(); refusal != nil {
		self.ReloadError = *refusal
	}
	return self
}

// Processes implements api.Operator.
func (a *App) Processes(ctx context.Context) ([]core.Process, error) { return a.Store.Processes(ctx) }

// joinPeers keeps this process and the others on its database informed of each other.
func (a *App) joinPeers(ctx context.Context) error {
	// The embedded Temporal admits no second process, so there is nobody to tell of changes.
	if a.opts.Config.Temporal.Address != "" {
		a.onClose(a.Store.ShareChanges(a.log))
	}
	var err error
	if a.reloads, err = a.report(ctx); err != nil {
		return err
	}
	asked, told := make(chan int64, 1), a.reloads
	stop := background.Start(func(ctx context.Context) {
		defer close(asked)
		background.Every(ctx, a.log, reportInterval, "report to other processes", func(ctx context.Context) error {
			reloads, err := a.report(ctx)
			if reloads > told && len(asked) == 0 {
				told = reloads
				asked <- reloads
			}
			return err
		})
	}, func(context.Context) {
		for reloads := range asked {
			a.follow(reloads)
		}
	})
	a.onClose(func() {
		stop()
		leaving, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = a.Store.Leave(leaving, a.self.ID) // Otherwise the row lapses by itself.
	})
	return nil
}

// report returns how often all processes have been asked to reload.
func (a *App) report(ctx context.Context) (reloads int64, err error) {
	news, err := a.Store.Report(ctx, a.describe())
	if err != nil {
		return 0, err
	}
	if news.Outdated != nil {
		a.fail(news.Outdated)
	}
	if a.self.Role == string(RoleAPI) {
		peers, err := a.Store.Processes(ctx)
		if err != nil {
			return 0, err
		}
		a.peers.Store(&peers)
	}
	return news.Reloads, nil
}

// workersHealth reports on each source as the worker that fares best with it does.
func (a *App) workersHealth(configured []config.Source) []core.SourceHealth {
	var found []core.SourceHealth
	for _, peer := range *a.peers.Load() {
		found = append(found, peer.Sources...)
	}
	slices.SortStableFunc(found, func(a, b core.SourceHealth) int { return a.ConsecutiveFailures - b.ConsecutiveFailures })
	all := make([]core.SourceHealth, len(configured))
	for i, source := range configured {
		all[i] = core.SourceHealth{Name: source.Name, Unhealthy: true, LastError: "no running worker has this source"}
		if at := slices.IndexFunc(found, func(health core.SourceHealth) bool { return health.Name == source.Name }); at >= 0 {
			all[i] = found[at]
		}
	}
	return all
}
