package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"countersign/internal/core"
	"countersign/internal/schedules"
)

func (s *server) scheduleRoutes() {
	create := creation("/api/schedules", "createSchedule", "Run a skill or a plan at set times, in your name")
	create.MaxBodyBytes = maxListBody
	route(s, create, func(ctx context.Context, caller core.Principal, in *struct{ Body schedules.NewSchedule }) (core.Schedule, error) {
		return s.Schedules.Create(ctx, caller, in.Body)
	})

	route(s, operation(http.MethodGet, "/api/schedules", "listSchedules", "List your schedules, and those that you oversee"),
		func(ctx context.Context, caller core.Principal, in *Paged) (core.Page[core.Schedule], error) {
			return s.Schedules.List(ctx, caller, in.paging())
		})

	onOne := func(op huma.Operation, act func(*schedules.Service, context.Context, core.Principal, string) (core.Schedule, error)) {
		route(s, op, func(ctx context.Context, caller core.Principal, in *ByID) (core.Schedule, error) {
			return act(s.Schedules, ctx, caller, in.ID)
		})
	}
	onOne(operation(http.MethodGet, "/api/schedules/{id}", "getSchedule", "Get a schedule, by its id or, if it is yours, its name"), (*schedules.Service).Get)
	onOne(operation(http.MethodDelete, "/api/schedules/{id}", "deleteSchedule", "Delete a schedule; its tasks stay"), (*schedules.Service).Delete)
	onOne(operation(http.MethodPost, "/api/schedules/{id}/pause", "pauseSchedule", "Pause a schedule"), (*schedules.Service).Pause)
	onOne(operation(http.MethodPost, "/api/schedules/{id}/resume", "resumeSchedule", "Resume a schedule from its next time on"), (*schedules.Service).Resume)

	route(s, creation("/api/schedules/{id}/run", "runSchedule", "Start a run now"),
		func(ctx context.Context, caller core.Principal, in *struct {
			ByID
			Key string `header:"Idempotency-Key" maxLength:"255" doc:"Sent again, it returns the same run."`
		}) (core.ScheduleRun, error) {
			return s.Schedules.RunNow(ctx, caller, in.ID, in.Key)
		})

	route(s, operation(http.MethodGet, "/api/schedules/{id}/runs", "listScheduleRuns", "List a schedule's runs, started and skipped, newest first"),
		func(ctx context.Context, caller core.Principal, in *pagedByID) (core.Page[core.ScheduleRun], error) {
			return s.Schedules.Runs(ctx, caller, in.ID, in.paging())
		})
}
