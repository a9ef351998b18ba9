package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/auth"
	"countersign/internal/client"
	"countersign/internal/core"
	"countersign/internal/schedules"
	"countersign/internal/testkit/hooktest"
	"countersign/internal/testkit/rig"
)

// scheduleOf creates a schedule that is confirmed in advance, and returns its path.
func scheduleOf(owner rig.Person, cron, step string) string {
	wanted := schedules.NewSchedule{Name: "job", Cron: cron, TimeZone: "Europe/Berlin", Plan: rig.Plan(step), Confirmed: true}
	return "/api/schedules/" + rig.Post[core.Schedule](owner, "/api/schedules", wanted).ID
}

func scheduleRuns(p rig.Person, path string, matches func(core.ScheduleRun) bool) []core.ScheduleRun {
	return slices.DeleteFunc(rig.List[core.ScheduleRun](p, path+"/runs"), func(run core.ScheduleRun) bool { return !matches(run) })
}

func scheduleAwait(p rig.Person, path, what string, matches func(core.ScheduleRun) bool) core.ScheduleRun {
	rig.Until(p.T, what, func() bool { return len(scheduleRuns(p, path, matches)) > 0 })
	return scheduleRuns(p, path, matches)[0]
}

func scheduleStarted(run core.ScheduleRun) bool { return run.Status == core.RunStarted }

func TestSchedules(t *testing.T) {
	t.Parallel()
	hook := hooktest.New(t)
	runScenarios(t, newLedger(t).Serve(hook.Table()), map[string]scenario{
		"a standing confirmation is no approval, and an open run is not overlapped": func(t *testing.T, s *rig.Service, alice, bob rig.Person) {
			path := scheduleOf(alice, "@every 1s", payStep)
			task := core.Task{ID: scheduleAwait(alice, path, "a run", scheduleStarted).TaskID}
			request := bob.Request(task, core.KindApprove)
			assert.Equal(t, alice.ID, request.Requester)
			skipped := scheduleAwait(alice, path, "two overlaps", func(run core.ScheduleRun) bool { return run.Cause == core.SkipOverlap && run.Times > 1 })
			assert.Equal(t, task.ID, skipped.TaskID)
			assert.Equal(t, s.URL()+"/tasks/"+task.ID, notified(t, hook, 1, core.NotifySkipped, task.ID).Data.URL)
			assert.NotEmpty(t, rig.List[core.AuditEvent](s.Admin(t), "/api/admin/audit?action=schedule.skipped"))
			alice.Refused(http.StatusConflict, "is still waiting", http.MethodPost, path+"/run", nil)

			assert.Empty(t, rig.Post[core.Schedule](alice, path+"/pause", nil).NextRuns)
			bob.Decide(task, core.KindApprove, core.DecisionApprove)
			alice.Await(task, core.StatusSucceeded)
			assert.Equal(t, []string{payment}, sentBy(s.Ledger, alice, "pay_invoice"))
		},
		"each time makes one task or one notice, through kill -9": func(t *testing.T, s *rig.Service, alice, _ rig.Person) {
			path := scheduleOf(alice, "@every 1s", balanceStep)
			fired := func(run core.ScheduleRun) bool { return scheduleStarted(run) && run.StartedBy == core.ByTemporal }
			scheduleAwait(alice, path, "a firing", fired)
			s.Crash()
			before := len(scheduleRuns(alice, path, fired))
			rig.Until(t, "a firing after the restart", func() bool { return len(scheduleRuns(alice, path, fired)) > before })
			alice.Do(http.MethodPost, path+"/pause", nil)
			rig.Until(t, "no pending run", func() bool {
				return len(scheduleRuns(alice, path, func(run core.ScheduleRun) bool { return run.Status == core.RunPending })) == 0
			})
			runs := rig.List[core.ScheduleRun](alice, path+"/runs")
			for i, earlier := range runs[1:] {
				assert.Equal(t, earlier.Due.Unix()+int64(earlier.Times), runs[i].Due.Unix(), "no time is lost or counted twice")
			}
			assert.Len(t, rig.List[core.Task](alice, "/api/tasks"), len(scheduleRuns(alice, path, scheduleStarted)))
		},
		"a run has its owner's rights of that moment": func(t *testing.T, s *rig.Service, alice, _ rig.Person) {
			admin, user := s.Admin(t), "/api/admin/users/"+alice.ID
			path := scheduleOf(alice, "@yearly", postStep)
			admin.Do(http.MethodPatch, user, `{"roles": ["sales"]}`)
			alice.Refused(http.StatusConflict, "no tool named", http.MethodPost, path+"/run", nil)
			admin.Do(http.MethodPatch, user, `{"roles": ["finance"]}`)

			second := alice
			second.Key = rig.Post[auth.Issued](admin, user+"/keys", `{"name": "second"}`).Secret
			admin.Do(http.MethodDelete, user+"/keys/default", nil)
			second.Refused(http.StatusConflict, "revoked", http.MethodPost, path+"/run", nil)
			second.Do(http.MethodPost, path+"/resume", nil)
			second.Await(core.Task{ID: rig.Post[core.ScheduleRun](second, path+"/run", nil).TaskID}, core.StatusSucceeded)
			second.Do(http.MethodDelete, path, nil)

			path = scheduleOf(second, "@every 1s", balanceStep)
			admin.Do(http.MethodPatch, user, `{"disabled": true}`)
			assert.Equal(t, core.SkipRights, notified(t, hook, 1, core.NotifySkipped, alice.ID+" is disabled").Data.Schedule.Cause)
			admin.Do(http.MethodDelete, path, nil)
		},
		"only its owner sets it going": func(t *testing.T, s *rig.Service, alice, bob rig.Person) {
			admin, auditor, path := s.Admin(t), s.User(t, "eve", rig.Finance, core.RoleAuditor), scheduleOf(alice, "@yearly", postStep)
			bob.Refused(http.StatusNotFound, "no schedule", http.MethodGet, path, nil)
			assert.Empty(t, rig.List[core.Schedule](bob, "/api/schedules"))
			auditor.Refused(http.StatusForbidden, "owner or an admin", http.MethodPost, path+"/pause", nil)
			admin.Refused(http.StatusForbidden, "only its owner", http.MethodPost, path+"/run", nil)
			admin.Do(http.MethodPost, path+"/pause", nil)
			admin.Do(http.MethodPost, path+"/resume", nil)
			alice.Do(http.MethodPost, path+"/pause", nil)
			admin.Do(http.MethodPost, path+"/pause", nil)
			admin.Refused(http.StatusForbidden, "only they may resume", http.MethodPost, path+"/resume", nil)

			narrow := alice
			narrow.Key = rig.Post[auth.Issued](admin, "/api/admin/users/"+alice.ID+"/keys", `{"name": "reads", "tools": ["ledger.get_*"]}`).Secret
			narrow.Refused(http.StatusForbidden, "narrowed key", http.MethodPost, path+"/run", nil)
			narrow.Refused(http.StatusForbidden, "narrowed key", http.MethodPost, path+"/resume", nil)
			wanted := schedules.NewSchedule{Name: "job", Cron: "@daily", TimeZone: "UTC", Plan: rig.Plan(postStep)}
			leaky := rig.Post[core.Schedule](alice, "/api/schedules", schedules.NewSchedule{
				Name: "leaky", Cron: "@yearly", TimeZone: "UTC", Plan: rig.Plan(postStep), Params: fmt.Appendf(nil, `{"note": %q}`, rig.ModelKey),
			})
			assert.JSONEq(t, `{"note": "[secret]"}`, string(rig.Get[core.Schedule](auditor, "/api/schedules/"+leaky.ID).Params))
			alice.Refused(http.StatusConflict, "already have", http.MethodPost, "/api/schedules", wanted)
			bob.Refused(http.StatusUnprocessableEntity, "no tool named", http.MethodPost, "/api/schedules", wanted)
			assert.Empty(t, rig.List[core.Task](alice, "/api/tasks"))
		},
		"the command line pins a skill's version": schedulePinsASkill,
	})
}

