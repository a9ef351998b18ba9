package temporal

import (
	"context"
	"regexp"

	"github.com/jackc/pgx/v5"
)

// keptIndexes serve the lists that Countersign and Temporal Web ask for. Temporal makes some seventy, one for each column
// that anybody might search by, and they cost more than all else that it writes. Other searches read the table.
var keptIndexes = []string{
	"default_idx", "by_status", "by_workflow_id", "by_workflow_type", "by_parent_workflow_id",
	"by_temporal_namespace_division", "by_temporal_scheduled_by_id", "by_keyword_01", "by_keyword_02", "by_keyword_03",
}

func dropSpareIndexes(ctx context.Context, db *store) error {
	rows, _ := db.pool.Query(ctx, `SELECT name FROM pg_index, LATERAL (SELECT indexrelid::regclass::text AS name) named
		WHERE indrelid = 'executions_visibility'::regclass AND NOT indisunique AND name <> ALL ($1)`, keptIndexes)
	spare, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return err
	}
	drops := &pgx.Batch{}
	for _, name := range spare {
		drops.Queue("DROP INDEX " + name)
	}
	return db.pool.SendBatch(ctx, drops).Close()
}

var indexCommand = regexp.MustCompile(`(CREATE|DROP) INDEX( CONCURRENTLY)?( IF EXISTS)?`)

// fitIndexCommands lets a migration drop an index that is gone already, and run in a transaction. No server is running
// that would need an index to be built concurrently.
func fitIndexCommands(script string) string {
	return indexCommand.ReplaceAllStringFunc(script, func(command string) string {
		if command[0] == 'D' {
			return "DROP INDEX IF EXISTS"
		}
		return "CREATE INDEX"
	})
}
