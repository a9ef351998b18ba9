package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"countersign/migrations"
)

const migrationsTable = "countersign_migrations"

// migrate returns the version of the schema that this program works with.
func migrate(ctx context.Context, config *pgx.ConnConfig) (int64, error) {
	db := stdlib.OpenDB(*config)
	defer db.Close()
	if err := db.PingContext(ctx); err != nil {
		return 0, fmt.Errorf("connect to Postgres: %w", err)
	}
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 600))
	if err != nil {
		return 0, fmt.Errorf("prepare migrations: %w", err)
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, db, migrations.Files,
		goose.WithSessionLocker(locker), goose.WithTableName(migrationsTable))
	if err != nil {
		return 0, fmt.Errorf("prepare migrations: %w", err)
	}
	// Unlike the other ways to read the version, this one takes the lock before it creates its table.
	current, err := provider.GetDBVersion(ctx)
	if err != nil {
		return 0, fmt.Errorf("read the schema's version: %w", err)
	}
	known := provider.ListSources()
	latest := known[len(known)-1].Version
	if err := tooNew(current, latest); err != nil {
		return 0, err
	}
	if _, err := provider.Up(ctx); err != nil {
		return 0, fmt.Errorf("migrate the database: %w", err)
	}
	return latest, nil
}

func tooNew(stored, known int64) error {
	if stored <= known {
		return nil
	}
	return fmt.Errorf("the database has schema %d and this program knows only %d: run a newer Countersign", stored, known)
}
