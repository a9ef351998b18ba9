// Package temporalweb serves Temporal Web to signed-in people. Temporal Web's own server would pass
// on any call, so only its pages are used: behind them stands a gateway that knows a few reads, and decisions.
package temporalweb

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"io/fs"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/labstack/echo/v4"
	uiapi "github.com/temporalio/ui-server/v2/server/api"
	"github.com/temporalio/ui-server/v2/server/route"
	"github.com/temporalio/ui-server/v2/server/version"
	"github.com/temporalio/ui-server/v2/ui"
	"go.temporal.io/sdk/client"

	"countersign/internal/core"
	"countersign/internal/store"
	"countersign/internal/tasks"
)

// Path is where Temporal Web is mounted.
const Path = "/temporal"

// Options are what Temporal Web stands on.
type Options struct {
	Temporal client.Client
	// Namespace is Temporal's.
	Namespace string
	Store     *store.Store
	Tasks     *tasks.Service
	Log       *slog.Logger
}

// Web is Temporal Web. It is set up when someone first opens it.
type Web struct {
	handler func() (http.Handler, error)
}

// New returns a Web.
func New(opts Options) *Web { return &Web{handler: sync.OnceValues(opts.routes)} }

type callerKey struct{}

func callerOf(ctx context.Context) core.Principal { return ctx.Value(callerKey{}).(core.Principal) }

// Serve answers a request under Path, for a caller who has been authenticated.
func (w *Web) Serve(response http.ResponseWriter, request *http.Request, caller core.Principal) error {
	handler, err := w.handler()
	if err == nil {
		handler.ServeHTTP(response, request.WithContext(context.WithValue(request.Context(), callerKey{}, caller)))
	}
	return err
}

func (o Options) routes() (http.Handler, error) {
	all, err := ui.Assets()
	if err != nil {
		return nil, err
	}
	files, err := fs.Sub(all, "local")
	if err != nil {
		return nil, err
	}
	index, err := indexPage(files)
	if err != nil {
		return nil, err
	}
	gateway, err := o.gateway()
	if err != nil {
		return nil, err
	}
	router, assets := echo.New(), echo.WrapHandler(http.StripPrefix(Path, http.FileServerFS(files)))
	router.Use(framedOnly)
	route.SetRenderRoute(router, Path)
	web := router.Group(Path)
	web.GET("/favicon.ico", assets)
	web.GET("/_app/*", assets)
	web.GET("/_app/immutable/*", func(c echo.Context) error {
		c.Response().Header().Set(echo.HeaderCacheControl, "private, max-age=31536000, immutable")
		return assets(c)
	})
	web.GET("/api/v1/settings", func(c echo.Context) error { return c.JSON(http.StatusOK, o.settings()) })
	web.Any("/api/*", echo.WrapHandler(http.StripPrefix(Path, gateway)))
	web.GET("/tasks/:id", func(c echo.Context) error {
		return c.Redirect(http.StatusSeeOther, Path+"/namespaces/"+url.PathEscape(o.Namespace)+"/workflows/"+url.PathEscape(c.Param("id")))
	})
	// The pages go to /login when a session has ended, and so come back here once it is renewed.
	for _, path := range []string{"", "/login"} {
		web.GET(path, func(c echo.Context) error { return c.Redirect(http.StatusSeeOther, Path+"/") })
	}
	web.GET("/*", index)
	return router, nil
}

// framedOnly keeps the route that renders any Markdown from passing for a page of this service.
func framedOnly(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if c.Path() == Path+"/render" && !strings.HasPrefix(refererPath(c.Request()), Path+"/") {
			return echo.ErrNotFound
		}
		return next(c)
	}
}

func refererPath(request *http.Request) string {
	referer, err := url.Parse(request.Referer())
	if site := request.Header.Get("Sec-Fetch-Site"); err != nil || site != "same-origin" && referer.Host != request.Host {
		return ""
	}
	return referer.Path
}

// settings only hide the buttons. The gateway is what refuses.
func (o Options) settings() uiapi.SettingsResponse {
	return uiapi.SettingsResponse{
		Auth: &uiapi.Auth{}, Codec: &uiapi.CodecResponse{}, CustomUI: &uiapi.CustomUISettingsResponse{},
		DefaultNamespace: o.Namespace, Version: version.UIVersion, DisableNewsFetch: true,
		WorkflowTerminateDisabled: true, WorkflowCancelDisabled: true, WorkflowUpdateDisabled: true, WorkflowResetDisabled: true,
		WorkflowPauseDisabled: true, BatchActionsDisabled: true, StartWorkflowDisabled: true, ActivityCommandsDisabled: true,
	}
}

var (
	policyTag    = regexp.MustCompile(`<meta http-equiv="content-security-policy"[^>]*>`)
	inlineScript = regexp.MustCompile(`(?s)<script>(.*?)</script>`)
)

// indexPage moves the page under Path. That changes its one inline script, so its content policy is made anew.
func indexPage(files fs.FS) (echo.HandlerFunc, error) {
	original, err := fs.ReadFile(files, "index.html")
	if err != nil {
		return nil, err
	}
	page := strings.NewReplacer(`base: ""`, `base: "`+Path+`"`, `"/_app/`, `"`+Path+`/_app/`).Replace(string(original))
	page = policyTag.ReplaceAllString(page, `<link rel="icon" href="`+Path+`/favicon.ico">`)
	script := inlineScript.FindStringSubmatch(page)
	if script == nil {
		return nil, errors.New("the first page of Temporal Web has no script")
	}
	hash := sha256.Sum256([]byte(script[1]))
	policy := "default-src 'self'; script-src 'self' 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'; style-src 'self' 'unsafe-inline'; " +
		"img-src 'self' data:; font-src 'self' data:; object-src 'none'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	return func(c echo.Context) error {
		c.Response().Header().Set(echo.HeaderContentSecurityPolicy, policy)
		return c.HTML(http.StatusOK, page)
	}, nil
}
