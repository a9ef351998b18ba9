package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/rig"
)

func doorsBench(b *testing.B) (*rig.Service, rig.Person) {
	s := rig.New(b)
	s.Ledger.Add("post_entry", mcptest.Write, nil)
	return s, s.Serve("").User(b, "alice", rig.Finance, "finance")
}

// BenchmarkFirstToken times the first token of a streamed reply in a growing conversation, less
// the same asked of the model directly. The model holds back the rest until that token has been read.
func BenchmarkFirstToken(b *testing.B) {
	s, alice := doorsBench(b)
	const body = `{"model": "rig", "stream": true, "messages": [{"role": "user", "content": "Go on"}]}`
	firstToken := func(url string) time.Duration {
		turn, gate := modeltest.Hold(modeltest.Say("aaabbbccc"))
		s.Model.Script("Go on", turn)
		request, err := http.NewRequestWithContext(b.Context(), http.MethodPost, url+"/chat/completions", strings.NewReader(body))
		require.NoError(b, err)
		request.Header = http.Header{"Authorization": {"Bearer " + alice.Key}, "X-Conversation-Id": {"bench"}}
		began := time.Now()
		response, err := http.DefaultClient.Do(request)
		require.NoError(b, err)
		defer response.Body.Close()
		stream := bufio.NewReader(response.Body)
		doorsReadUntil(b, stream, `"content":"aaa"`)
		took := time.Since(began)
		gate.Release()
		doorsReadUntil(b, stream, "[DONE]")
		return took
	}
	var added []time.Duration
	for b.Loop() {
		added = append(added, firstToken(s.URL()+"/v1")-firstToken(s.Model.URL))
	}
	slices.Sort(added)
	b.ReportMetric(added[len(added)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(added[len(added)*95/100].Seconds()*1000, "p95-ms")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkOpenStreams holds 1,000 event streams open on 100 waiting tasks, and reports the most
// that the service's resident memory grew. Then it ends the tasks, and each stream must hear of it.
func BenchmarkOpenStreams(b *testing.B) {
	const streams, watched, held = 1000, 100, 20 * time.Second
	s, alice := doorsBench(b)
	resident := func() float64 {
		printed, err := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(s.PID())).Output()
		require.NoError(b, err)
		kilobytes, err := strconv.ParseFloat(strings.TrimSpace(string(printed)), 64)
		require.NoError(b, err)
		return kilobytes * 1024 / 1e6
	}
	grown := 0.0
	for b.Loop() {
		var waiting []core.Task
		for range watched {
			waiting = append(waiting, alice.Submit(tasks.Submission{Plan: rig.Plan(postStep)}))
		}
		before := resident()
		var open []*bufio.Reader
		for i := range streams {
			response := doorsOpen(b, s, http.MethodGet, fmt.Sprintf("/api/tasks/%s/events", waiting[i%watched].ID), "", "Authorization", "Bearer "+alice.Key) //nolint:bodyclose // It ends with its task.
			open = append(open, bufio.NewReader(response.Body))
			doorsReadUntil(b, open[i], `"status":"waiting"`)
		}
		for began := time.Now(); time.Since(began) < held; time.Sleep(time.Second) {
			grown = max(grown, resident()-before)
		}
		for _, task := range waiting {
			alice.Do(http.MethodPost, "/api/tasks/"+task.ID+"/cancel", nil)
		}
		for _, stream := range open {
			doorsReadUntil(b, stream, `"status":"cancelled"`)
		}
	}
	b.ReportMetric(grown, "MB-more")
	b.ReportMetric(0, "ns/op")
}
