package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"
	"golang.org/x/text/encoding"

	"countersign/internal/core"
	"countersign/internal/store"
)

// Failure is the body of every error.
type Failure struct {
	Cause  core.Error `json:"error"`
	status int
}

func (f *Failure) Error() string { return f.Cause.Message }

// GetStatus implements huma.StatusError.
func (f *Failure) GetStatus() int { return f.status }

var statuses = map[core.Code]int{
	core.CodeInvalid:         http.StatusUnprocessableEntity,
	core.CodeInvalidPlan:     http.StatusUnprocessableEntity,
	core.CodeUnauthenticated: http.StatusUnauthorized,
	core.CodeForbidden:       http.StatusForbidden,
	core.CodeNotFound:        http.StatusNotFound,
	core.CodeConflict:        http.StatusConflict,
	core.CodeTooLarge:        http.StatusRequestEntityTooLarge,
	core.CodeQuota:           http.StatusTooManyRequests,
	core.CodeOverloaded:      http.StatusTooManyRequests,
	core.CodeUnavailable:     http.StatusServiceUnavailable,
	core.CodeInternal:        http.StatusInternalServerError,
}

func init() {
	huma.NewError = refusal
	huma.DefaultArrayNullable = false
}

// maxFaults is how many faults of one request are spelled out.
const maxFaults = 5

// refusal words what huma or Echo refused before any handler ran. It names places, and quotes no value.
func refusal(status int, message string, faults ...error) huma.StatusError {
	var details []string
	for _, fault := range faults[:min(len(faults), maxFaults)] {
		if detail, located := errors.AsType[*huma.ErrorDetail](fault); located {
			details = append(details, core.Shorten(detail.Location, 100)+": "+core.Shorten(detail.Message, 300))
		} else if errors.Is(fault, encoding.ErrInvalidUTF8) {
			status, details = http.StatusBadRequest, append(details, "the body is not valid UTF-8")
		}
	}
	if len(details) > 0 {
		message = strings.Join(details, "; ")
	}
	code := core.CodeInvalid
	for known, its := range statuses {
		if its == status && known != core.CodeQuota && status != http.StatusUnprocessableEntity {
			code = known
		}
	}
	return &Failure{Cause: core.Error{Code: code, Message: message}, status: status}
}

// failure shows the caller a core.Error as it is. Anything else is logged, and hidden.
func (s *server) failure(ctx context.Context, operation string, err error) *Failure {
	if known, ok := errors.AsType[*core.Error](err); ok && statuses[known.Code] != 0 && known.Code != core.CodeInternal {
		return &Failure{Cause: core.Error{Code: known.Code, Message: s.Mask(known.Message), Retryable: known.Retryable}, status: statuses[known.Code]}
	}
	if ctx.Err() == nil {
		s.Log.Error("a request failed", "operation", operation, "error", err)
	}
	if store.Unreachable(err) {
		cause := core.Unavailable("the database cannot be reached; try again, with the same Idempotency-Key if you sent one")
		if store.DiskFull(err) {
			cause.Message = "the database's disk is full; try again once there is room"
		}
		return &Failure{Cause: *cause, status: http.StatusServiceUnavailable}
	}
	return &Failure{Cause: core.Error{Code: core.CodeInternal, Message: "an internal error occurred; the service's log has it"}, status: http.StatusInternalServerError}
}

func (s *server) writeError(err error, c echo.Context) {
	var failure huma.StatusError
	if routing, ok := errors.AsType[*echo.HTTPError](err); ok {
		failure = refusal(routing.Code, fmt.Sprintf("%s %.100q: %v; %s lists the routes", c.Request().Method, s.Mask(c.Request().URL.Path), routing.Message, pathOpenAPI))
	} else {
		failure = s.failure(c.Request().Context(), c.Path(), err)
	}
	if failure.GetStatus() == http.StatusUnauthorized {
		c.Response().Header().Set(echo.HeaderWWWAuthenticate, "Bearer")
	}
	if known, ours := errors.AsType[*Failure](failure); ours && !c.Response().Committed && strings.HasPrefix(c.Request().URL.Path, pathOpenAI+"/") {
		_ = writeOpenAIError(c, known)
	} else if !c.Response().Committed {
		_ = c.JSON(failure.GetStatus(), failure)
	}
}

func withStack(_ echo.Context, err error, stack []byte) error {
	return fmt.Errorf("panic: %w\n%s", err, stack)
}
