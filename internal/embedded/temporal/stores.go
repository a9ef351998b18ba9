package temporal

import (
	"context"
	"fmt"

	"github.com/iancoleman/strcase"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/postgresql"
)

// stores are the two sets of tables that Temporal needs.
type stores struct{ main, visibility *store }

// store is a pool of connections to one schema. All of Temporal's services share it, so that their
// number of connections is small and known.
type store struct {
	schema schema
	pool   *pgxpool.Pool
}

// openStores connects to both schemas, and brings them up to date.
func openStores(ctx context.Context, database *pgxpool.Config) (*stores, error) {
	main, err := openStore(ctx, database, mainSchema, 16)
	if err != nil {
		return nil, err
	}
	visibility, err := openStore(ctx, database, visibilitySchema, 4)
	if err != nil {
		main.pool.Close()
		return nil, err
	}
	both := &stores{main: main, visibility: visibility}
	if err := dropSpareIndexes(ctx, visibility); err != nil {
		both.close()
		return nil, fmt.Errorf("prepare the schema %s: %w", visibilitySchema.name, err)
	}
	return both, nil
}

func (s *stores) close() {
	s.main.pool.Close()
	s.visibility.pool.Close()
}

func openStore(ctx context.Context, database *pgxpool.Config, schema schema, connections int32) (*store, error) {
	database = database.Copy()
	database.ConnConfig.RuntimeParams["search_path"] = schema.name
	database.MaxConns, database.MinConns, database.MinIdleConns = connections, 0, 0
	pool, err := pgxpool.NewWithConfig(ctx, database)
	if err != nil {
		return nil, err
	}
	if err := schema.upgrade(ctx, pool, schema.latest); err != nil {
		pool.Close()
		return nil, fmt.Errorf("prepare the schema %s: %w", schema.name, err)
	}
	return &store{schema: schema, pool: pool}, nil
}

func (s *store) config() *config.SQL {
	return &config.SQL{
		PluginName:   postgresql.PluginNamePGX,
		DatabaseName: s.schema.name,
		Connect: func(*config.SQL) (*sqlx.DB, error) {
			db := sqlx.NewDb(stdlib.OpenDBFromPool(s.pool), "pgx")
			db.MapperFunc(strcase.ToSnake)
			return db, nil
		},
	}
}
