package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"go.temporal.io/sdk/client"

	"countersign/activities"
	"countersign/api"
	"countersign/boundary"
	"countersign/internal/admin"
	"countersign/internal/background"
	"countersign/internal/core"
	"countersign/internal/learning"
	"countersign/internal/memory"
	"countersign/internal/notify"
	"countersign/internal/sources"
	"countersign/internal/tasks"
	"countersign/internal/telemetry"
	"countersign/worker"
)

// sourceWait is how long start-up waits for a slow source. It goes on connecting afterwards.
const sourceWait = time.Second

// App is a running service. Close lets claimed calls end, then stops it.
type App struct {
	*Data
	// URL is the API's address, and Temporal describes Temporal's.
	URL      string
	Temporal string
	Sources  *sources.Pool

	learning       *learning.Service
	temporal       client.Client
	memory         *memory.Service
	temporalFailed <-chan error
	failed         chan error
	port           int
	// life ends when the service begins to stop, and with it waits and streams. stopServing then closes the API.
	life        context.Context
	endLife     context.CancelFunc
	stopServing func()
	load        api.Load

	self core.Process
	// peers is kept only by an API process.
	peers atomic.Pointer[[]core.Process]

	// reloading guards reloads, and all that a reload replaces. The first lasting closers outlive one.
	reloading   sync.Mutex
	reloads     int64
	lasting     int
	current     atomic.Pointer[generation]
	reloadError atomic.Pointer[string]
	// stalled is true while a reload has stopped the old parts and cannot start the new.
	stalled atomic.Bool
}

// Start returns once tasks can be accepted and run. ctx bounds only the start.
func Start(ctx context.Context, opts Options) (*App, error) {
	switch opts.Role = cmp.Or(opts.Role, RoleAll); {
	case opts.Role != RoleAll && opts.Role != RoleAPI && opts.Role != RoleWorker:
		return nil, core.Errorf(core.CodeInvalid, "the role is %q, and must be all, api or worker", opts.Role)
	case opts.Role != RoleAll && opts.Config.Temporal.Address == "":
		return nil, core.Errorf(core.CodeInvalid, "the role %s needs an outside Postgres and Temporal: set [database] and [temporal]", opts.Role)
	}
	data, err := lockData(opts)
	if err != nil {
		return nil, err
	}
	app := &App{Data: data, failed: make(chan error, 1), self: newProcess(opts.Role), stopServing: func() {}}
	app.life, app.endLife = context.WithCancel(context.Background())
	if err := app.start(ctx); err != nil {
		app.Close()
		return nil, data.abandon(err)
	}
	return app, nil
}

func (a *App) start(ctx context.Context) (err error) {
	// A reload that is asked for meanwhile must find the service whole, or ended.
	a.reloading.Lock()
	defer func() {
		if err != nil {
			a.endLife()
		}
		a.reloading.Unlock()
	}()
	listener, err := a.listen()
	if err != nil {
		return err
	}
	if err := a.connect(ctx); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{a.observe, a.connectTemporal, a.joinPeers} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	a.lasting = len(a.closers)
	if err := a.run(ctx); err != nil {
		return err
	}
	if _, err := a.report(ctx); err != nil {
		return err
	}
	return a.openAPI(listener)
}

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

func (a *App) listen() (net.Listener, error) {
	cfg := a.opts.Config
	listener, err := net.Listen("tcp", net.JoinHostPort(cfg.Host, strconv.Itoa(cfg.Port)))
	if errors.Is(err, syscall.EADDRINUSE) && !cfg.Has("port") {
		a.log.Warn("the default port is taken, so a free one is used", "port", cfg.Port)
		listener, err = net.Listen("tcp", net.JoinHostPort(cfg.Host, "0"))
	}
	if err != nil {
		return nil, fmt.Errorf("%w; set another host or port in agent.toml", err)
	}
	a.onClose(func() { listener.Close() })
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	a.URL, a.port = "http://"+address.String(), address.Port
	return listener, nil
}

// PublicURL is what links for people start with.
func (a *App) PublicURL() string { return cmp.Or(a.opts.Config.PublicURL, a.URL) }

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
