package app

import (
	"context"
	"net/http"
	"time"

	"countersign/activities"
	"countersign/api"
	"countersign/boundary"
	"countersign/internal/admin"
	"countersign/internal/background"
	"countersign/internal/core"
	"countersign/internal/learning"
	"countersign/internal/notify"
	"countersign/internal/schedules"
	"countersign/internal/sources"
	"countersign/internal/tasks"
	"countersign/internal/telemetry"
	"countersign/internal/temporalweb"
	"countersign/worker"
)

// A generation is what one reading of the configuration has built.
type generation struct {
	policy  string
	handler http.Handler
	// sources reports on this process's own.
	sources func() []core.SourceHealth
}

// ServeHTTP passes each request to the newest generation. One that is under way stays with its own.
func (a *App) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.current.Load().handler.ServeHTTP(w, r)
}

// sourceWait is how long start-up waits for a slow source. It goes on connecting afterwards.
const sourceWait = time.Second

// run starts all that follows from the configuration's changeable part. A reload stops it, and calls run again.
func (a *App) run(ctx context.Context) error {
	self, err := a.installation(ctx, a.port)
	if err != nil {
		return err
	}
	policy, err := compile(a.opts.Config, self)
	if err != nil {
		return err
	}
	admins := a.startSources(policy, self.Paths)
	connecting, cancel := context.WithTimeout(ctx, sourceWait)
	defer cancel()
	a.Sources.WaitReady(connecting)
	a.learning = learning.New(a.Store, a.Skills, a.secrets.Mask, a.log)
	if a.opts.Role != RoleAPI {
		votes := tasks.New(context.Background(), a.Store, policy, a.Skills, a.temporal, a.log)
		stop, err := worker.Start(a.temporal, activities.New(a.opts.Config, a.Store, policy, a.Skills, a.Sources, a.log), votes, a.learning, a.log)
		if err != nil {
			return err
		}
		a.onClose(stop)
	}
	return a.serve(policy, admins)
}

func (a *App) startSources(policy *boundary.Policy, hidden []string) *admin.Service {
	cfg, admins := a.opts.Config, admin.New(a.Store, policy, a.Users, a.log)
	own := cfg.Sources
	if a.opts.Role == RoleAPI {
		own = nil
	}
	pool := sources.New(own, sources.Options{
		AgentID: cfg.AgentID, Dir: cfg.Dir, Hidden: hidden, Logger: a.log, Mask: a.secrets.Mask,
		OnTools: admins.RecordTools, OnHealth: admins.RecordHealth,
	})
	a.Sources, admins.Health = pool, func() []core.SourceHealth { return admins.Describe(pool.Health()) }
	if a.opts.Role == RoleAPI {
		admins.Health = func() []core.SourceHealth { return a.workersHealth(cfg.Sources) }
	}
	a.startMemory(policy, admins.AllOut)
	a.Sources.Start()
	a.onClose(a.Sources.Close)
	return admins
}

func (a *App) serve(policy *boundary.Policy, admins *admin.Service) error {
	services := api.Services{
		Tasks: tasks.New(a.life, a.Store, policy, a.Skills, a.temporal, a.log), Users: a.Users, Skills: a.Skills, Admin: admins, Audit: a.Audit,
		Ready: a.ready, Mask: a.secrets.Mask, Log: a.log, Site: a.site(), Learning: a.learning,
		Operator: a, Metrics: telemetry.Handler(a.gauges), Limits: a.opts.Config.Limits, Load: &a.load,
	}
	services.Tasks.Admit = a.admission().admit
	services.Notify = notify.New(a.Store, a.opts.Config.Receivers, a.PublicURL(), a.secrets.Mask, a.log)
	var err error
	if services.Schedules, err = a.startSchedules(services.Tasks); err != nil {
		return err
	}
	services.TemporalWeb = a.temporalWeb(services.Tasks)
	a.openDoors(&services)
	routes := api.New
	if a.opts.Role == RoleWorker {
		routes = api.NewHealthOnly
	}
	pool := a.Sources
	a.current.Store(&generation{policy.Digest, routes(services), func() []core.SourceHealth { return admins.Describe(pool.Health()) }})
	a.onClose(background.Start(
		services.Tasks.Sweep, a.memory.Run, services.Notify.Run, services.Schedules.Sweep,
		func(ctx context.Context) { a.learning.Watch(ctx, a.temporal) },
		func(ctx context.Context) { a.enforceRetention(ctx, a.opts.Config.Retention) },
	))
	return nil
}

// startSchedules returns the schedules' service. A process that has a worker also takes Temporal's firings.
func (a *App) startSchedules(submitter *tasks.Service) (*schedules.Service, error) {
	service := schedules.New(a.Store, submitter, a.temporal, a.secrets, a.log)
	if a.opts.Role == RoleAPI {
		return service, nil
	}
	stop, err := worker.StartSchedules(a.temporal, service.Fire, a.log)
	if err == nil {
		a.onClose(stop)
	}
	return service, err
}

func (a *App) temporalWeb(service *tasks.Service) *temporalweb.Web {
	return temporalweb.New(temporalweb.Options{Temporal: a.temporal, Namespace: a.opts.Config.Temporal.Namespace, Store: a.Store, Tasks: service, Log: a.log})
}
