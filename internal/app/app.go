package app

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"go.temporal.io/sdk/client"

	"countersign/api"
	"countersign/internal/core"
	"countersign/internal/learning"
	"countersign/internal/memory"
	"countersign/internal/sources"
)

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
