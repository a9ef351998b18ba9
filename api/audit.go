package api

import (
	"context"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"countersign/internal/audit"
	"countersign/internal/core"
)

func (s *server) auditRoutes() {
	route(s, operation(http.MethodGet, "/api/admin/audit", "searchAudit", "Search the audit events of your namespaces, newest first"),
		func(ctx context.Context, caller core.Principal, in *struct {
			Paged
			audit.Query
		}) (core.Page[core.AuditEvent], error) {
			return s.Audit.Search(ctx, caller, in.Query, in.paging())
		})

	route(s, operation(http.MethodGet, "/api/admin/audit/verify", "verifyAudit", "Seal what is pending, and check every event and seal"),
		func(ctx context.Context, _ core.Principal, _ *struct{}) (audit.LogReport, error) {
			return s.Audit.Verify(ctx)
		})

	route(s, operation(http.MethodPost, "/api/admin/audit/acknowledge", "acknowledgeAudit", "Explain problems in the log, such as a restore; they stay on record"),
		func(ctx context.Context, caller core.Principal, in *struct{ Body audit.Excuse }) (audit.LogReport, error) {
			return s.Audit.Acknowledge(ctx, caller, in.Body)
		})

	route(s, operation(http.MethodGet, "/api/admin/audit/keys", "listAuditKeys", "List the public keys whose seals are trusted; the first one signs"),
		func(_ context.Context, _ core.Principal, _ *Paged) (core.Page[audit.SigningKey], error) {
			return core.Page[audit.SigningKey]{Items: s.Audit.Keys()}, nil
		})

	evidence := operation(http.MethodGet, "/api/tasks/{id}/evidence", "getEvidence", "Get a task's signed evidence, which `countersign audit verify FILE` checks offline")
	evidence = produces(evidence, echo.MIMEApplicationJSON, huma.TypeObject, "The task's events, policies, calls and requests, with a summary and a signature.")
	streamRoute(s, evidence, func(ctx context.Context, caller core.Principal, in *ByID) (func(*echo.Response), error) {
		bundle, err := s.Audit.Evidence(ctx, caller, in.ID)
		if err != nil {
			return nil, err
		}
		return func(response *echo.Response) {
			defer bundle.Close()
			beginDownload(response, echo.MIMEApplicationJSON)
			if _, err := io.Copy(response, bundle); err != nil && ctx.Err() == nil {
				s.Log.Warn("a bundle was not sent whole", "task", in.ID, "error", err)
			}
		}, nil
	})
}
