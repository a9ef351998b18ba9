package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"syscall"
	"time"

	"go.temporal.io/sdk/client"

	"countersign/activities"
	"countersign/api"
	"countersign/boundary"
	"countersign/internal/admin"
	"countersign/internal/core"
	"countersign/internal/learning"
	"countersign/internal/memory"
	"countersign/internal/notify"
	"countersign/internal/sources"
	"countersign/internal/tasks"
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
	serveFailed    chan error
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
	app := &App{Data: data, serveFailed: make(chan error, 1)}
	if err := app.start(ctx); err != nil {
		return nil, data.abandon(err)
	}
	return app, nil
}

func (a *App) start(ctx context.Context) error {
	listener, err := a.listen()
	if err != nil {
		return err
	}
	if err := a.connect(ctx); err != nil {
		return err
	}
	self, err := a.installation(ctx, listener.Addr().(*net.TCPAddr).Port)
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
	if err := a.connectTemporal(ctx); err != nil {
		return err
	}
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
	return a.serve(listener, policy, admins)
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
	a.URL = "http://" + address.String()
	return listener, nil
}

// PublicURL is what links for people start with.
func (a *App) PublicURL() string { return cmp.Or(a.opts.Config.PublicURL, a.URL) }

func (a *App) startSources(policy *boundary.Policy, hidden []string) *admin.Service {
	cfg, admins := a.opts.Config, admin.New(a.Store, policy, a.Users, a.log)
	a.Sources = sources.New(cfg.Sources, sources.Options{
		AgentID: cfg.AgentID, Dir: cfg.Dir, Hidden: hidden, Logger: a.log, Mask: a.secrets.Mask,
		OnTools: admins.RecordTools, OnHealth: admins.RecordHealth,
	})
	admins.Health = a.Sources.Health
	a.startMemory(policy)
	a.Sources.Start()
	a.onClose(a.Sources.Close)
	return admins
}

func (a *App) serve(listener net.Listener, policy *boundary.Policy, admins *admin.Service) error {
	running, stop := context.WithCancel(context.Background())
	services := api.Services{
		Tasks: tasks.New(running, a.Store, policy, a.Skills, a.temporal, a.log), Users: a.Users, Skills: a.Skills, Admin: admins, Audit: a.Audit,
		Ready: a.ready, Mask: a.secrets.Mask, Log: a.log, Site: a.site(), Learning: a.learning,
	}
	services.Notify = notify.New(a.Store, a.opts.Config.Receivers, a.PublicURL(), a.secrets.Mask, a.log)
	var err error
	if services.Schedules, err = a.startSchedules(services.Tasks); err != nil {
		stop()
		return err
	}
	services.TemporalWeb = a.temporalWeb(services.Tasks)
	a.openDoors(&services)
	routes := api.New
	if a.opts.Role == RoleWorker {
		routes = api.NewHealthOnly
	}
	server := &http.Server{
		Handler: routes(services), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(a.log.Handler(), slog.LevelWarn),
	}
	var background sync.WaitGroup
	background.Go(func() { services.Tasks.Sweep(running) })
	background.Go(func() { a.memory.Run(running) })
	background.Go(func() { a.watchOthers(running) })
	background.Go(func() { services.Notify.Run(running) })
	background.Go(func() { services.Schedules.Sweep(running) })
	background.Go(func() { a.learning.Watch(running, a.temporal) })
	background.Go(func() { a.serveFailed <- server.Serve(listener) })
	a.onClose(func() {
		stop()
		finishing, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		if server.Shutdown(finishing) != nil {
			server.Close()
		}
		background.Wait()
	})
	return a.publishURL()
}

func (a *App) ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if a.Store.Ping(ctx) != nil {
		return &core.Error{Code: core.CodeUnavailable, Message: "Postgres does not answer", Retryable: true}
	}
	if _, err := a.temporal.CheckHealth(ctx, &client.CheckHealthRequest{}); err != nil {
		return &core.Error{Code: core.CodeUnavailable, Message: "Temporal does not answer", Retryable: true}
	}
	return nil
}

// Wait returns nil when ctx ends, or sooner the reason why the service cannot go on.
func (a *App) Wait(ctx context.Context) error {
	var postgresEnded <-chan struct{}
	if a.private != nil {
		postgresEnded = a.private.Done()
	}
	select {
	case <-ctx.Done():
		return nil
	case <-postgresEnded:
		return errors.New("the private Postgres has stopped and cannot be started again; the log above says why")
	case err := <-a.temporalFailed:
		return fmt.Errorf("the embedded Temporal has stopped: %w", err)
	case err := <-a.serveFailed:
		return fmt.Errorf("the API has stopped: %w", err)
	}
}
