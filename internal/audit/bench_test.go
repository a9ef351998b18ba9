package audit

import (
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/store"
)

// sampleAct is the ith event of a busy installation: tasks of 20 events, three events a call.
// Alice and Bob each have half, and never the same tool or namespace, which is the worst case for a search.
func sampleAct(i int) store.Act {
	task, side := i/20, i/20%2
	act := store.Act{
		Actor: []string{"alice", "bob"}[side], Tool: []string{"ledger.pay_invoice", "bank.transfer"}[side],
		Namespace: core.Namespace(fmt.Sprintf("org/%c/dept/%d", 'a'+side, task%50)),
		TaskID:    fmt.Sprintf("0194f1c2-0000-7000-8000-%012d", task), Action: []string{"call.judged", "call.claimed", "call.answered"}[i%3],
		Detail: store.Detail{"call": fmt.Sprintf("0194f1c2-0000-7000-8000-%012d.%d", task, i%20), "digest": core.Digest(fmt.Sprint(i)), "attempt": 1},
	}
	if i%3 == 0 {
		act.Detail["args"] = store.Detail{"invoice": fmt.Sprint("INV-", i), "amount": json.Number(fmt.Sprint(i%5000, ".10")), "currency": []string{"EUR", "USD"}[side]}
	}
	if i == 5 {
		act.Actor = "rare"
	}
	return act
}

// watchMemory reports the most that the Go runtime holds from the system until the benchmark ends.
func watchMemory(b *testing.B) (report func()) {
	debug.FreeOSMemory()
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	var peak uint64
	var watcher sync.WaitGroup
	done := make(chan struct{})
	watcher.Go(func() {
		for {
			metrics.Read(samples)
			peak = max(peak, samples[0].Value.Uint64()-samples[1].Value.Uint64())
			select {
			case <-done:
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	})
	return func() {
		close(done)
		watcher.Wait()
		b.ReportMetric(float64(peak)/1e6, "peak-MB")
	}
}

func BenchmarkMillionEvents(b *testing.B) {
	const events = 1_000_000
	p := newProcess(b)
	p.batch = 100
	var third, half string
	for first := 0; first < events; first += 100 {
		acts := make([]store.Act, 100)
		for i := range acts {
			acts[i] = sampleAct(first + i)
		}
		require.NoError(b, p.write(acts...))
		if now := time.Now().Format(time.RFC3339Nano); first < events/3 {
			third = now
		} else if first < events/2 {
			half = now
		}
	}
	p.seal()
	runtime.GC()

	b.Run("verify", func(b *testing.B) {
		defer watchMemory(b)()
		for b.Loop() {
			require.EqualValues(b, events+1, p.requireSound().Events)
		}
	})

	// Each choice is absent, common, common but at odds with the others, or rare.
	queries := []Query{{}}
	vary := func(set func(*Query, string), choices ...string) {
		for _, query := range queries {
			for _, choice := range choices {
				set(&query, choice)
				queries = append(queries, query)
			}
		}
	}
	vary(func(q *Query, v string) { q.Actor = v }, "alice", "bob", "rare")
	vary(func(q *Query, v string) { q.Tool = v }, "ledger.pay_invoice")
	vary(func(q *Query, v string) { q.Action = v }, "call.judged", "call.claimed")
	vary(func(q *Query, v string) { q.Value = v }, "EUR", "3.1", "INV-3")
	vary(func(q *Query, v string) { q.TaskID = v }, sampleAct(0).TaskID)
	vary(func(q *Query, v string) { q.Since = v }, third)
	vary(func(q *Query, v string) { q.Until = v }, half)
	callers := []core.Principal{admin, person("eve", core.RoleAuditor, "org/b"), person("fay", core.RoleAuditor, "org/a/dept/0", "org/a/dept/2", "org/c")}

	b.Run("search", func(b *testing.B) {
		var slowest, total time.Duration
		var pages, found int
		for b.Loop() {
			for _, query := range queries {
				for _, caller := range callers {
					began := time.Now()
					page, err := p.Search(b.Context(), caller, query, store.Paging{Limit: 100})
					took := time.Since(began)
					require.NoError(b, err)
					slowest, total, pages, found = max(slowest, took), total+took, pages+1, found+len(page.Items)
				}
			}
		}
		require.Positive(b, found)
		b.ReportMetric(float64(len(queries)*len(callers)), "searches")
		b.ReportMetric(total.Seconds()*1000/float64(pages), "mean-ms")
		b.ReportMetric(slowest.Seconds()*1000, "slowest-ms")
	})
}

func BenchmarkEvidenceOf100000Calls(b *testing.B) {
	p := newProcess(b).addPeople()
	task := p.pay("Acme", 100_000)
	p.seal()
	var bundle io.ReadCloser
	b.Run("export", func(b *testing.B) {
		defer watchMemory(b)()
		for b.Loop() {
			if bundle != nil {
				require.NoError(b, bundle.Close())
			}
			var err error
			bundle, err = p.Evidence(b.Context(), bob, task)
			require.NoError(b, err)
		}
	})
	defer bundle.Close()
	b.Run("check", func(b *testing.B) {
		defer watchMemory(b)()
		for b.Loop() {
			_, err := bundle.(io.Seeker).Seek(0, io.SeekStart)
			require.NoError(b, err)
			report, err := CheckEvidence(bundle, "")
			require.NoError(b, err)
			require.True(b, report.OK)
			require.Equal(b, 100_000, report.Counts["calls"])
		}
	})
}

// BenchmarkWrite is a transaction of nothing but two events, as when a call is answered and the next is claimed.
func BenchmarkWrite(b *testing.B) {
	p := newProcess(b)
	for b.Loop() {
		require.NoError(b, p.write(sampleAct(1), sampleAct(2)))
	}
}
