package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"countersign/internal/client"
	"countersign/internal/core"
	"countersign/internal/embedded/postgres"
	"countersign/internal/tasks"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/rig"
)

// clusterPostgres can be stopped, and started again at the same address.
type clusterPostgres struct {
	rig.Database
	dir    string
	server *postgres.Server
}

func (p *clusterPostgres) start(b *testing.B) {
	var err error
	p.server, err = postgres.Start(b.Context(), p.dir, slog.New(slog.DiscardHandler))
	require.NoError(b, err)
	address, err := url.Parse(p.server.URL("postgres"))
	require.NoError(b, err)
	query, socket := address.Query(), filepath.Join(p.dir, "s")
	require.NoError(b, os.RemoveAll(socket))
	require.NoError(b, os.Symlink(query.Get("host"), socket))
	query.Set("host", socket)
	address.RawQuery = query.Encode()
	p.URL = address.String()
}

// BenchmarkCluster reports the worst of its rounds, on two API processes and two workers.
func BenchmarkCluster(b *testing.B) {
	database := &clusterPostgres{dir: b.TempDir()}
	database.start(b)
	b.Cleanup(func() { require.NoError(b, database.server.Stop()) })
	outside, shared := rig.Outside(b, database.Database, rig.NewTemporal(b)), rig.New(b)
	resetLedger(shared)
	// The first call for each item is never answered, and the second is.
	var seen sync.Map
	var held, taken atomic.Int64
	shared.Ledger.Add("get_item", mcptest.Read, func(ctx context.Context, args json.RawMessage) (any, error) {
		if _, again := seen.LoadOrStore(string(args), true); !again {
			held.Add(1)
			return mcptest.Hangs(ctx, args)
		}
		taken.Add(1)
		return "ok", nil
	})
	config := shared.Config(rig.Source("slow", shared.Ledger, rig.Finance, "finance", `timeout = "10m"`) + outside)
	c := &cluster{east: shared.Peer("api", config), west: shared.Peer("api", config), one: shared.Peer("worker", config), two: shared.Peer("worker", config)}
	rig.LaunchAll(b, c.all()...)
	alice, _ := c.east.Pair(b)
	rig.Until(b, "the tools", func() bool { return len(rig.List[any](alice, "/api/tools")) >= 2*5 })

	b.Run("takeover", func(b *testing.B) {
		const inFlight = 20
		var worst time.Duration
		for b.Loop() {
			c.two.Stop()
			held.Store(0)
			taken.Store(0)
			for range inFlight {
				alice.Start(tasks.Submission{Plan: rig.Plan(fmt.Sprintf(`{"id": "get", "tool": "slow.get_item", "args": {"id": %q}}`, core.NewID()))})
			}
			rig.Until(b, "the first worker's calls", func() bool { return held.Load() == inFlight })
			rig.LaunchAll(b, c.two)
			require.Zero(b, taken.Load(), "the machine is too busy: work moved while its worker lived")
			killed := time.Now()
			c.one.Kill()
			rig.Until(b, "the second worker's calls", func() bool { return taken.Load() >= inFlight })
			worst = max(worst, time.Since(killed))
			rig.LaunchAll(b, c.one)
		}
		b.ReportMetric(worst.Seconds(), "s-to-take-over")
	})

	b.Run("outage", func(b *testing.B) {
		const clients, window, outage, patience = 8, 3 * time.Second, 10 * time.Second, 30 * time.Second
		finished := clusterLoad(b, clients, alice.Client(), alice.At(c.west).Client())
		rate := func(from time.Time, over time.Duration) float64 {
			time.Sleep(time.Until(from.Add(over)))
			return float64(finished(from, from.Add(over))) / over.Seconds()
		}
		var worst time.Duration
		var full float64
		for b.Loop() {
			full = rate(time.Now().Add(window), 3*window)
			require.NoError(b, database.server.Stop())
			time.Sleep(outage)
			database.start(b)
			back, after := time.Now(), time.Duration(0)
			for after < patience && rate(back.Add(after), window) < 0.9*full {
				after += 250 * time.Millisecond
			}
			var bySecond []int
			for at := back; time.Since(at) >= time.Second; at = at.Add(time.Second) {
				bySecond = append(bySecond, finished(at, at.Add(time.Second)))
			}
			b.Logf("%.1f tasks/s before; in each second after: %v", full, bySecond)
			require.Less(b, after, patience, "the rate did not return, or other work has taken the machine")
			worst = max(worst, after)
		}
		b.ReportMetric(worst.Seconds(), "s-to-full-rate")
		b.ReportMetric(full, "tasks/s")
	})
}

// clusterLoad has each client run one task after another. It returns a count of those that succeeded between two times.
func clusterLoad(b *testing.B, clients int, apis ...client.Client) func(from, to time.Time) int {
	var mu sync.Mutex
	var ends []time.Time
	var load sync.WaitGroup
	b.Cleanup(load.Wait)
	for i := range clients {
		load.Go(func() {
			for b.Context().Err() == nil {
				task, _ := client.Post[core.Task](b.Context(), apis[i%len(apis)], "/api/tasks?wait=90s", tasks.Submission{Plan: rig.Plan(balanceStep, postStep), Confirmed: true})
				if task.Status != core.StatusSucceeded {
					time.Sleep(250 * time.Millisecond)
					continue
				}
				mu.Lock()
				ends = append(ends, time.Now())
				mu.Unlock()
			}
		})
	}
	return func(from, to time.Time) (n int) {
		mu.Lock()
		defer mu.Unlock()
		for _, end := range ends {
			if end.After(from) && end.Before(to) {
				n++
			}
		}
		return n
	}
}
