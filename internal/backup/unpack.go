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

	"countersign/internal/app"
	"countersign/internal/audit"
	"countersign/internal/core"
	"countersign/internal/disk"
	"countersign/internal/embedded/postgres"
)

// maxSmallFile bounds each part of a backup but the database.
const maxSmallFile = 1 << 20

// Unpack lays a backup out in a new folder exactly as it was made. That is safe to serve only if
// the original has done nothing since; Restore is for every other case.
func Unpack(ctx context.Context, path, dir string) (Manifest, error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return Manifest{}, core.Errorf(core.CodeInvalid, "%s cannot be read as a backup: %v", path, err)
	}
	defer archive.Close()
	manifest, err := inspect(&archive.Reader)
	if err != nil {
		return manifest, core.Errorf(core.CodeInvalid, "%s is not a whole backup: %v", path, err)
	} else if manifest.Format != format {
		return manifest, core.Errorf(core.CodeInvalid, "%s has format %d and this program knows only %d: run a newer Countersign", path, manifest.Format, format)
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return manifest, err
	}
	for _, pattern := range []string{audit.KeyFileName, audit.HeadFileName, userKeys} {
		names, _ := fs.Glob(archive, pattern)
		for _, name := range names {
			err := disk.WriteWhole(filepath.Join(dir, name), func(file io.Writer) error { return copyEntry(file, archive, name) })
			if err != nil {
				return manifest, err
			}
		}
	}
	return manifest, load(ctx, archive, app.PostgresDir(dir))
}

// inspect reads every part to its end, where its checksum is checked.
func inspect(archive *zip.Reader) (manifest Manifest, err error) {
	for _, entry := range archive.File {
		if entry.Name != dumpName && entry.UncompressedSize64 > maxSmallFile {
			return manifest, fmt.Errorf("%.80q is too large to be part of one", entry.Name)
		}
	}
	text, err := fs.ReadFile(archive, manifestName)
	if err == nil {
		err = json.Unmarshal(text, &manifest)
	}
	if err != nil || manifest.Format != format {
		return manifest, err
	}
	return manifest, errors.Join(copyEntry(io.Discard, archive, dumpName), copyEntry(io.Discard, archive, audit.KeyFileName))
}

func copyEntry(to io.Writer, archive fs.FS, name string) error {
	entry, err := archive.Open(name)
	if err != nil {
		return err
	}
	defer entry.Close()
	if _, err := io.Copy(to, entry); err != nil {
		return fmt.Errorf("copy %s: %w", name, err)
	}
	return nil
}

func load(ctx context.Context, archive fs.FS, dir string) (err error) {
	server, err := postgres.Start(ctx, dir, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	if err := server.EnsureDatabase(ctx, app.DatabaseName); err != nil {
		return err
	}
	dump, err := archive.Open(dumpName)
	if err != nil {
		return err
	}
	defer dump.Close()
	return postgres.Load(ctx, dir, app.DatabaseName, dump)
}
