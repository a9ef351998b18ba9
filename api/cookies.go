package api

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"countersign/internal/core"
)

const (
	cookieSession = "session"
	cookieTrip    = "oidc"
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
