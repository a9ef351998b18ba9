// Package postgres runs a private Postgres from the binaries installed on this machine.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"countersign/internal/background"
)

const (
	superuser           = "countersign"
	maintenanceDatabase = "postgres"

	restartAttempts   = 5
	firstRestartPause = 100 * time.Millisecond
)

// Server is a running Postgres that only this installation can reach. It is restarted if it dies,
// and it ends with this process.
type Server struct {
	cluster *cluster
	stop    context.CancelFunc
	done    chan struct{}
	err     error // why it ended; set before done is closed
}

// Start runs Postgres on the data in dir/postgres, which it creates if this is the first start.
// The context bounds only the start.
func Start(ctx context.Context, dir string, log *slog.Logger) (*Server, error) {
	cluster, err := openCluster(ctx, dir, log)
	if err != nil {
		return nil, fmt.Errorf("start Postgres: %w", err)
	}
	postmaster, err := cluster.launch(ctx)
	if err != nil {
		cluster.close()
		return nil, fmt.Errorf("start Postgres: %w", err)
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	server := &Server{cluster: cluster, stop: stop, done: make(chan struct{})}
	go func() {
		server.err = cluster.supervise(life, postmaster)
		cluster.close()
		close(server.done)
	}()
	return server, nil
}

// URL is the connection string of a database. It holds a password, and is valid until Stop,
// in this process and in others of the same user.
func (s *Server) URL(database string) string { return s.cluster.url(database) }

// EnsureDatabase creates a database unless it exists.
func (s *Server) EnsureDatabase(ctx context.Context, name string) error {
	conn, err := pgx.Connect(ctx, s.URL(maintenanceDatabase))
	if err != nil {
		return fmt.Errorf("create database %q: %w", name, err)
	}
	defer func() { _ = conn.Close(ctx) }()
	_, err = conn.Exec(ctx, "CREATE DATABASE "+pgx.Identifier{name}.Sanitize())
	const duplicateDatabase, lostRace = "42P04", "23505"
	if state := sqlState(err); err != nil && state != duplicateDatabase && state != lostRace {
		return fmt.Errorf("create database %q: %w", name, err)
	}
	return nil
}

// Stop shuts Postgres down and waits for it. If it had already ended for good, Stop says why.
func (s *Server) Stop() error {
	s.stop()
	<-s.done
	return s.err
}

// Done is closed when Postgres has ended for good: it was stopped, or it died and would not restart.
func (s *Server) Done() <-chan struct{} { return s.done }

// supervise keeps Postgres running until life ends.
func (c *cluster) supervise(life context.Context, postmaster *process) error {
	for {
		select {
		case <-life.Done():
			return postmaster.stop()
		case <-postmaster.exited:
		}
		c.log.Warn("Postgres ended unexpectedly; restarting it", "reason", postmaster.failure())
		var err error
		if postmaster, err = c.relaunch(life); err != nil {
			if life.Err() != nil {
				return nil //nolint:nilerr // It was asked to stop.
			}
			return fmt.Errorf("restart Postgres: %w", err)
		}
	}
}

func (c *cluster) relaunch(ctx context.Context) (postmaster *process, err error) {
	for attempt := range restartAttempts {
		if err = background.Pause(ctx, firstRestartPause<<attempt); err != nil {
			break
		}
		if postmaster, err = c.launch(ctx); err == nil {
			break
		}
	}
	return postmaster, err
}

func (c *cluster) url(database string) string {
	// The rest are set so that PG* variables meant for another server do not apply.
	query := url.Values{"host": {c.socketDir}, "port": {port}, "sslmode": {"disable"}, "target_session_attrs": {"any"}}
	address := url.URL{Scheme: "postgres", User: url.UserPassword(superuser, c.password), Path: "/" + database, RawQuery: query.Encode()}
	return address.String()
}

func sqlState(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}
