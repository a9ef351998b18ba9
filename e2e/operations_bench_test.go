package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"countersign/internal/client"
	"countersign/internal/core"
	"countersign/internal/testkit/rig"
)

// BenchmarkOverload has more and more clients each send, at the same moment, a task with 8 MiB of params.
func BenchmarkOverload(b *testing.B) {
	body := []byte(fmt.Sprintf(`{"plan": %s, "params": {"padding": %q}}`, rig.Plan(balanceStep), strings.Repeat("x", 8<<20)))
	s, alice, _ := figureService(b, "")
	for _, clients := range []int{16, 512} {
		b.Run(fmt.Sprint(clients, "-clients"), func(b *testing.B) {
			var accepted atomic.Int64
			var flood sync.WaitGroup
			for range clients {
				flood.Go(func() {
					if _, err := client.Call[core.Task](b.Context(), alice.Client(), http.MethodPost, "/api/tasks?wait=90s", body); err == nil {
						accepted.Add(1)
					}
				})
			}
			flood.Wait()
			b.ReportMetric(float64(accepted.Load()), "accepted")
			b.ReportMetric(figureMegabytes(b, s, "VmHWM"), "MB-peak")
		})
	}
}
