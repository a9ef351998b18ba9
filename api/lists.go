package api

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"

	"countersign/internal/core"
	"countersign/internal/lists"
	"countersign/internal/tasks"
)

func (s *server) listRoutes() {
	read := operation(http.MethodPost, "/api/lists", "readList", "Read a CSV file as a parameter of a skill or plan; nothing is stored or run")
	read.MaxBodyBytes = maxListBody
	route(s, read, func(ctx context.Context, caller core.Principal, in *struct{ Body tasks.Upload }) (lists.List, error) {
		return s.Tasks.ReadList(ctx, caller, in.Body)
	})

	export := operation(http.MethodGet, "/api/tasks/{id}/calls.csv", "exportCalls", "Get a task's calls as CSV for a spreadsheet")
	export.Responses = map[string]*huma.Response{"200": {
		Description: "A row for each call, and a column for each argument.",
		Content:     map[string]*huma.MediaType{"text/csv": {Schema: &huma.Schema{Type: huma.TypeString}}},
	}}
	huma.Register(s.api, export, func(ctx context.Context, in *ByID) (*huma.StreamResponse, error) {
		task, err := s.Tasks.Get(ctx, callerOf(ctx), in.ID, 0)
		if err != nil {
			return nil, s.failure(ctx, export.OperationID, err)
		}
		return &huma.StreamResponse{Body: func(stream huma.Context) {
			response := humaecho.UnwrapV4(stream).Response()
			response.Header().Set(echo.HeaderContentType, "text/csv; charset=utf-8")
			response.Header().Set(echo.HeaderContentDisposition, fmt.Sprintf(`attachment; filename="calls-%s.csv"`, task.ID))
			_ = http.NewResponseController(response).SetWriteDeadline(time.Now().Add(downloadTimeout))
			if err := s.Tasks.ExportCalls(ctx, callerOf(ctx), task.ID, response); err != nil {
				s.Log.Warn("an export was not sent whole", "task", task.ID, "error", err)
				// The connection is broken off, as a file that merely stopped would pass for a whole one.
				panic(http.ErrAbortHandler)
			}
		}}, nil
	})
}
