package temporal

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/temporal"

	"countersign/internal/testkit/output"
	"countersign/internal/testkit/pgtest"
)

func TestWorkflowsAndSearchAttributesWorkAtOnceAndSurviveARestart(t *testing.T) {
	t.Parallel()
	log := &output.Buffer{}
	options := optionsFor(pgtest.URL(t), "TaskStatus")
	options.Logger = loggerTo(log)
	beginWith := func(server running, id, keyword, value string) {
		start := workflowOptions(id)
		start.TypedSearchAttributes = sdk.NewSearchAttributes(sdk.NewSearchAttributeKeyKeyword(keyword).ValueSet(value))
		_, err := server.client.ExecuteWorkflow(t.Context(), start, awaitName)
		require.NoError(t, err)
	}

	server := start(t, options)
	beginWith(server, "first", "TaskStatus", "waiting")
	described, err := server.client.WorkflowService().DescribeNamespace(t.Context(), &workflowservice.DescribeNamespaceRequest{Namespace: namespace})
	require.NoError(t, err)
	assert.Equal(t, 30*24*time.Hour, described.Config.WorkflowExecutionRetentionTtl.AsDuration())
	server.stop()
	assert.Empty(t, server.Failed)

	options.SearchAttributes = []string{"Requester", "TaskStatus"}
	server = start(t, options)
	beginWith(server, "second", "Requester", "alice")
	for query, id := range map[string]string{"TaskStatus = 'waiting'": "first", "Requester = 'alice'": "second"} {
		require.Eventually(t, func() bool {
			found, err := server.client.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: query})
			return assert.NoError(t, err) && len(found.Executions) == 1 && found.Executions[0].Execution.WorkflowId == id
		}, patience, tick, query)
	}
	require.NoError(t, server.client.SignalWorkflow(t.Context(), "first", "", "name", "again"))
	assert.Equal(t, "hello again", server.result(t, "first"))
	server.stop()
	assert.Empty(t, log.String())
}

func TestOutsideDatabaseWithAModestRole(t *testing.T) {
	t.Parallel()
	admin := pgtest.URL(t)
	address, err := url.Parse(admin)
	require.NoError(t, err)
	database := strings.TrimPrefix(address.Path, "/")
	role := database + "_app"
	address.User = url.UserPassword(role, "hunter2")
	address.RawQuery += "&pool_max_conns=3&search_path=app"
	execute(t, admin, "CREATE ROLE "+role+" LOGIN PASSWORD 'hunter2'")

	_, err = Start(t.Context(), optionsFor(address.String()))
	require.ErrorContains(t, err, "prepare the schema temporal: ERROR: permission denied for database")

	execute(t, admin, "GRANT CREATE ON DATABASE "+database+" TO "+role)
	server := start(t, optionsFor(address.String()))
	server.begin(t, "modest", greet, "role")
	assert.Equal(t, "hello role", server.result(t, "modest"))
	assert.Equal(t, "temporal temporal_visibility",
		pgtest.Ask(t, admin, "SELECT string_agg(DISTINCT schemaname, ' ' ORDER BY schemaname) FROM pg_stat_user_tables"))
}

func TestSchedulesStartWorkflows(t *testing.T) {
	t.Parallel()
	server := start(t, optionsFor(pgtest.URL(t)))
	schedule, err := server.client.ScheduleClient().Create(t.Context(), client.ScheduleOptions{
		ID:     "often",
		Spec:   client.ScheduleSpec{CronExpressions: []string{"* * * * * * *"}, TimeZoneName: "Europe/Berlin"},
		Action: &client.ScheduleWorkflowAction{Workflow: greet, Args: []any{"schedule"}, TaskQueue: queue},
	})
	require.NoError(t, err)
	var actions []client.ScheduleActionResult
	require.Eventually(t, func() bool {
		if described, err := schedule.Describe(t.Context()); err == nil {
			actions = described.Info.RecentActions
		}
		return len(actions) > 0
	}, patience, 10*tick)
	assert.Equal(t, "hello schedule", server.result(t, actions[0].StartWorkflowResult.WorkflowID))
}

func TestBadOptionsAreRefusedWithTheirCause(t *testing.T) {
	t.Parallel()
	database := pgtest.URL(t)
	for _, bad := range []struct {
		url      string
		keywords []string
		cause    string
	}{
		{"postgres://app:hunter2@[broken", nil, "not a valid Postgres connection string"},
		{"postgres://app:hunter2@/db?host=" + t.TempDir(), nil, "failed to connect"},
		{database, []string{"WorkflowId"}, `"WorkflowId" is reserved`},
		{database, strings.Fields("A B C D E F G H I J K"), `no keyword column is left for the search attribute "K"`},
	} {
		_, err := Start(t.Context(), optionsFor(bad.url, bad.keywords...))
		require.ErrorContains(t, err, bad.cause)
		assert.NotContains(t, err.Error(), "hunter2")
	}

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Start(cancelled, optionsFor(database))
	require.ErrorIs(t, err, context.Canceled)
}

func BenchmarkWorkflowStarts(b *testing.B) {
	server := start(b, optionsFor(pgtest.URL(b)))
	var count atomic.Int64
	b.SetParallelism(16)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			_, err := server.client.ExecuteWorkflow(b.Context(), workflowOptions(fmt.Sprint(count.Add(1))), awaitName)
			assert.NoError(b, err)
		}
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "starts/s")
}
