package api

import (
	"io"
	"net/url"
	"slices"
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
	maxListBody = core.MaxListBody
	bodyTimeout = time.Minute
)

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
