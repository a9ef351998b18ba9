package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdk "go.temporal.io/sdk/client"

	"countersign/internal/app"
	"countersign/internal/client"
	"countersign/internal/config"
	"countersign/internal/core"
	"countersign/internal/embedded"
	"countersign/internal/embedded/temporal"
	"countersign/internal/schedules"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/pgtest"
	"countersign/internal/testkit/rig"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// backstage is the service in this process, with the access that an operator of its Postgres and Temporal has.
type backstage struct {
	*app.App
	api      client.Client
	temporal sdk.Client
	db       *pgx.Conn
}

func startBackstage(t *testing.T) backstage {
	ledger, url := mcptest.New(t), pgtest.URL(t)
	ledger.Add("get_balance", mcptest.Read, nil)
	cfg, err := config.Parse("agent.toml", fmt.Appendf(nil, "port = 0\n[database]\nurl = %q\n%s", url, rig.Source("ledger", ledger, "*", "admin")))
	require.NoError(t, err)
	var server *embedded.Temporal
	var b backstage
	b.App, err = app.Start(t.Context(), app.Options{Config: cfg, DataDir: t.TempDir(), AdminKey: rig.AdminKey,
		StartTemporal: func(ctx context.Context, options embedded.TemporalOptions) (_ *embedded.Temporal, err error) {
			server, err = temporal.Start(ctx, options)
			return server, err
		}})
	require.NoError(t, err)
	t.Cleanup(b.Close)
	b.Sources.WaitReady(t.Context())
	b.api = client.Client{URL: b.URL, Key: rig.AdminKey}
	b.temporal, err = sdk.Dial(sdk.Options{
		HostPort: server.Address, Namespace: cfg.Temporal.Namespace, ConnectionOptions: sdk.ConnectionOptions{TLS: server.TLS}, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	t.Cleanup(b.temporal.Close)
	b.db = pgtest.Connect(t, url)
	return b
}

// scheduled is one schedule within one test.
type scheduled struct {
	backstage
	t *testing.T
	core.Schedule
	copy sdk.ScheduleHandle
}

func (b backstage) schedule(t *testing.T, cron string) scheduled {
	schedule, err := client.Post[core.Schedule](t.Context(), b.api, "/api/schedules", schedules.NewSchedule{
		Name: core.NewID(), Cron: cron, TimeZone: "Asia/Kolkata", Plan: rig.Plan(`{"id": "b", "tool": "ledger.get_balance"}`),
	})
	require.NoError(t, err)
	return scheduled{b, t, schedule, b.temporal.ScheduleClient().GetHandle(t.Context(), schedules.TemporalID(schedule.ID))}
}

func (s scheduled) sql(statement string) {
	_, err := s.db.Exec(s.t.Context(), statement, s.ID)
	require.NoError(s.t, err)
}

func (s scheduled) runs() []core.ScheduleRun {
	runs, err := client.List[core.ScheduleRun](s.t.Context(), s.api, "/api/schedules/"+s.ID+"/runs", 0)
	require.NoError(s.t, err)
	return runs
}

func (s scheduled) awaitRun(status string) (run core.ScheduleRun) {
	rig.Until(s.t, "a run that is "+status, func() bool {
		run = append(s.runs(), core.ScheduleRun{})[0]
		return run.Status == status
	})
	return run
}

func (s scheduled) awaitCopy(what string, met func(*sdk.ScheduleDescription) bool) {
	rig.Until(s.t, what, func() bool {
		described, err := s.copy.Describe(s.t.Context())
		return err == nil && met(described)
	})
}

func (s scheduled) sameTimes(described *sdk.ScheduleDescription) bool {
	times := described.Info.NextActionTimes
	return len(times) > 1 && times[0].Equal(s.NextRuns[0]) && times[1].Equal(s.NextRuns[1])
}

func TestPostgresHoldsTheAuthorityOverSchedules(t *testing.T) {
	b := startBackstage(t)
	// It is always months away.
	yearly := fmt.Sprintf("15 9 2-4,20 %d *", (time.Now().Month()+5)%12+1)

	t.Run("a trigger or an edit in Temporal starts nothing, and is undone", func(t *testing.T) {
		s := b.schedule(t, yearly)
		s.awaitCopy("the same times in Temporal", s.sameTimes)
		require.NoError(t, s.copy.Trigger(t.Context(), sdk.ScheduleTriggerOptions{}))
		var outcome string
		s.awaitCopy("the firing", func(described *sdk.ScheduleDescription) bool {
			fired := described.Info.RecentActions
			return len(fired) > 0 && b.temporal.GetWorkflow(t.Context(), fired[0].StartWorkflowResult.WorkflowID, "").Get(t.Context(), &outcome) == nil
		})
		assert.Equal(t, "no run is due", outcome)

		require.NoError(t, s.copy.Update(t.Context(), sdk.ScheduleUpdateOptions{DoUpdate: func(in sdk.ScheduleUpdateInput) (*sdk.ScheduleUpdate, error) {
			in.Description.Schedule.Spec = &sdk.ScheduleSpec{Intervals: []sdk.ScheduleIntervalSpec{{Every: time.Second}}}
			return &sdk.ScheduleUpdate{Schedule: &in.Description.Schedule}, nil
		}}))
		s.awaitCopy("the edit to be undone", s.sameTimes)
		assert.Empty(t, s.runs())
	})

	t.Run("a schedule that Temporal has lost runs all the same, and is put back", func(t *testing.T) {
		s := b.schedule(t, yearly)
		require.NoError(t, s.copy.Delete(t.Context()))
		s.sql(`UPDATE schedules SET cron = '@every 24h', catch_up = '24h', due_at = date_trunc('day', now(), 'UTC') - interval '72h' WHERE id = $1`)
		assert.Equal(t, core.BySweeper, s.awaitRun(core.RunStarted).StartedBy)
		missed := s.runs()[1]
		assert.Equal(t, []any{core.SkipMissed, 3}, []any{missed.Cause, missed.Times})
		s.awaitCopy("a new copy", func(described *sdk.ScheduleDescription) bool { return len(described.Schedule.Spec.Intervals) == 1 })
	})

	t.Run("a crash on either side of a run's task leaves one task, and none once it is late", func(t *testing.T) {
		s := b.schedule(t, yearly)
		run, err := client.Post[core.ScheduleRun](t.Context(), b.api, "/api/schedules/"+s.ID+"/run", nil)
		require.NoError(t, err)
		_, err = client.Get[core.Task](t.Context(), b.api, "/api/tasks/"+run.TaskID+"?wait=1m")
		require.NoError(t, err)
		const unfinished = `UPDATE schedule_runs SET status = 'pending', task_id = '', %s WHERE schedule_id = $1`
		s.sql(fmt.Sprintf(unfinished, `due = now() - interval '1 day'`))
		assert.Equal(t, run.TaskID, s.awaitRun(core.RunStarted).TaskID, "the task had been made")
		s.sql(fmt.Sprintf(unfinished, `due = now(), task_key = 'unused'`))
		assert.NotContains(t, []string{"", run.TaskID}, s.awaitRun(core.RunStarted).TaskID, "it had not")
		s.sql(fmt.Sprintf(unfinished, `due = now() - interval '1 day', task_key = 'never used'`))
		assert.Equal(t, core.SkipMissed, s.awaitRun(core.RunSkipped).Cause)
	})

	t.Run("a pause of all, and a deletion, reach Temporal later", func(t *testing.T) {
		s := b.schedule(t, yearly)
		paused, err := schedules.PauseAll(t.Context(), b.Store, "restored from a backup")
		require.NoError(t, err)
		assert.Positive(t, paused)
		now, err := client.Get[core.Schedule](t.Context(), b.api, "/api/schedules/"+s.ID)
		require.NoError(t, err)
		assert.Equal(t, core.System, now.PausedBy)
		s.awaitCopy("the pause", func(described *sdk.ScheduleDescription) bool { return described.Schedule.State.Paused })
		s.sql(`UPDATE schedules SET deleted = true, version = version + 1 WHERE id = $1`)
		rig.Until(t, "the deletion", func() bool {
			_, err := s.copy.Describe(t.Context())
			return err != nil
		})
	})
}
