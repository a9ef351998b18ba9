package temporal

import (
	"context"
	"io"
	"log/slog"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"countersign/internal/embedded"
	"countersign/internal/testkit/pgtest"
)

const (
	namespace = "jobs"
	queue     = "work"
	patience  = time.Minute
	tick      = 20 * time.Millisecond

	ownerVariable = "TEMPORAL_TEST_OWN"
)

var _ embedded.StartTemporal = Start

func TestMain(m *testing.M) {
	if dir := os.Getenv(ownerVariable); dir != "" {
		own(dir)
	}
	os.Exit(pgtest.Main(m))
}

func optionsFor(url string, keywords ...string) embedded.TemporalOptions {
	return embedded.TemporalOptions{DatabaseURL: url, Namespace: namespace, SearchAttributes: keywords, Logger: slog.New(slog.DiscardHandler)}
}

func dial(server *embedded.Temporal) (client.Client, error) {
	return client.Dial(client.Options{
		HostPort:          server.Address,
		Namespace:         namespace,
		ConnectionOptions: client.ConnectionOptions{TLS: server.TLS},
		Logger:            sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler)),
	})
}

// running is a server, with a client and a worker for the test workflows.
type running struct {
	*embedded.Temporal
	client client.Client
	stop   func()
}

func start(t testing.TB, options embedded.TemporalOptions) running {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	server, err := Start(ctx, options)
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	c, err := dial(server)
	require.NoError(t, err)
	w := worker.New(c, queue, worker.Options{StickyScheduleToStartTimeout: time.Second})
	w.RegisterWorkflow(greet)
	w.RegisterWorkflow(awaitName)
	w.RegisterActivity(greeting)
	require.NoError(t, w.Start())
	stop := sync.OnceFunc(func() {
		w.Stop()
		c.Close()
		server.Stop()
	})
	t.Cleanup(stop)
	return running{Temporal: server, client: c, stop: stop}
}

func workflowOptions(id string) client.StartWorkflowOptions {
	return client.StartWorkflowOptions{ID: id, TaskQueue: queue, WorkflowTaskTimeout: 3 * time.Second, EnableEagerStart: true}
}

func (r running) begin(t testing.TB, id string, definition any, args ...any) {
	t.Helper()
	_, err := r.client.ExecuteWorkflow(t.Context(), workflowOptions(id), definition, args...)
	require.NoError(t, err)
}

func (r running) result(t testing.TB, id string) (result string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	require.NoError(t, r.client.GetWorkflow(ctx, id, "").Get(ctx, &result))
	return result
}

func greet(ctx workflow.Context, name string) (result string, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: time.Hour, HeartbeatTimeout: 3 * time.Second})
	err = workflow.ExecuteActivity(ctx, greeting, name).Get(ctx, &result)
	return result, err
}

func awaitName(ctx workflow.Context) (string, error) {
	var name string
	workflow.GetSignalChannel(ctx, "name").Receive(ctx, &name)
	return greet(ctx, name)
}

func greeting(_ context.Context, name string) (string, error) { return "hello " + name, nil }

func execute(t *testing.T, url, sql string) {
	t.Helper()
	_, err := pgtest.Connect(t, url).Exec(t.Context(), sql)
	require.NoError(t, err)
}

func loggerTo(out io.Writer) *slog.Logger { return slog.New(slog.NewTextHandler(out, nil)) }
