package api

import (
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"countersign/internal/auth"
	"countersign/internal/core"
)

const (
	pathSignIn   = "/signin"
	pathSignOut  = pathSignIn + "/out"
	pathProvider = pathSignIn + "/oidc"
	pathCallback = pathProvider + "/callback"

	maxForm = 8 << 10
	// maxNext keeps the page to return to within a cookie's size.
	maxNext  = 1000
	tripLife = 10 * time.Minute
)

// SignInLink is the address at which a one-time code is used.
func SignInLink(base, code string) string { return base + pathSignIn + "?code=" + code }

func (s *server) signInRoutes(router *echo.Echo) {
	router.GET(pathSignIn, func(c echo.Context) error { return s.showSignIn(c, c.QueryParam("next"), nil) })
	router.GET(pathSignIn+"/style.css", func(c echo.Context) error { return c.Blob(http.StatusOK, "text/css; charset=utf-8", signInStyle) })
	router.POST(pathSignIn, s.signIn, s.ownPagesOnly)
	router.POST(pathSignOut, s.signOut, s.ownPagesOnly)
	if s.Site.Provider != nil {
		router.GET(pathProvider, s.leaveForProvider)
		router.GET(pathCallback, s.returnFromProvider)
	}
}

// ownPagesOnly keeps another site from signing a visitor in as someone else, or out.
func (s *server) ownPagesOnly(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if !s.Site.fromOwnPage(c.Request()) {
			return errForeignPage
		}
		return next(c)
	}
}

// askToSignIn sends a person who opened a page to the sign-in page. A program gets the error.
func askToSignIn(c echo.Context, cause error) error {
	request := c.Request()
	if core.CodeOf(cause) != core.CodeUnauthenticated || request.Method != http.MethodGet || bearer(request) != "" ||
		!strings.Contains(request.Header.Get(echo.HeaderAccept), echo.MIMETextHTML) {
		return cause
	}
	return c.Redirect(http.StatusSeeOther, pathSignIn+"?next="+url.QueryEscape(request.URL.RequestURI()))
}

// localPage returns next if it is a page of this service, and otherwise the first page.
func localPage(next string) string {
	// A browser reads \ as /, and url.Parse refuses the control characters that a browser would drop.
	if _, err := url.Parse(next); err != nil || len(next) > maxNext || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.Contains(next, `\`) {
		return "/"
	}
	return next
}

func (s *server) visit(c echo.Context) auth.Visit {
	return auth.Visit{From: c.Request().RemoteAddr, Life: s.Site.SessionLife}
}

// signIn takes a key or, since a link can be fetched by more than its owner, a link's code once its button is pressed.
func (s *server) signIn(c echo.Context) error {
	ctx, next := c.Request().Context(), c.QueryParam("next")
	control := http.NewResponseController(c.Response())
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
	body, err := io.ReadAll(io.LimitReader(c.Request().Body, maxForm))
	if err != nil {
		return core.Errorf(core.CodeInvalid, "the form cannot be read")
	}
	form, _ := url.ParseQuery(string(body))
	var session string
	switch key := strings.TrimSpace(strings.TrimPrefix(form.Get("key"), "\uFEFF")); {
	case form.Has("code"):
		session, err = s.Users.SignInByLink(ctx, form.Get("code"), s.visit(c))
	case key == "":
		err = auth.ErrBadKey
	default:
		session, err = s.Users.SignIn(ctx, key, s.visit(c))
	}
	return s.enter(c, session, next, err)
}

// enter gives the browser its new session in place of any that it had, or says why there is none.
func (s *server) enter(c echo.Context, session, next string, err error) error {
	if err == nil {
		err = s.Users.SignOut(c.Request().Context(), s.Site.cookie(c.Request(), cookieSession))
	}
	if err != nil {
		return s.showSignIn(c, next, err)
	}
	s.Site.setCookie(c, cookieSession, session, s.Site.SessionLife)
	return c.Redirect(http.StatusSeeOther, localPage(next))
}

func (s *server) signOut(c echo.Context) error {
	if err := s.Users.SignOut(c.Request().Context(), s.Site.cookie(c.Request(), cookieSession)); err != nil {
		return s.showSignIn(c, "", err)
	}
	s.Site.setCookie(c, cookieSession, "", 0)
	return c.Redirect(http.StatusSeeOther, pathSignIn)
}

func (s *server) trip(c echo.Context, secret string) auth.Trip {
	return auth.Trip{Secret: secret, RedirectURL: s.Site.base(c.Request()) + pathCallback}
}

func (s *server) leaveForProvider(c echo.Context) error {
	secret, next := rand.Text(), localPage(c.QueryParam("next"))
	address, err := s.Site.Provider.Begin(c.Request().Context(), s.trip(c, secret))
	if err != nil {
		return s.showSignIn(c, next, s.logOutage(err))
	}
	s.Site.setCookie(c, cookieTrip, url.Values{"secret": {secret}, "next": {next}}.Encode(), tripLife)
	return c.Redirect(http.StatusSeeOther, address)
}

func (s *server) returnFromProvider(c echo.Context) error {
	kept, _ := url.ParseQuery(s.Site.cookie(c.Request(), cookieTrip))
	s.Site.setCookie(c, cookieTrip, "", 0)
	back := auth.Return{State: c.QueryParam("state"), Code: c.QueryParam("code"), Error: c.QueryParam("error")}
	session, err := s.Users.SignInByProvider(c.Request().Context(), s.Site.Provider, s.trip(c, kept.Get("secret")), back, s.visit(c))
	return s.enter(c, session, kept.Get("next"), s.logOutage(err))
}

func (s *server) logOutage(err error) error {
	if errors.Is(err, auth.ErrProviderDown) {
		s.Log.Warn("nobody can sign in through [oidc]", "error", core.Shorten(err.Error(), 500))
	}
	return err
}
