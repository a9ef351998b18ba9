package api

import (
	"context"
	"net/http"

	"countersign/internal/core"
	"countersign/internal/tasks"
)

func (s *server) approvalRoutes() {
	route(s, operation(http.MethodGet, "/api/approvals", "listApprovals", "List the open requests that you may decide, oldest first"),
		func(ctx context.Context, caller core.Principal, in *struct {
			Paged
			TaskID string `query:"task_id"`
		}) (core.Page[core.Request], error) {
			return s.Tasks.Inbox(ctx, caller, in.TaskID, in.paging())
		})

	route(s, operation(http.MethodGet, "/api/approvals/{id}", "getApproval", "Get a request"),
		func(ctx context.Context, caller core.Principal, in *ByID) (core.Request, error) {
			return s.Tasks.Request(ctx, caller, in.ID)
		})

	decide := operation(http.MethodPost, "/api/approvals/{id}/decision", "decide", "Decide on a request; the reply is the request without its calls")
	decide.MaxBodyBytes = maxListBody
	route(s, decide, func(ctx context.Context, caller core.Principal, in *struct {
		ByID
		Body tasks.Ballot
	}) (core.Request, error) {
		return s.Tasks.Decide(ctx, caller, in.ID, in.Body)
	})
}
