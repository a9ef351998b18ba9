package api

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"countersign/internal/auth"
	"countersign/internal/background"
	"countersign/internal/core"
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

func bearer(request *http.Request) string {
	scheme, key, _ := strings.Cut(request.Header.Get(echo.HeaderAuthorization), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(key)
}

var errForeignPage = core.Errorf(core.CodeForbidden, "a session acts only from this service's own pages; from elsewhere, send a key")

// identify returns the caller behind a request's key or, if it has none, its session. Call done when the request ends.
func (s *server) identify(c echo.Context) (caller core.Principal, done func(), err error) {
	request := c.Request()
	session := s.Site.cookie(request, cookieSession)
	if hasKey(request) || session == "" {
		caller, err = s.byHeaders(request)
		return caller, func() {}, err
	}
	reads := request.Method == http.MethodGet || request.Method == http.MethodHead
	if !s.Site.fromOwnPage(request) && (!reads || request.Header.Get(echo.HeaderOrigin) != "") {
		return caller, nil, errForeignPage
	}
	if caller, err = s.Users.Resume(request.Context(), session); err != nil {
		return caller, nil, err
	}
	ctx, end := context.WithCancel(request.Context())
	c.SetRequest(request.WithContext(ctx))
	go s.endWithSession(ctx, session, end)
	return caller, end, nil
}

// sessionCheck is how often a request that stays open, such as a stream, checks that its session does too.
const sessionCheck = 5 * time.Second

func (s *server) endWithSession(ctx context.Context, session string, end func()) {
	for background.Pause(ctx, sessionCheck) == nil {
		if _, err := s.Users.Resume(ctx, session); errors.Is(err, auth.ErrNoSession) {
			end()
		}
	}
}
