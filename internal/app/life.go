package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"go.temporal.io/sdk/client"

	"countersign/internal/core"
)

// finishTimeout is how long the requests in hand have to end, once the service is stopping.
const finishTimeout = 5 * time.Second

func (a *App) openAPI(listener net.Listener) error {
	server := &http.Server{
		Handler: a, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(a.log.Handler(), slog.LevelWarn),
	}
	go func() { a.fail(fmt.Errorf("the API has stopped: %w", server.Serve(listener))) }()
	withdraw, err := a.publishURL()
	a.stopServing = func() {
		withdraw()
		finishing, cancel := context.WithTimeout(context.Background(), finishTimeout)
		defer cancel()
		if server.Shutdown(finishing) != nil {
			server.Close()
		}
	}
	return err
}

// fail has Wait return why the service cannot go on.
func (a *App) fail(cause error) {
	select {
	case a.failed <- cause:
	default:
	}
}

// Close stops taking requests, lets claimed calls end, and then stops the rest.
func (a *App) Close() {
	a.endLife()
	a.stopServing()
	// A reload that is under way ends first, and any later one sees that life has.
	a.reloading.Lock()
	a.stopServing = func() {}
	a.reloading.Unlock()
	a.Data.Close()
}

func (a *App) ready(ctx context.Context) error {
	if a.stalled.Load() {
		return core.Unavailable("a reload cannot finish; the service's log says why")
	}
	return a.storesAnswer(ctx)
}

func (a *App) storesAnswer(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if a.Store.Ping(ctx) != nil {
		return core.Unavailable("Postgres does not answer")
	}
	if _, err := a.temporal.CheckHealth(ctx, &client.CheckHealthRequest{}); err != nil {
		return core.Unavailable("Temporal does not answer")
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
	case err := <-a.failed:
		return err
	}
}
