package api

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"

	"github.com/labstack/echo/v4"

	"countersign/internal/core"
)

// The headers by which Agent-Core's clients say who they are.
const (
	headerAgentID  = "X-Agent-Id"
	headerAgentKey = "X-Agent-Key"
	headerUserTag  = "X-User-Tag"
)

func hasAgentKey(request *http.Request) bool {
	return request.Header.Get(headerAgentID) != "" || request.Header.Get(headerAgentKey) != ""
}

func hasKey(request *http.Request) bool { return bearer(request) != "" || hasAgentKey(request) }

// byHeaders returns the caller that a request's headers name. A wrong key never falls back to a tag.
func (s *server) byHeaders(request *http.Request) (core.Principal, error) {
	ctx, header := request.Context(), request.Header
	switch tag := header.Get(headerUserTag); {
	case hasAgentKey(request):
		return s.Visitors.Agent(ctx, header.Get(headerAgentID), header.Get(headerAgentKey), request.RemoteAddr)
	case tag == "" || bearer(request) != "":
		return s.Users.Authenticate(ctx, bearer(request), request.RemoteAddr)
	case !s.Guests:
		return core.Principal{}, core.Errorf(core.CodeUnauthenticated, "x-user-tag is off: send a key, or set guests = true in agent.toml")
	case !s.Site.fromThisMachine(request):
		return core.Principal{}, core.Errorf(core.CodeUnauthenticated, "x-user-tag works only from a program on this machine, with no proxy between; send a key")
	default:
		if decoded, err := url.PathUnescape(tag); err == nil {
			tag = decoded
		}
		return s.Visitors.Guest(ctx, tag)
	}
}

var proxyHeaders = []string{"Forwarded", "Via", echo.HeaderXForwardedFor, echo.HeaderXForwardedProto, "X-Forwarded-Host", echo.HeaderXRealIP}

// fromThisMachine is false for what a local proxy passes on, and for a web page that is not named in cors_origins.
func (s Site) fromThisMachine(request *http.Request) bool {
	peer, _ := netip.ParseAddrPort(request.RemoteAddr)
	name, origin := hostname("//"+request.Host), request.Header.Get(echo.HeaderOrigin)
	host, _ := netip.ParseAddr(name)
	return peer.Addr().IsLoopback() && (host.IsLoopback() || name == "localhost") && (origin == "" || slices.Contains(s.CORSOrigins, origin)) &&
		!slices.ContainsFunc(proxyHeaders, func(name string) bool { return request.Header.Get(name) != "" })
}
