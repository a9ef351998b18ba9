package sources

import (
	"context"
	"encoding/json"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"countersign/internal/config"
	"countersign/internal/core"
	"countersign/internal/sandbox"
	"countersign/internal/testkit/mcptest"
)

const patience = time.Minute

// TestMain lets the test binary play the stdio servers.
func TestMain(m *testing.M) {
	sandbox.Main()
	if play, found := roles[os.Args[len(os.Args)-1]]; found {
		play()
		return
	}
	os.Exit(m.Run())
}

// rig is a Pool and what it has reported.
type rig struct {
	*Pool
	t testing.TB

	mu      sync.Mutex
	tools   map[string][]core.Tool
	broken  []error
	reports int
	flips   []bool
	refusal error
}

// Adjustments to the pace of a rig's sources.
func quickRetries(s *source) { s.firstRetry = 5 * time.Millisecond }
func quickProbes(s *source)  { s.firstRetry, s.probeEvery = 5*time.Millisecond, 2*time.Second }
func noProbes(s *source)     { s.firstRetry, s.probeEvery = time.Hour, time.Hour }

func newRig(t testing.TB, adjust func(*source), opts Options, sources ...config.Source) *rig {
	r := &rig{t: t, tools: map[string][]core.Tool{}}
	opts.OnTools = func(_ context.Context, source string, tools []core.Tool, broken []error) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.refusal == nil {
			r.tools[source], r.broken, r.reports = tools, broken, r.reports+1
		}
		return r.refusal
	}
	opts.OnHealth = func(h core.SourceHealth) { r.locked(func() { r.flips = append(r.flips, h.Unhealthy) }) }
	r.Pool = New(sources, opts)
	for _, s := range r.sources {
		adjust(s)
	}
	t.Cleanup(r.Close)
	r.Start()
	return r
}

// attempt returns a rig of one source, named s, that has had its first attempt.
func attempt(t testing.TB, adjust func(*source), settings config.Source) *rig {
	settings.Name = "s"
	r := newRig(t, adjust, Options{AgentID: "agent-7", Dir: t.TempDir()}, settings)
	r.WaitReady(t.Context())
	return r
}

func connect(t testing.TB, adjust func(*source), settings config.Source) *rig {
	t.Helper()
	r := attempt(t, adjust, settings)
	require.Empty(t, r.Health()[0].LastError)
	return r
}

// recorder returns a connected server with one tool, pay.
func recorder(t testing.TB, adjust func(*source), pay mcptest.Handler) (*mcptest.Server, *rig) {
	server := mcptest.New(t)
	server.Add("pay", mcptest.Dangerous, pay)
	return server, connect(t, adjust, config.Source{URL: server.URL})
}

func (r *rig) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *rig) until(what string, holds func() bool) {
	r.t.Helper()
	require.Eventually(r.t, holds, patience, 5*time.Millisecond, what)
}

func (r *rig) pins(source string) map[string]string {
	pins := map[string]string{}
	r.locked(func() {
		for _, tool := range r.tools[source] {
			pins[tool.Name] = tool.Pin
		}
	})
	return pins
}

func (r *rig) call(tool, args string) Call {
	return Call{
		Source: "s", Tool: tool, Pin: r.pins("s")[tool], Args: json.RawMessage(args),
		User: "alice", Namespace: "org/acme", TaskID: "task-1", CallID: "task-1.2",
	}
}

func (r *rig) send(call Call) (core.Result, error) {
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	return r.Send(ctx, call)
}

func (r *rig) result(tool, args string) core.Result {
	r.t.Helper()
	result, err := r.send(r.call(tool, args))
	require.NoError(r.t, err)
	return result
}

func (r *rig) fails(want Outcome, call Call) string {
	r.t.Helper()
	_, err := r.send(call)
	return requireOutcome(r.t, want, err)
}

func requireOutcome(t testing.TB, want Outcome, err error) string {
	t.Helper()
	var failure *Failure
	require.ErrorAs(t, err, &failure)
	require.Equal(t, want, failure.Outcome, failure.Message)
	return failure.Message
}
