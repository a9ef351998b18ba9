// Package app wires the parts into a running service.
package app

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync/atomic"

	"countersign/boundary"
	"countersign/internal/audit"
	"countersign/internal/auth"
	"countersign/internal/config"
	"countersign/internal/core"
	"countersign/internal/embedded"
	"countersign/internal/embedded/postgres"
	"countersign/internal/skills"
	"countersign/internal/store"
)

// Role is what a process does.
type Role string

// Roles.
const (
	RoleAll    Role = "all"
	RoleAPI    Role = "api"
	RoleWorker Role = "worker"
)

// Options say what to run.
type Options struct {
	Config  *config.Config
	DataDir string
	// Role is RoleAll if empty.
	Role Role
	// AdminKey, if set, is the first admin's key. Otherwise one is made and written to KeyFile.
	AdminKey      string
	StartTemporal embedded.StartTemporal
	// Log receives the service's log, with secrets masked. If nil, it is dropped.
	Log slog.Handler
}

// Data is an open data folder and database, with no service on it yet.
type Data struct {
	Dir    string
	Store  *store.Store
	Users  *auth.Service
	Skills *skills.Market
	Audit  *audit.Log
	// Postgres says where the database is, without any secret.
	Postgres string
	// AdminKeyFile is set if this start made the admin's key.
	AdminKeyFile string

	opts        Options
	log         *slog.Logger
	secrets     core.Secrets
	databaseURL string
	private     *postgres.Server
	// logSecrets follows secrets, for a log that outlives a reload.
	logSecrets atomic.Pointer[core.Secrets]
	// closers run in reverse order.
	closers []func()
}

// OpenData locks the data folder, starts or reaches Postgres, migrates it, and creates the first admin.
func OpenData(ctx context.Context, opts Options) (*Data, error) {
	data, err := lockData(opts)
	if err != nil {
		return nil, err
	}
	if err := data.connect(ctx); err != nil {
		return nil, data.abandon(err)
	}
	return data, nil
}

func lockData(opts Options) (*Data, error) {
	if err := CheckPolicy(opts.Config); err != nil {
		return nil, err
	}
	unlock, err := embedded.Lock(opts.DataDir)
	if err != nil {
		return nil, err
	}
	data := &Data{opts: opts, closers: []func(){unlock}}
	data.learnSecrets(append(opts.Config.Secrets(), opts.AdminKey))
	data.log = maskedLogger(opts.Log, func(text string) string { return data.logSecrets.Load().Mask(text) })
	if data.Dir, err = filepath.Abs(opts.DataDir); err != nil {
		return nil, data.abandon(err)
	}
	return data, nil
}

func (d *Data) connect(ctx context.Context) (err error) {
	if err := d.startPostgres(ctx); err != nil {
		return err
	}
	if d.Store, err = store.Open(ctx, d.databaseURL); err != nil {
		return err
	}
	d.onClose(d.Store.Close)
	if d.Audit, err = audit.Open(ctx, d.Store, audit.Options{Dir: d.Dir, KeyFile: d.opts.Config.Audit.KeyFile, Log: d.log}); err != nil {
		return err
	}
	d.onClose(d.Audit.Start())
	if err := d.usePolicy(ctx); err != nil {
		return err
	}
	d.Users = auth.New(d.Store, d.log)
	return d.Users.Bootstrap(ctx, d.opts.AdminKey, func(secret string) error {
		d.AdminKeyFile = KeyFile(d.opts.DataDir, auth.AdminID)
		return KeepKey(d.Dir, auth.AdminID, secret)
	})
}

// learnSecrets adds to the secrets. One that a reload has replaced may still be worth stealing.
func (d *Data) learnSecrets(more []string) {
	d.secrets = d.secrets.With(more...)
	d.logSecrets.Store(new(d.secrets))
}

func (d *Data) usePolicy(ctx context.Context) error {
	policy, err := compile(d.opts.Config, boundary.Installation{})
	if err != nil {
		return err
	}
	if err := d.Store.UsePolicy(ctx, store.Policy{Digest: policy.Digest, Text: policy.Text, Secrets: d.secrets, Subscriptions: d.opts.Config.Subscriptions()}); err != nil {
		return fmt.Errorf("record the policy: %w", err)
	}
	d.Skills = skills.NewMarket(d.Store, policy)
	return nil
}

func (d *Data) startPostgres(ctx context.Context) (err error) {
	if d.databaseURL, d.Postgres = d.opts.Config.Database.URL, "as given in [database]"; d.databaseURL != "" {
		return nil
	}
	if d.private, err = postgres.Start(ctx, PostgresDir(d.Dir), d.log); err != nil {
		return err
	}
	d.onClose(func() {
		if err := d.private.Stop(); err != nil {
			d.log.Warn("Postgres did not stop cleanly", "error", err)
		}
	})
	d.databaseURL, d.Postgres = d.private.URL(DatabaseName), "private, in "+PostgresDir(d.opts.DataDir)
	return d.private.EnsureDatabase(ctx, DatabaseName)
}

// DatabaseName is the one database of a private Postgres.
const DatabaseName = "countersign"

// PostgresDir is where a data folder keeps its private Postgres.
func PostgresDir(dataDir string) string { return filepath.Join(dataDir, "postgres") }

func (d *Data) onClose(closer func()) { d.closers = append(d.closers, closer) }

// Close stops all that was started, the latest first.
func (d *Data) Close() { d.closeDownTo(0) }

// closeDownTo stops all but the first few things that were started.
func (d *Data) closeDownTo(kept int) {
	for _, closer := range slices.Backward(d.closers[kept:]) {
		closer()
	}
	d.closers = d.closers[:kept]
}

// abandon closes what a failed start had opened, and returns its error with secrets masked.
func (d *Data) abandon(err error) error {
	d.Close()
	return maskedError{err, d.secrets.Mask(err.Error())}
}

type maskedError struct {
	cause error
	text  string
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.cause }
