package temporal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/blang/semver/v4"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	temporalschema "go.temporal.io/server/schema"
	versions "go.temporal.io/server/schema/postgresql/v12"
)

// schema is a Postgres schema, filled from the migrations that come with the Temporal server.
type schema struct {
	name   string
	assets string // holds the whole of the latest version, and the steps to it
	latest string
}

var (
	mainSchema       = schema{"temporal", "postgresql/v12/temporal", versions.Version}
	visibilitySchema = schema{"temporal_visibility", "postgresql/v12/visibility", versions.VisibilityVersion}
)

const noVersion = "0.0"

// The server checks this table when it starts.
const createVersionTable = `CREATE TABLE IF NOT EXISTS schema_version (
	version_partition      int NOT NULL,
	db_name                varchar(255) NOT NULL,
	creation_time          timestamp,
	curr_version           varchar(64),
	min_compatible_version varchar(64),
	PRIMARY KEY (version_partition, db_name))`

const recordVersion = `INSERT INTO schema_version VALUES (0, $1, now() AT TIME ZONE 'UTC', $2, $3)
	ON CONFLICT (version_partition, db_name) DO UPDATE SET creation_time = excluded.creation_time,
		curr_version = excluded.curr_version, min_compatible_version = excluded.min_compatible_version`

// migration is the manifest of one version.
type migration struct {
	Version       string   `json:"CurrVersion"`
	MinCompatible string   `json:"MinCompatibleVersion"`
	Files         []string `json:"SchemaUpdateCqlFiles"`
	dir           string
}

// upgrade applies each version up to target in one transaction, so that a crash leaves none half done.
func (s schema) upgrade(ctx context.Context, pool *pgxpool.Pool, target string) error {
	migrations, err := s.migrations()
	if err != nil {
		return err
	}
	return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		current, err := s.currentVersion(ctx, tx)
		if err != nil {
			return err
		}
		if compareVersions(current, target) > 0 {
			return fmt.Errorf("its version is %s, and this release knows none after %s. It was left untouched: run the newer Countersign that wrote it", current, target)
		}
		if current == noVersion && target == s.latest {
			// The steps would rewrite each table many times.
			whole := migrations[len(migrations)-1]
			whole.dir, whole.Files = s.assets, []string{"schema.sql"}
			return s.apply(ctx, tx, whole)
		}
		for _, m := range migrations {
			if compareVersions(m.Version, current) > 0 && compareVersions(m.Version, target) <= 0 {
				if err := s.apply(ctx, tx, m); err != nil {
					return fmt.Errorf("apply version %s: %w", m.Version, err)
				}
			}
		}
		return nil
	})
}

func (s schema) currentVersion(ctx context.Context, tx pgx.Tx) (version string, err error) {
	if _, err := tx.Exec(ctx, "CREATE SCHEMA IF NOT EXISTS "+s.name+";"+createVersionTable); err != nil {
		return "", err
	}
	err = tx.QueryRow(ctx, "SELECT curr_version FROM schema_version WHERE db_name = $1", s.name).Scan(&version)
	if errors.Is(err, pgx.ErrNoRows) {
		return noVersion, nil
	}
	return version, err
}

func (s schema) apply(ctx context.Context, tx pgx.Tx, m migration) error {
	for _, file := range m.Files {
		script, err := fs.ReadFile(temporalschema.Assets(), path.Join(m.dir, file))
		if err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, fitIndexCommands(string(script))); err != nil {
			return err
		}
	}
	_, err := tx.Exec(ctx, recordVersion, s.name, m.Version, m.MinCompatible)
	return err
}

// migrations lists the versions, oldest first.
func (s schema) migrations() ([]migration, error) {
	manifests, err := fs.Glob(temporalschema.Assets(), s.assets+"/versioned/*/manifest.json")
	if err != nil {
		return nil, err
	}
	migrations := make([]migration, len(manifests))
	for i, manifest := range manifests {
		text, err := fs.ReadFile(temporalschema.Assets(), manifest)
		if err != nil {
			return nil, err
		}
		migrations[i].dir = path.Dir(manifest)
		if err := json.Unmarshal(text, &migrations[i]); err != nil {
			return nil, fmt.Errorf("read %s: %w", manifest, err)
		}
	}
	slices.SortFunc(migrations, func(a, b migration) int { return compareVersions(a.Version, b.Version) })
	return migrations, nil
}

// compareVersions reads versions as the server does.
func compareVersions(a, b string) int {
	first, _ := semver.ParseTolerant(a)
	second, _ := semver.ParseTolerant(b)
	return first.Compare(second)
}
