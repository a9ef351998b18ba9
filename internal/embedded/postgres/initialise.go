package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"countersign/internal/disk"
)

// tuning goes into a new postgresql.conf, where an operator may change it.
const tuning = `
# Countersign's defaults
fsync = on
synchronous_commit = on
max_connections = 200
shared_buffers = 64MB
max_wal_size = 256MB               # bounds the time that recovery takes
min_wal_size = 32MB
dynamic_shared_memory_type = mmap  # /dev/shm is small in containers, and may be emptied at logout
jit = off
`

// initialise makes a new home aside and then renames it, so that a home is either whole or absent.
func (c *cluster) initialise(ctx context.Context) error {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	lock, err := c.lock(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()

	staging := c.path(stagingName)
	if err := os.RemoveAll(staging); err != nil {
		return err
	}
	if err := os.Mkdir(staging, 0o700); err != nil {
		return err
	}
	if err := appendDurably(filepath.Join(staging, passwordName), rand.Text()); err != nil {
		return err
	}
	if err := c.account.adopt(staging); err != nil {
		return err
	}
	if err := c.initdb(ctx, staging, lock); err != nil {
		return err
	}
	if err := appendDurably(filepath.Join(staging, dataName, "postgresql.conf"), tuning); err != nil {
		return err
	}
	if err := disk.SyncDir(staging); err != nil {
		return err
	}
	if err := os.Rename(staging, c.path(homeName)); err != nil {
		return err
	}
	return disk.SyncDir(c.dir)
}

func (c *cluster) initdb(ctx context.Context, staging string, lock *os.File) error {
	home, err := os.Open(staging)
	if err != nil {
		return err
	}
	defer func() { _ = home.Close() }()
	// Sorting by bytes keeps indexes valid when the system's locales are upgraded.
	initdb, err := c.spawn("initdb", home, lock,
		"--pgdata", filepath.Join(pathForPostgres(home), dataName),
		"--pwfile", filepath.Join(pathForPostgres(home), passwordName),
		"--username", superuser, "--auth-local=scram-sha-256", "--auth-host=reject",
		"--encoding=UTF8", "--locale=C", "--lc-ctype="+unicodeLocale, "--data-checksums")
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		_ = initdb.stop()
		return context.Cause(ctx)
	case <-initdb.exited:
	}
	if err := initdb.failure(); err != nil {
		return fmt.Errorf("create %s: %w", c.path(homeName), err)
	}
	return nil
}

func appendDurably(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Sync(), file.Close())
}
