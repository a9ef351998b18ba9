package temporal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"countersign/internal/background"
)

const (
	claimKey      = 0x63735f746d70726c // "cs_tmprl"
	checkInterval = time.Second
	checkTimeout  = 10 * time.Second
)

var errClaimed = errors.New("another Countersign is running its embedded Temporal on this database: " +
	"stop that one, or set [temporal] address in both so that they share a Temporal cluster")

// claim is an advisory lock that keeps a second server off the database. Two would take the history
// shards from each other without end.
type claim struct {
	database *pgx.ConnConfig
	conn     *pgx.Conn
}

func claimDatabase(ctx context.Context, database *pgx.ConnConfig) (*claim, error) {
	c := &claim{database: database.Copy()}
	c.database.RuntimeParams["application_name"] = "countersign temporal " + rand.Text()
	return c, c.take(ctx)
}

// takeClaim waits a moment for the session of a killed owner to end. Its keep-alives free the lock
// when this machine vanishes, and it ends any session of our own that a network fault left behind.
var takeClaim = fmt.Sprintf(`
	SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3; SET tcp_user_timeout = '11s';
	SET lock_timeout = '2s';
	SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid();
	SELECT pg_advisory_lock(%d)`, int64(claimKey))

func (c *claim) take(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, c.database)
	if err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, takeClaim); err != nil {
		_ = conn.Close(ctx)
		const lockNotAvailable = "55P03"
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == lockNotAvailable {
			return errClaimed
		}
		return err
	}
	c.conn = conn
	return nil
}

// hold takes the lock again whenever its connection is lost, and calls lost if another process was quicker.
func (c *claim) hold(lost func(error)) (release func()) {
	return background.Start(func(ctx context.Context) {
		defer func() { _ = c.conn.Close(ctx) }()
		for background.Pause(ctx, checkInterval) == nil {
			if !c.connected(ctx) && errors.Is(c.take(ctx), errClaimed) {
				lost(errClaimed)
				return
			}
		}
	})
}

func (c *claim) connected(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	return c.conn.Ping(ctx) == nil
}
