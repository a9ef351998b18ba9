package postgres

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"countersign/internal/background"
)

const (
	// port only names the socket. It also tells our postmaster.pid from that of a server started by hand.
	port = "9754"

	pollInterval = 10 * time.Millisecond
	lockTimeout  = time.Minute
)

// fixedSettings go on the command line, where no file overrides them.
var fixedSettings = []string{
	"--listen_addresses=",
	"--port=" + port,
	"--unix_socket_directories=..", // the home, by a path that is always short
	"--unix_socket_permissions=0700",
	"--logging_collector=off",
	"--log_destination=stderr",
	"--log_line_prefix=",
	// A statement's errors, and the details of any message, can quote parameters and rows.
	"--log_min_messages=log",
	"--log_min_error_statement=panic",
	"--log_error_verbosity=terse",
	"--log_parameter_max_length=0",
}

// launch starts a postmaster and waits until it accepts connections.
func (c *cluster) launch(ctx context.Context) (*process, error) {
	lock, err := c.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = lock.Close() }()
	if err := c.clearLeftovers(); err != nil {
		return nil, err
	}
	args := append([]string{"-D", filepath.Join(pathForPostgres(c.home), dataName)}, fixedSettings...)
	postmaster, err := c.spawn("postgres", c.home, lock, args...)
	if err != nil {
		return nil, err
	}
	if err := c.awaitReady(ctx, postmaster); err != nil {
		_ = postmaster.stop()
		return nil, fmt.Errorf("%s: %w", c.home.Name(), err)
	}
	return postmaster, nil
}

// lock waits until no process of an earlier run is left. Each of them inherited the lock, which the
// kernel frees when the last has ended. Unlike a process id, this cannot be stale or reused.
func (c *cluster) lock(ctx context.Context) (*os.File, error) {
	file, err := os.OpenFile(c.path(lockName), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	for err == nil {
		var locked bool
		if locked, err = tryLock(file); locked {
			return file, nil
		}
		if err == nil {
			err = background.Pause(ctx, pollInterval)
		}
	}
	_ = file.Close()
	return nil, fmt.Errorf("wait for the Postgres processes that hold %s to end: %w", file.Name(), err)
}

// clearLeftovers removes the lock files of a postmaster that was killed, which Postgres would honour
// if their process id had been reused. It leaves a server started by hand for Postgres to judge.
func (c *cluster) clearLeftovers() error {
	const portLine = 3
	pidFile := c.path(homeName, dataName, "postmaster.pid")
	if text, err := os.ReadFile(pidFile); err == nil {
		if lines := strings.Split(string(text), "\n"); len(lines) > portLine && lines[portLine] != port {
			return nil
		}
	}
	return errors.Join(os.RemoveAll(pidFile), os.RemoveAll(c.path(homeName, ".s.PGSQL."+port+".lock")))
}

// awaitReady has no time limit of its own, because recovery takes as long as it takes.
func (c *cluster) awaitReady(ctx context.Context, postmaster *process) error {
	for {
		conn, err := pgconn.Connect(ctx, c.url(maintenanceDatabase))
		if err == nil {
			return conn.Close(ctx)
		}
		if !stillStarting(err) {
			// A postmaster that is giving up drops connections first, and has the better reason.
			return errors.Join(err, postmaster.stop())
		}
		select {
		case <-postmaster.exited:
			return errors.Join(errors.New("it ended before it was ready"), postmaster.failure())
		case <-time.After(pollInterval):
		}
	}
}

func stillStarting(err error) bool {
	const cannotConnectNow = "57P03"
	return errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED) || sqlState(err) == cannotConnectNow
}
