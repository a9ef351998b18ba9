package api

import (
	"cmp"
	"context"
	"net/http"

	"countersign/internal/admin"
	"countersign/internal/core"
)

// Acceptance may say which definition was reviewed.
type Acceptance struct {
	Pin string `json:"pin,omitempty" doc:"If given, the definition on offer must still have this digest."`
}

func (s *server) toolRoutes() {
	route(s, operation(http.MethodGet, "/api/tools", "listTools", "List the tools that you can use"),
		func(ctx context.Context, caller core.Principal, in *struct {
			Paged
			Namespace core.Namespace `query:"namespace" doc:"By default, all of yours."`
		}) (core.Page[admin.UsableTool], error) {
			return s.Admin.Tools(ctx, caller, in.Namespace, in.paging())
		})

	route(s, operation(http.MethodPost, "/api/tools/{name}/explain", "explainCall", "Say what would happen to a call, and why, without sending it"),
		func(ctx context.Context, caller core.Principal, in *struct {
			ByName
			Body admin.Question
		}) (admin.Explanation, error) {
			return s.Admin.Explain(ctx, caller, in.Name, in.Body)
		})

	route(s, operation(http.MethodGet, "/api/admin/tools", "listPins", "List the tools of the sources that you administer"),
		func(ctx context.Context, caller core.Principal, in *struct {
			Paged
			State string `query:"state" enum:"pinned,quarantined,withdrawn"`
		}) (core.Page[admin.PinnedTool], error) {
			return s.Admin.Pins(ctx, caller, in.State, in.paging())
		})

	route(s, operation(http.MethodGet, "/api/admin/tools/{name}", "getPin", "Get a tool's state, with its diff if it is quarantined"),
		func(ctx context.Context, caller core.Principal, in *ByName) (admin.PinnedTool, error) {
			return s.Admin.Pin(ctx, caller, in.Name)
		})

	route(s, operation(http.MethodPost, "/api/admin/tools/{name}/accept", "acceptTool", "Lift a tool's quarantine"),
		func(ctx context.Context, caller core.Principal, in *struct {
			ByName
			Body *Acceptance
		}) (admin.PinnedTool, error) {
			return s.Admin.Accept(ctx, caller, in.Name, cmp.Or(in.Body, &Acceptance{}).Pin)
		})
}
