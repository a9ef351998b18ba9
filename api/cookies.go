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

const (
	cookieSession = "session"
	cookieTrip    = "oidc"
	// sessionCheck is how often a request that stays open, such as a stream, checks that its session does too.
	sessionCheck = 5 * time.Second
)

// cookieName differs for each address, because a browser shares a host's cookies among all its ports.
func (s Site) cookieName(request *http.Request, purpose string) string {
	name := "countersign_" + purpose + "_" + core.Digest(s.base(request))[:8]
	if s.secure() {
		return "__Host-" + name
	}
	return name
}

func (s Site) cookie(request *http.Request, purpose string) string {
	cookie, err := request.Cookie(s.cookieName(request, purpose))
	if err != nil {
		return ""
	}
	return cookie.Value
}

// setCookie removes the cookie if value is empty. Lax lets a link in a message open a page that is signed in.
func (s Site) setCookie(c echo.Context, purpose, value string, life time.Duration) {
	cookie := &http.Cookie{
		Name: s.cookieName(c.Request(), purpose), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: s.secure(), SameSite: http.SameSiteLaxMode,
	}
	if value == "" {
		cookie.MaxAge = -1
	}
	c.SetCookie(cookie)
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

func (s *server) endWithSession(ctx context.Context, session string, end func()) {
	for background.Pause(ctx, sessionCheck) == nil {
		if _, err := s.Users.Resume(ctx, session); errors.Is(err, auth.ErrNoSession) {
			end()
		}
	}
}
