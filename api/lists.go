package api

import (
	"context"
	"fmt"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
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
	export = produces(export, "text/csv", huma.TypeString, "A row for each call, and a column for each argument.")
	streamRoute(s, export, func(ctx context.Context, caller core.Principal, in *ByID) (func(*echo.Response), error) {
		task, err := s.Tasks.Get(ctx, caller, in.ID, 0)
		if err != nil {
			return nil, err
		}
		return func(response *echo.Response) {
			beginDownload(response, "text/csv; charset=utf-8")
			response.Header().Set(echo.HeaderContentDisposition, fmt.Sprintf(`attachment; filename="calls-%s.csv"`, task.ID))
			if err := s.Tasks.ExportCalls(ctx, caller, task.ID, response); err != nil {
				s.Log.Warn("an export was not sent whole", "task", task.ID, "error", err)
				// The connection is broken off, as a file that merely stopped would pass for a whole one.
				panic(http.ErrAbortHandler)
			}
		}, nil
	})
}
