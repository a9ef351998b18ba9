package api

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"countersign/internal/core"
	"countersign/internal/store"
)

const pathMetrics = "/metrics"

// Operator acts on the processes themselves.
type Operator interface {
	// ReloadAll has this process read its configuration again and then, if it took it, the others.
	ReloadAll(ctx context.Context, actor string) (core.Process, error)
	Processes(ctx context.Context) ([]core.Process, error)
}

// Health is the reply of a service that is ready.
type Health struct {
	Status string `json:"status"`
}

// probeRoutes are served by every process.
func (s *server) probeRoutes(router *echo.Echo) {
	health := operation(http.MethodGet, pathHealth, "getHealth", "Whether tasks can be accepted and run")
	health.Security = []map[string][]string{{}}
	route(s, health, func(ctx context.Context, _ core.Principal, in *struct {
		Probe string `query:"probe" enum:"ready,live" default:"ready" doc:"With live, only whether the process answers."`
	}) (Health, error) {
		if in.Probe == "live" {
			return Health{Status: "ok"}, nil
		}
		return Health{Status: "ok"}, s.Ready(ctx)
	})

	router.GET(pathMetrics, func(c echo.Context) error {
		if !callerOf(c.Request().Context()).Oversees(core.Everywhere) {
			return core.Errorf(core.CodeForbidden, "this needs the role admin or auditor over *")
		}
		s.Metrics.ServeHTTP(c.Response(), c.Request())
		return nil
	})
}

func (s *server) operatorRoutes() {
	route(s, operation(http.MethodPost, "/api/admin/reload", "reload", "Have every process read its configuration again"),
		func(ctx context.Context, caller core.Principal, _ *struct{}) (core.Process, error) {
			if err := caller.MayAdminister(core.Everywhere); err != nil {
				return core.Process{}, err
			}
			return s.Operator.ReloadAll(ctx, caller.ID)
		})

	route(s, operation(http.MethodGet, "/api/admin/processes", "listProcesses", "List the running processes, with their policies and sources"),
		func(ctx context.Context, caller core.Principal, in *Paged) (core.Page[core.Process], error) {
			if err := caller.MayAdminister(core.Everywhere); err != nil {
				return core.Page[core.Process]{}, err
			}
			all, err := s.Operator.Processes(ctx)
			return store.PageOf(all, in.paging(), func(process core.Process) string { return process.ID }), err
		})
}
