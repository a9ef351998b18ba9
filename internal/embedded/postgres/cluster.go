package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// What Postgres keeps in the data folder.
const (
	homeName     = "postgres"      // holds the next two, and the socket
	dataName     = "data"          // Postgres's data directory
	passwordName = "password"      // the superuser's
	stagingName  = "postgres.init" // a home that is being made
	lockName     = "postgres.lock" // held by every process that works on either
)

// cluster is one installation's Postgres data, and the means to run a server on it.
type cluster struct {
	dir     string // the data folder
	binDir  string
	account *account
	log     *slog.Logger

	home      *os.File
	socketDir string
	password  string
}

func openCluster(ctx context.Context, dir string, log *slog.Logger) (*cluster, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	c := &cluster{dir: dir, log: log}
	major, err := dataVersion(dir)
	if err != nil {
		return nil, err
	}
	if c.account, err = accountFor(c.path(homeName)); err != nil {
		return nil, err
	}
	if c.binDir, err = find(ctx, c.account, major); err != nil {
		return nil, err
	}
	if major == noData {
		if err := c.initialise(ctx); err != nil {
			return nil, err
		}
	}
	if err := c.account.adopt(c.path(homeName)); err != nil {
		return nil, err
	}
	password, err := os.ReadFile(c.path(homeName, passwordName))
	if err != nil {
		return nil, err
	}
	c.password = string(password)
	if c.home, err = os.Open(c.path(homeName)); err != nil {
		return nil, err
	}
	c.socketDir = pathForClients(c.home)
	return c, nil
}

func (c *cluster) close() { _ = c.home.Close() }

func (c *cluster) path(names ...string) string { return filepath.Join(c.dir, filepath.Join(names...)) }

const noData = 0

// dataVersion returns the major version of Postgres that wrote the data in dir, or noData.
func dataVersion(dir string) (int, error) {
	home := filepath.Join(dir, homeName)
	if _, err := os.Lstat(home); errors.Is(err, fs.ErrNotExist) {
		return noData, nil
	}
	text, err := os.ReadFile(filepath.Join(home, dataName, "PG_VERSION"))
	if errors.Is(err, fs.ErrPermission) {
		return 0, fmt.Errorf("%w: run as the user who owns the data folder, or give all of it to this user with chown -R", err)
	}
	major, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	if major <= noData {
		return 0, errors.Join(fmt.Errorf("%s has no valid PG_VERSION and was left untouched: restore it from a backup, or move it away to start empty", home), err)
	}
	return major, nil
}
