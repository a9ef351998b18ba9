package api

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"countersign/internal/auth"
	"countersign/internal/core"
)

// Site is how browsers reach the service.
type Site struct {
	// PublicURL may be empty. Hosts are the further names that the service answers to.
	PublicURL   string
	Hosts       []string
	CORSOrigins []string
	SessionLife time.Duration
	// Provider is nil without OIDC.
	Provider *auth.Provider
}

// contentPolicy lets a page load only the service's own files, and run no inline script or style.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func (s Site) secure() bool { return strings.HasPrefix(s.PublicURL, "https://") }

// base is the address by which the browser behind request knows the service.
func (s Site) base(request *http.Request) string { return cmp.Or(s.PublicURL, "http://"+request.Host) }

func hostname(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(strings.ToLower(parsed.Hostname()), ".")
}

// answersTo refuses a name that a stranger's DNS could point here. Nobody can rebind an address.
func (s Site) answersTo(host string) bool {
	name := hostname("//" + host)
	_, notAddress := netip.ParseAddr(name)
	return name != "" && (notAddress == nil || name == "localhost" || name == hostname(s.PublicURL) || slices.Contains(s.Hosts, name))
}

// fromOwnPage reports whether a browser says that one of the service's own pages made the request.
// Another port of the same host is another origin, though it shares the cookies.
func (s Site) fromOwnPage(request *http.Request) bool {
	origin := request.Header.Get(echo.HeaderOrigin)
	if s.secure() && hostname(origin) == hostname(s.PublicURL) && hostname(origin) != "localhost" {
		return origin == s.PublicURL
	}
	return origin != "" && (origin == s.PublicURL || origin == "http://"+request.Host && s.answersTo(request.Host))
}

func (s Site) sharesWith(origin string) bool {
	return slices.Contains(s.CORSOrigins, origin) || slices.Contains(s.CORSOrigins, "*")
}

// guardSite sets the headers that protect every reply, and turns away other sites' pages.
func (s *server) guardSite(next echo.HandlerFunc) echo.HandlerFunc {
	// Without Allow-Credentials, so these origins must send a key.
	shared := middleware.CORSWithConfig(middleware.CORSConfig{
		AllowOriginFunc: func(origin string) (bool, error) { return s.Site.sharesWith(origin), nil }, MaxAge: 600, ExposeHeaders: []string{"*"},
		AllowMethods: []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete},
	})(next)
	return func(c echo.Context) error {
		request, header := c.Request(), c.Response().Header()
		header.Set(echo.HeaderContentSecurityPolicy, contentPolicy)
		header.Set(echo.HeaderReferrerPolicy, "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		if s.Site.secure() {
			header.Set(echo.HeaderStrictTransportSecurity, "max-age=31536000")
		}
		switch origin := request.Header.Get(echo.HeaderOrigin); {
		case origin == "" || s.Site.fromOwnPage(request):
			return next(c)
		case s.Site.sharesWith(origin):
			return shared(c)
		default:
			return core.Errorf(core.CodeForbidden, "pages of %.100q may not call this service; set public_url to its own address, or list them in cors_origins", origin)
		}
	}
}

// checkHost stops DNS rebinding. A page that does it has no key, so a caller with one may use any name.
func (s *server) checkHost(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		request := c.Request()
		if s.Site.answersTo(request.Host) || c.Path() == pathHealth || c.Path() == pathOpenAPI {
			return next(c)
		}
		if !hasKey(request) {
			return core.Errorf(core.CodeForbidden, "this service does not know itself as %.100q; set public_url to that address, or send a key", request.Host)
		}
		if _, err := s.byHeaders(request); err != nil {
			return err
		}
		return next(c)
	}
}
