package api

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/temporalweb"
)

func (s *server) temporalRoutes(router *echo.Echo) {
	web := func(c echo.Context) error {
		return s.TemporalWeb.Serve(c.Response(), c.Request(), callerOf(c.Request().Context()))
	}
	router.GET(temporalweb.Path, web)
	router.Match([]string{http.MethodGet, http.MethodPost}, temporalweb.Path+"/*", web)

	token := operation(http.MethodPost, "/api/approvals/{id}/token", "issueToken", "Get a single-use token that casts your vote when it is sent in a Temporal signal")
	token.MaxBodyBytes = maxListBody
	route(s, token, func(ctx context.Context, caller core.Principal, in *struct {
		ByID
		Body tasks.Ballot
	}) (tasks.Token, error) {
		return s.Tasks.IssueToken(ctx, caller, in.ID, in.Body)
	})
}
