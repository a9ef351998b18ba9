// Package api is the HTTP front door. It translates, and the services decide. Its OpenAPI
// document is made from the handlers' own types, which also check each request.
package api

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"countersign/api/console"
	"countersign/internal/admin"
	"countersign/internal/audit"
	"countersign/internal/auth"
	"countersign/internal/chat"
	"countersign/internal/config"
	"countersign/internal/learning"
	"countersign/internal/memory"
	"countersign/internal/notify"
	"countersign/internal/schedules"
	"countersign/internal/skills"
	"countersign/internal/tasks"
	"countersign/internal/temporalweb"
)

// Services are what the routes call.
type Services struct {
	Tasks  *tasks.Service
	Chat   *chat.Service
	Users  *auth.Service
	Admin  *admin.Service
	Skills *skills.Market
	Notify *notify.Service
	Audit  *audit.Log
	Site   Site

	TemporalWeb *temporalweb.Web
	Memory      *memory.Service
	// Visitors are those who come with Agent-Core's headers, and Guests admits a bare x-user-tag.
	Visitors *auth.Visitors
	Guests   bool
	// PublicURL is what links start with.
	PublicURL string
	// Ready says why tasks cannot be accepted and run now, if they cannot.
	Ready func(context.Context) error
	// Mask hides secrets in error messages.
	Mask func(string) string
	Log  *slog.Logger

	Schedules *schedules.Service
	Learning  *learning.Service

	Operator Operator
	Metrics  http.Handler
	Limits   config.Limits
	Load     *Load
}

type server struct {
	Services
	api huma.API
}

// New returns the handler of every route.
func New(services Services) http.Handler {
	router, s := newServer(services)
	s.signInRoutes(router)
	s.taskRoutes()
	s.eventRoutes()
	s.chatRoutes()
	s.memoryRoutes()
	s.openAIRoutes(router)
	s.mcpRoutes(router)
	s.approvalRoutes()
	s.temporalRoutes(router)
	s.toolRoutes()
	s.userRoutes()
	s.controlRoutes()
	s.operatorRoutes()
	s.notificationRoutes()
	s.scheduleRoutes()
	s.listRoutes()
	s.skillRoutes()
	s.learningRoutes()
	s.auditRoutes()
	console.Mount(router)
	router.GET(pathOpenAPI, func(c echo.Context) error { return c.JSONPretty(http.StatusOK, s.api.OpenAPI(), "  ") })
	return router
}

// NewHealthOnly returns the handler of a process that is only a worker.
func NewHealthOnly(services Services) http.Handler {
	router, _ := newServer(services)
	return router
}

func newServer(services Services) (*echo.Echo, *server) {
	router := echo.New()
	config := huma.DefaultConfig("Countersign", "1")
	config.Info.Description = "Submit tasks, follow them, and decide on their calls."
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", "", nil
	config.RejectUnknownQueryParameters = true
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"key": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"key": {}}}
	s := &server{Services: services, api: humaecho.NewV4(router, config)}
	router.HTTPErrorHandler = s.writeError
	s.Load = cmp.Or(s.Load, &Load{})
	router.Use(observe, middleware.RecoverWithConfig(middleware.RecoverConfig{LogErrorFunc: withStack}), s.limitRequests,
		plainJSON, s.guardSite, s.checkHost, s.authenticate, s.limitBodies)
	s.probeRoutes(router)
	return router, s
}