func schedulePinsASkill(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	publish := func(version int) {
		admin := s.Admin(t)
		admin.Do(http.MethodPost, "/api/admin/skills", fmt.Sprintf(`{name: rent, version: %d, description: Post the rent., tools: [ledger.post_entry],
  params: {memo: {type: string}}, plan: {steps: [{id: post, tool: ledger.post_entry, args: {memo: "{{ params.memo }} v%[1]d"}}]}}`, version))
		admin.Do(http.MethodPost, "/api/admin/skills/rent/install", fmt.Sprintf(`{"role": %q}`, []string{"finance", "*"}[version-1]))
	}
	publish(1)
	created := alice.CLI("schedules", "create", "monthly", "--cron", "0 9 1 * *", "--zone", "Asia/Kolkata", "--skill", "rent", "memo=office", "--yes")
	require.Zero(t, created.Code, created.Err)
	assert.Contains(t, created.Out, "-01 09:00:00 +05:30")
	publish(2)
	// It gives everyone post_entry, which another scenario takes away from its user.
	defer func() { cliOK(s.Admin(t), "skills", "uninstall", "rent", "--role", "*") }()
	first := alice.CLI("schedules", "run", "monthly", "--idempotency-key", "once")
	require.Zero(t, first.Code, first.Err)
	run, err := client.Post[core.ScheduleRun](t.Context(), alice.Client().With("Idempotency-Key", "once"), "/api/schedules/monthly/run", nil)
	require.NoError(t, err)
	assert.Equal(t, first.Out, run.TaskID+"\n")
	assert.Equal(t, "rent@1", alice.Await(core.Task{ID: run.TaskID}, core.StatusSucceeded).Skill)
	assert.Equal(t, []string{`{"memo":"office v1"}`}, sentBy(s.Ledger, alice, "post_entry"))
	assert.Regexp(t, `monthly .* rent@1 .* succeeded`, alice.CLI("schedules").Out)
	assert.Contains(t, alice.CLI("schedules", "runs", "monthly").Out, run.TaskID)

	s.Admin(t).Do(http.MethodPost, "/api/admin/skills/rent/retire", `{"version": 1}`)
	assert.Contains(t, alice.CLI("schedules", "run", "monthly").Err, "may no longer run it")
	assert.Equal(t, "monthly is deleted.\n", alice.CLI("schedules", "delete", "monthly").Out)
	assert.Empty(t, rig.List[core.Schedule](alice, "/api/schedules"))
}
