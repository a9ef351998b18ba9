package api

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"

	"countersign/internal/core"
	"countersign/internal/telemetry"
)

const (
	// smallBody is the most that a request may hold without drawing on the budget for bodies, so that a vote always fits.
	smallBody = 16 << 10
	// reserve is how many requests past the limit are taken from probes and admins, who may be turning the kill switch on.
	reserve    = 64
	retryAfter = "2"
)

// Load is what a process has in hand. It outlives a reload.
type Load struct{ Requests, BodyBytes atomic.Int64 }

// take adds n to a count, unless that would pass limit. Zero is no limit.
func take(count *atomic.Int64, n, limit int64) bool {
	if count.Add(n) > limit && limit > 0 {
		count.Add(-n)
		return false
	}
	return true
}

// observe counts and traces each request, and says when to try again after a refusal that will pass.
func observe(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		began, request, response := time.Now(), c.Request(), c.Response()
		response.Before(func() {
			passing := response.Status == http.StatusTooManyRequests || response.Status == http.StatusServiceUnavailable
			if passing && response.Header().Get(echo.HeaderRetryAfter) == "" {
				response.Header().Set(echo.HeaderRetryAfter, retryAfter)
			}
		})
		var span telemetry.Span
		if telemetry.Tracing() && c.Path() != pathHealth && c.Path() != pathMetrics {
			ctx := telemetry.Resume(request.Context(), request.Header.Get(telemetry.ParentHeader))
			ctx, span = telemetry.Start(ctx, telemetry.Server, core.Prefix(request.Method, 10), c.Path())
			c.SetRequest(request.WithContext(ctx))
		}
		if err := next(c); err != nil {
			c.Error(err)
		}
		telemetry.CountRequest(c.Path(), response.Status, began)
		span.Count("http.response.status_code", int64(response.Status))
		span.End(response.Status >= http.StatusInternalServerError)
		return nil
	}
}

// limitRequests comes before all that asks Postgres.
func (s *server) limitRequests(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		limit := int64(s.Limits.Requests)
		if path := c.Path(); limit > 0 && (path == pathHealth || path == pathMetrics || strings.HasPrefix(path, "/api/admin/")) {
			limit += reserve
		}
		if !take(&s.Load.Requests, 1, limit) {
			c.Response().Header().Set(echo.HeaderConnection, "close")
			return core.Overloaded("the service is at its limit of %d open requests", s.Limits.Requests)
		}
		defer s.Load.Requests.Add(-1)
		return next(c)
	}
}

// limitBodies comes after authentication, so that a stranger cannot use up the budget. The open routes take only small bodies.
func (s *server) limitBodies(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if callerOf(c.Request().Context()).ID == "" {
			return next(c)
		}
		size := bodySize(c)
		if size <= smallBody {
			return next(c)
		}
		if !take(&s.Load.BodyBytes, size, int64(s.Limits.BodiesMB)<<20) {
			return core.Overloaded("the service is at its limit of %d MiB for the bodies of open requests", s.Limits.BodiesMB)
		}
		defer s.Load.BodyBytes.Add(-size)
		return next(c)
	}
}

// bodySize is the most of a body that will be read. One of no stated length is either small, or taken to be the largest.
func bodySize(c echo.Context) int64 {
	request := c.Request()
	if request.ContentLength >= 0 {
		return min(request.ContentLength, maxListBody)
	}
	control, start := http.NewResponseController(c.Response()), bufio.NewReaderSize(request.Body, smallBody)
	request.Body = struct {
		io.Reader
		io.Closer
	}{start, request.Body}
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
	defer control.SetReadDeadline(time.Time{}) //nolint:errcheck // It fails only on a connection that is gone.
	if seen, err := start.Peek(smallBody); err != nil {
		return int64(len(seen)) // The body has ended, or will fail its next reader too.
	}
	return maxListBody
}
