package store

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

// A process that freezes or is cut off inside a transaction would keep its locks, and with them
// hold up a task, the sealer and the kill switch. So Postgres ends a transaction that falls silent.
const (
	giveUpIfSilent = `SET idle_in_transaction_session_timeout = '6s'`
	silentTooLong  = "25P03"
	pulseInterval  = time.Second
)

// A pulse tells Postgres that a transaction's process is alive, and merely has much to work out.
// Whoever uses the connection holds its lock.
type pulse struct {
	sync.Mutex
	timer   *time.Timer
	stopped bool
}

func (p *pulse) start(ctx context.Context, conn *pgxpool.Conn) {
	p.Lock()
	defer p.Unlock()
	p.timer = time.AfterFunc(pulseInterval, func() {
		p.Lock()
		defer p.Unlock()
		// If the ping fails, so will the transaction's next statement.
		if !p.stopped && conn.Ping(ctx) == nil {
			p.timer.Reset(pulseInterval)
		}
	})
}

func (p *pulse) stop() {
	p.Lock()
	defer p.Unlock()
	p.stopped = true
	p.timer.Stop()
}
