package api

import (
	"context"
	"net/http"
	"reflect"

	"countersign/internal/core"
	"countersign/internal/store"
	"countersign/internal/tasks"
)

// WithLines is the query of what returns requests.
type WithLines struct {
	Lines bool `query:"lines" default:"true" doc:"With false, calls is empty and left_out is omitted. They can be many megabytes."`
}

func (s *server) approvalRoutes() {
	route(s, operation(http.MethodGet, "/api/approvals", "listApprovals", "List the open requests that you may decide, oldest first"),
		func(ctx context.Context, caller core.Principal, in *struct {
			Paged
			WithLines
			TaskID string `query:"task_id"`
		}) (core.Page[core.Request], error) {
			return s.Tasks.Inbox(ctx, caller, in.TaskID, in.Lines, in.paging())
		})

	s.api.OpenAPI().Components.Schemas.RegisterTypeAlias(reflect.TypeFor[store.StoredRequest](), reflect.TypeFor[core.Request]())
	route(s, operation(http.MethodGet, "/api/approvals/{id}", "getApproval", "Get a request"),
		func(ctx context.Context, caller core.Principal, in *struct {
			ByID
			WithLines
		}) (store.StoredRequest, error) {
			return s.Tasks.Request(ctx, caller, in.ID, in.Lines)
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
