// Package temporal runs the real Temporal server inside this process, on the application's Postgres.
// It takes minutes to compile, so only main imports it.
package temporal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	server "go.temporal.io/server/temporal"

	"countersign/internal/embedded"
)

// stopTimeout bounds the wait for a server whose database is gone. Nothing is lost by giving up,
// because all that it has acknowledged is in Postgres.
const stopTimeout = 5 * time.Second

var errStopped = errors.New("stopped")

// Start is an [embedded.StartTemporal]. On return, the namespace and its search attributes are usable.
func Start(ctx context.Context, options embedded.TemporalOptions) (*embedded.Temporal, error) {
	life, end := context.WithCancelCause(context.WithoutCancel(ctx))
	i := &instance{
		options: options,
		life:    life,
		end:     end,
		log:     newLogger(life, end, options.Logger),
		ready:   make(chan embedded.Temporal, 1),
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		end(i.run())
	}()
	stop := func() {
		end(errStopped)
		select {
		case <-ended:
		case <-time.After(stopTimeout):
		}
	}

	select {
	case running := <-i.ready:
		running.Stop, running.Failed = stop, failure(life)
		return &running, nil
	case <-ctx.Done():
		end(context.Cause(ctx))
	case <-life.Done():
	}
	stop()
	return nil, fmt.Errorf("start Temporal: %w", context.Cause(life))
}

// failure delivers the reason that life ends, unless it was asked to.
func failure(life context.Context) <-chan error {
	failed := make(chan error, 1)
	context.AfterFunc(life, func() {
		if cause := context.Cause(life); !errors.Is(cause, errStopped) {
			failed <- fmt.Errorf("the embedded Temporal ended: %w", cause)
		}
	})
	return failed
}

// instance is one run of the server.
type instance struct {
	options embedded.TemporalOptions
	life    context.Context
	end     context.CancelCauseFunc
	log     *logger
	ready   chan embedded.Temporal
}

// run prepares the database, and serves until life ends.
func (i *instance) run() error {
	database, err := pgxpool.ParseConfig(i.options.DatabaseURL)
	if err != nil {
		// The parser's own message quotes the URL.
		return errors.New("the database URL is not a valid Postgres connection string")
	}
	claim, err := claimDatabase(i.life, database.ConnConfig)
	if err != nil {
		return err
	}
	defer claim.hold(i.end)()

	stores, err := openStores(i.life, database)
	if err != nil {
		return err
	}
	defer stores.close()
	if err := ensureNamespace(i.life, stores, i.log, i.options.Namespace, i.options.SearchAttributes); err != nil {
		return err
	}
	return i.serve(stores)
}

func (i *instance) serve(stores *stores) error {
	serverTLS, clientTLS, err := newMutualTLS()
	if err != nil {
		return err
	}
	ports := freePorts()
	services, err := server.NewServer(
		server.ForServices(server.DefaultServices),
		server.WithConfig(staticConfig(stores, ports)),
		server.WithStaticHosts(ports.hosts()),
		server.WithDynamicConfigClient(settings()),
		server.WithTLSConfigFactory(tlsProvider(serverTLS, clientTLS)),
		server.WithLogger(i.log),
	)
	if err != nil {
		return err
	}
	if err := services.Start(); err != nil {
		return err
	}
	i.ready <- embedded.Temporal{Address: ports.frontend(), TLS: clientTLS.Clone()}
	<-i.life.Done()
	return services.Stop()
}
