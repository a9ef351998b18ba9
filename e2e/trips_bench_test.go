package e2e

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/url"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"countersign/internal/client"
	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/rig"
)

// tripCounter stands before Postgres, and counts its replies to Countersign's own connections and to Temporal's.
type tripCounter struct{ own, temporal atomic.Int64 }

func (c *tripCounter) before(b *testing.B, db rig.Database) rig.Database {
	address, err := url.Parse(db.URL)
	require.NoError(b, err)
	query, front := address.Query(), b.TempDir()
	socket := ".s.PGSQL." + query.Get("port")
	listener, err := net.Listen("unix", filepath.Join(front, socket))
	require.NoError(b, err)
	b.Cleanup(func() { _ = listener.Close() })
	postgres := filepath.Join(query.Get("host"), socket)
	go func() {
		for service, err := listener.Accept(); err == nil; service, err = listener.Accept() {
			go c.relay(service, postgres)
		}
	}()
	query.Set("host", front)
	address.RawQuery = query.Encode()
	return rig.Database{URL: address.String()}
}

func (c *tripCounter) relay(service net.Conn, socket string) {
	defer service.Close()
	postgres, err := net.Dial("unix", socket)
	if err != nil {
		return
	}
	asked, trips := bufio.NewReader(service), &c.own
	_, _ = asked.Peek(1)
	if startup, _ := asked.Peek(asked.Buffered()); bytes.Contains(startup, []byte("search_path\x00temporal")) {
		trips = &c.temporal
	}
	go func() {
		defer postgres.Close()
		_, _ = io.Copy(postgres, asked)
	}()
	replies := pgproto3.NewFrontend(io.TeeReader(postgres, service), io.Discard)
	for reply, err := replies.Receive(); err == nil; reply, err = replies.Receive() {
		if _, ready := reply.(*pgproto3.ReadyForQuery); ready {
			trips.Add(1)
		}
	}
}

// BenchmarkRoundTrips counts what a plan of three dependent calls costs, background work included.
func BenchmarkRoundTrips(b *testing.B) {
	const runs = 500
	var trips tripCounter
	db := rig.NewDatabase(b)
	_, alice, _ := figureService(b, trips.before(b, db).Table())
	job := tasks.Submission{Confirmed: true, Plan: rig.Plan(runSteps(1, "")[0],
		`{"id": "balance", "tool": "ledger.get_balance", "args": {"account": "A-{{ steps.due.invoices[0].id }}"}}`,
		`{"id": "post", "tool": "ledger.post_entry", "args": {"amount": "{{ steps.balance.balance }}"}}`)}
	var last [runs]core.Task
	load := func() {
		var clients errgroup.Group
		clients.SetLimit(32)
		for i := range last {
			clients.Go(func() (err error) {
				last[i], err = client.Post[core.Task](b.Context(), alice.Client(), "/api/tasks?wait=1m", job)
				return err
			})
		}
		require.NoError(b, clients.Wait())
		time.Sleep(6 * time.Second) // Temporal's timers for the workflow tasks come due.
	}
	load() // Each connection prepares its statements.
	trips.own.Store(0)
	trips.temporal.Store(0)
	load()
	b.ReportMetric(float64(trips.own.Load())/runs, "own-trips")
	b.ReportMetric(float64(trips.temporal.Load())/runs, "temporal-trips")
	for _, task := range last {
		require.Equal(b, core.StatusSucceeded, task.Status)
	}
	b.ReportMetric(float64(len(db.History(b, last[0]).Events)), "events")
}
