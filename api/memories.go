package api

import (
	"context"
	"net/http"

	"countersign/internal/core"
)

// Note is something to remember.
type Note struct {
	Text      string         `json:"text"`
	Namespace core.Namespace `json:"namespace,omitempty" doc:"By default, the caller's first."`
}

func (s *server) memoryRoutes() {
	route(s, operation(http.MethodGet, "/api/memories", "listMemories", "List or search your memories, and those shared with the namespace"),
		func(ctx context.Context, caller core.Principal, in *struct {
			Paged
			InNamespace
			Query string `query:"q" maxLength:"1000" doc:"Words to look for. The best matches come in one page."`
		}) (core.Page[core.Memory], error) {
			return s.Memory.List(ctx, caller, in.Namespace, in.Query, in.paging())
		})

	route(s, creation("/api/memories", "remember", "Keep a private note; sharing one is a call of memories.share"),
		func(ctx context.Context, caller core.Principal, in *struct{ Body Note }) (core.Memory, error) {
			return s.Memory.Remember(ctx, caller, in.Body.Namespace, in.Body.Text)
		})

	route(s, operation(http.MethodDelete, "/api/memories/{id}", "forget", "Erase a memory of yours; an admin may also erase a shared one"),
		func(ctx context.Context, caller core.Principal, in *idInNamespace) (core.Memory, error) {
			return s.Memory.Forget(ctx, caller, in.Namespace, in.ID)
		})
}
