package api

import (
	"context"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"countersign/internal/core"
)

const (
	pathHealth  = "/health"
	pathOpenAPI = "/openapi.json"

	maxBody = 1 << 20
	// maxListBody is for the routes that carry a whole payment run.
	maxListBody = core.MaxBody
	bodyTimeout = time.Minute
)

type callerKey struct{}

func callerOf(ctx context.Context) core.Principal {
	caller, _ := ctx.Value(callerKey{}).(core.Principal)
	return caller
}

// authenticate guards every route but these few, so that a new one cannot be left open by mistake.
func (s *server) authenticate(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if c.Path() == pathHealth || c.Path() == pathOpenAPI || strings.HasPrefix(c.Path()+"/", pathSignIn+"/") {
			return next(c)
		}
		caller, done, err := s.identify(c)
		if err != nil {
			return askToSignIn(c, err)
		}
		defer done()
		request := c.Request()
		if roles := rolesFor(c.Path()); roles != nil && len(core.Overlap(roles, caller.Roles)) == 0 {
			return core.Errorf(core.CodeForbidden, "this needs the role %s", strings.Join(roles, " or "))
		}
		c.SetRequest(request.WithContext(context.WithValue(request.Context(), callerKey{}, caller)))
		return next(c)
	}
}

// rolesFor returns the roles of which a route needs one. The services then check the namespace.
func rolesFor(path string) []string {
	switch {
	case strings.HasPrefix(path, "/api/admin/audit"):
		return []string{core.RoleAdmin, core.RoleAuditor}
	case strings.HasPrefix(path, "/api/admin/"):
		return []string{core.RoleAdmin}
	}
	return nil
}

// plainJSON reads every body as JSON, whatever type curl gave it and with or without a
// byte-order mark, and keeps browsers from reading a reply as anything else.
func plainJSON(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		request, header := c.Request(), c.Response().Header()
		header.Set(echo.HeaderXContentTypeOptions, "nosniff")
		header.Set(echo.HeaderCacheControl, "no-store")
		if request.ContentLength != 0 {
			request.Header.Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
			request.Body = struct {
				io.Reader
				io.Closer
			}{transform.NewReader(request.Body, unicode.BOMOverride(encoding.UTF8Validator)), request.Body}
		}
		// Echo leaves a path's values escaped if any of them holds a slash.
		if request.URL.RawPath != "" {
			values := slices.Clone(c.ParamValues())
			for i, value := range values {
				values[i], _ = url.PathUnescape(value)
			}
			c.SetParamValues(values...)
		}
		return next(c)
	}
}
