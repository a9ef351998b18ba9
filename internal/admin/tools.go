package admin

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"countersign/boundary"
	"countersign/internal/core"
	"countersign/internal/store"
)

// UsableTool is a tool as its user sees it.
type UsableTool struct {
	Name        string          `json:"name"`
	Risk        core.Risk       `json:"risk" enum:"read,write,outbound,dangerous"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters,omitempty" doc:"A JSON Schema of its arguments."`
}

// Tools lists what the caller can use in namespace or, with none given, in any of theirs.
func (s *Service) Tools(ctx context.Context, caller core.Principal, namespace core.Namespace, paging store.Paging) (core.Page[UsableTool], error) {
	namespaces := caller.Namespaces
	if namespace != "" {
		if _, err := caller.Enter(namespace); err != nil {
			return core.Page[UsableTool]{}, err
		}
		namespaces = []core.Namespace{namespace}
	}
	catalog, err := s.catalog(ctx, s.store.Reader)
	if err != nil {
		return core.Page[UsableTool]{}, err
	}
	usable := map[*boundary.Tool]bool{}
	for _, namespace := range namespaces {
		for _, tool := range catalog.GateFor(caller, namespace, time.Now()).Usable() {
			usable[tool] = true
		}
	}
	tools := slices.DeleteFunc(slices.Clone(catalog.Tools), func(tool *boundary.Tool) bool { return !usable[tool] })
	return pageOf(tools, paging, func(tool *boundary.Tool) UsableTool {
		return UsableTool{tool.FullName(), tool.Risk, tool.Description, tool.Parameters}
	}), nil
}

func pageOf[T any](tools []*boundary.Tool, paging store.Paging, view func(*boundary.Tool) T) core.Page[T] {
	return core.MapPage(store.PageOf(tools, paging, (*boundary.Tool).FullName), view)
}

func noTool(name string) error {
	return core.Errorf(core.CodeNotFound, "there is no tool %.200q", name)
}
