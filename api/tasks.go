package api

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"countersign/internal/core"
	"countersign/internal/plan"
	"countersign/internal/store"
	"countersign/internal/tasks"
)

const maxWait = 10 * time.Minute

// Waiting is the query that holds a reply while its task is running.
type Waiting struct {
	Wait string `query:"wait" maxLength:"32" example:"30s" doc:"Hold the reply this long, up to 10m, while the status is running."`
}

func (w Waiting) duration() (time.Duration, error) {
	if w.Wait == "" {
		return 0, nil
	}
	wait, err := time.ParseDuration(w.Wait)
	if err != nil || wait < 0 || wait > maxWait {
		return 0, core.Errorf(core.CodeInvalid, "wait must be a duration with its unit, such as 30s, and at most 10m")
	}
	return wait, nil
}

// andWait checks the wait before act has any effect.
func (s *server) andWait(ctx context.Context, caller core.Principal, waiting Waiting, act func() (core.Task, error)) (core.Task, error) {
	wait, err := waiting.duration()
	if err != nil {
		return core.Task{}, err
	}
	task, err := act()
	if err != nil || wait == 0 {
		return task, err
	}
	// The act is done, and a failed wait must not make its caller think otherwise.
	if later, err := s.Tasks.Get(ctx, caller, task.ID, wait); err == nil {
		task = later
	}
	return task, nil
}

type taskAndWait struct {
	ByID
	Waiting
}

func (s *server) taskRoutes() {
	submit := creation("/api/tasks", "submitTask", "Submit a task")
	submit.MaxBodyBytes = maxListBody
	route(s, submit, func(ctx context.Context, caller core.Principal, in *struct {
		Waiting
		Key  string `header:"Idempotency-Key" maxLength:"255" doc:"Sent again with the same body, it returns the same task."`
		Body tasks.Submission
	}) (core.Task, error) {
		return s.andWait(ctx, caller, in.Waiting, func() (core.Task, error) { return s.Tasks.Submit(ctx, caller, in.Body, in.Key) })
	})

	route(s, operation(http.MethodGet, "/api/tasks", "listTasks", "List the tasks that you may see, newest first"),
		func(ctx context.Context, caller core.Principal, in *struct {
			Paged
			Status    core.Status    `query:"status" enum:"running,waiting,paused,succeeded,failed,denied,rejected,expired,cancelled"`
			Requester string         `query:"requester"`
			Namespace core.Namespace `query:"namespace" doc:"This one and those below it."`
		}) (core.Page[core.Task], error) {
			return s.Tasks.List(ctx, caller, store.TaskFilter{Status: in.Status, Requester: in.Requester, Namespace: in.Namespace}, in.paging())
		})

	route(s, operation(http.MethodGet, "/api/tasks/{id}", "getTask", "Get a task"),
		func(ctx context.Context, caller core.Principal, in *taskAndWait) (core.Task, error) {
			wait, err := in.duration()
			if err != nil {
				return core.Task{}, err
			}
			return s.Tasks.Get(ctx, caller, in.ID, wait)
		})

	route(s, operation(http.MethodGet, "/api/tasks/{id}/calls", "listCalls", "List a task's calls, with their results"),
		func(ctx context.Context, caller core.Principal, in *struct {
			ByID
			Paged
			Results bool `query:"results" default:"true" doc:"With false, each result is null. They can be many megabytes."`
		}) (core.Page[core.CallView], error) {
			return s.Tasks.Calls(ctx, caller, in.ID, in.Results, in.paging())
		})

	route(s, operation(http.MethodGet, "/api/tasks/{id}/steps", "listSteps", "List a task's steps, with what each waits for and how far it has come"),
		func(ctx context.Context, caller core.Principal, in *ByID) (core.Page[core.StepView], error) {
			steps, err := s.Tasks.Steps(ctx, caller, in.ID)
			return core.Page[core.StepView]{Items: steps}, err
		})

	route(s, operation(http.MethodGet, "/api/plan-schema", "getPlanSchema", "Get the JSON Schema of a plan"),
		func(context.Context, core.Principal, *struct{}) (json.RawMessage, error) {
			return plan.JSONSchema(), nil
		})

	route(s, operation(http.MethodGet, "/api/tasks/{id}/requests", "listTaskRequests", "List a task's requests, open and closed, with their votes"),
		func(ctx context.Context, caller core.Principal, in *struct {
			ByID
			Paged
			WithLines
		}) (core.Page[core.Request], error) {
			return s.Tasks.Requests(ctx, caller, in.ID, in.Lines, in.paging())
		})

	route(s, operation(http.MethodPost, "/api/tasks/{id}/cancel", "cancelTask", "Cancel a task; calls already sent run to their end"),
		func(ctx context.Context, caller core.Principal, in *taskAndWait) (core.Task, error) {
			return s.andWait(ctx, caller, in.Waiting, func() (core.Task, error) { return s.Tasks.Cancel(ctx, caller, in.ID) })
		})

	route(s, operation(http.MethodPost, "/api/tasks/{id}/retry", "retryTask", "Reopen a failed task; no call that succeeded is repeated"),
		func(ctx context.Context, caller core.Principal, in *taskAndWait) (core.Task, error) {
			return s.andWait(ctx, caller, in.Waiting, func() (core.Task, error) { return s.Tasks.Retry(ctx, caller, in.ID) })
		})
}
