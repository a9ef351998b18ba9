// Package api is the HTTP front door. It translates, and the services decide. Its OpenAPI
// document is made from the handlers' own types, which also check each request.
package api

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"time"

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
	"countersign/internal/core"
	"countersign/internal/learning"
	"countersign/internal/memory"
	"countersign/internal/notify"
	"countersign/internal/schedules"
	"countersign/internal/skills"
	"countersign/internal/store"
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

func operation(method, path, id, summary string) huma.Operation {
	return huma.Operation{Method: method, Path: path, OperationID: id, Summary: summary, MaxBodyBytes: maxBody, BodyReadTimeout: bodyTimeout}
}

func creation(path, id, summary string) huma.Operation {
	op := operation(http.MethodPost, path, id, summary)
	op.DefaultStatus = http.StatusCreated
	return op
}

type reply[Body any] struct{ Body Body }

// route registers a handler that gets the authenticated caller and returns a JSON body.
func route[In, Body any](s *server, op huma.Operation, handle func(context.Context, core.Principal, *In) (Body, error)) {
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*reply[Body], error) {
		body, err := handle(ctx, callerOf(ctx), in)
		if err != nil {
			return nil, s.failure(ctx, op.OperationID, err)
		}
		return &reply[Body]{body}, nil
	})
}

// produces documents a reply that is not made from a Go type.
func produces(op huma.Operation, mediaType, schemaType, description string) huma.Operation {
	op.Responses = map[string]*huma.Response{"200": {
		Description: description, Content: map[string]*huma.MediaType{mediaType: {Schema: &huma.Schema{Type: schemaType}}},
	}}
	return op
}

// streamRoute registers a handler that either refuses, or returns the function that writes its reply.
func streamRoute[In any](s *server, op huma.Operation, open func(context.Context, core.Principal, *In) (func(*echo.Response), error)) {
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*huma.StreamResponse, error) {
		write, err := open(ctx, callerOf(ctx), in)
		if err != nil {
			return nil, s.failure(ctx, op.OperationID, err)
		}
		return &huma.StreamResponse{Body: func(stream huma.Context) { write(humaecho.UnwrapV4(stream).Response()) }}, nil
	})
}

// downloadTimeout frees what a download holds when its reader has stopped reading.
const downloadTimeout = 30 * time.Minute

func beginDownload(response *echo.Response, mediaType string) {
	response.Header().Set(echo.HeaderContentType, mediaType)
	_ = http.NewResponseController(response).SetWriteDeadline(time.Now().Add(downloadTimeout))
}

// Paged is the query of every list.
type Paged struct {
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
	Cursor string `query:"cursor" maxLength:"512" doc:"The next of the previous page."`
}

func (p Paged) paging() store.Paging { return store.Paging{Limit: p.Limit, Cursor: p.Cursor} }

// ByID names one task, request or user.
type ByID struct {
	ID string `path:"id" maxLength:"128"`
}

type pagedByID struct {
	ByID
	Paged
}
