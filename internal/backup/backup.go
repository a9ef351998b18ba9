// Package backup copies a data folder, with its private Postgres, into one file and back.
package backup

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"countersign/internal/app"
	"countersign/internal/audit"
	"countersign/internal/core"
	"countersign/internal/disk"
	"countersign/internal/embedded"
	"countersign/internal/embedded/postgres"
)

// A backup is a ZIP file with these two, the audit key and head, and the users' key files.
const (
	manifestName = "backup.json"
	dumpName     = "database.dump"
	userKeys     = "*.key"
)

const format = 1

// Manifest describes a backup.
type Manifest struct {
	Format int `json:"format"`
	// MadeAt is just before the database's snapshot.
	MadeAt time.Time `json:"made_at"`
}

// Write backs up a data folder to a new file, whether or not its service is running.
func Write(ctx context.Context, opts app.Options, path string) (Manifest, error) {
	manifest := Manifest{Format: format, MadeAt: time.Now().UTC().Truncate(time.Second)}
	if opts.Config.Database.URL != "" {
		return manifest, core.Errorf(core.CodeInvalid, "the data is in the Postgres of [database]: back that up with its own tools, and the audit key apart from it")
	}
	if _, err := os.Lstat(path); err == nil {
		return manifest, core.Errorf(core.CodeInvalid, "%s exists, and a backup replaces nothing", path)
	}
	if err := holdsData(opts.DataDir); err != nil {
		return manifest, err
	}
	stop, err := ensureRunning(ctx, opts.DataDir)
	if err != nil {
		return manifest, err
	}
	defer stop()
	return manifest, disk.WriteWhole(path, func(file io.Writer) error { return pack(ctx, opts, manifest, zip.NewWriter(file)) })
}

func holdsData(dataDir string) error {
	found, err := postgres.Exists(app.PostgresDir(dataDir))
	if err == nil && !found {
		return core.Errorf(core.CodeInvalid, "%s holds no data; name the data folder with --data", dataDir)
	}
	return err
}

// ensureRunning starts Postgres unless a service has. It migrates nothing, so it suits the moment before an upgrade.
func ensureRunning(ctx context.Context, dataDir string) (stop func(), err error) {
	unlock, err := embedded.Lock(dataDir)
	if errors.Is(err, embedded.ErrInUse) {
		return func() {}, nil
	} else if err != nil {
		return nil, err
	}
	server, err := postgres.Start(ctx, app.PostgresDir(dataDir), slog.New(slog.DiscardHandler))
	if err != nil {
		unlock()
		return nil, err
	}
	return func() {
		_ = server.Stop() // The next start recovers from any way of stopping.
		unlock()
	}, nil
}

// pack copies the head before the database, which must hold that seal, and the keys after it, as they must cover every seal.
func pack(ctx context.Context, opts app.Options, manifest Manifest, archive *zip.Writer) error {
	create := func(name string) (io.Writer, error) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: manifest.MadeAt}
		header.SetMode(0o600)
		return archive.CreateHeader(header)
	}
	add := func(name, path string) error {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		entry, err := create(name)
		if err == nil {
			_, err = entry.Write(data)
		}
		return err
	}
	entry, err := create(manifestName)
	if err == nil {
		err = json.NewEncoder(entry).Encode(manifest)
	}
	if err != nil {
		return err
	}
	if err := add(audit.HeadFileName, filepath.Join(opts.DataDir, audit.HeadFileName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if entry, err = create(dumpName); err != nil {
		return err
	}
	if err := postgres.Dump(ctx, app.PostgresDir(opts.DataDir), app.DatabaseName, entry); err != nil {
		return err
	}
	auditKey := audit.KeyPath(opts.DataDir, opts.Config.Audit.KeyFile)
	if err := add(audit.KeyFileName, auditKey); err != nil {
		return fmt.Errorf("read the audit key; if it is not in the data folder, give the service's --config: %w", err)
	}
	keys, _ := fs.Glob(os.DirFS(opts.DataDir), userKeys)
	for _, name := range keys {
		if err := add(name, filepath.Join(opts.DataDir, name)); err != nil {
			return err
		}
	}
	return archive.Close()
}
