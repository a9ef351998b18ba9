package api

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/assert"
)

func siteRequest(address, origin string) *http.Request {
	request := httptest.NewRequest(http.MethodPost, address, nil)
	request.Header.Set("Origin", origin)
	return request
}

func TestInstallationsOnOneHostHaveTheirOwnCookies(t *testing.T) {
	name := func(address string) string { return Site{}.cookieName(siteRequest(address, ""), cookieSession) }
	assert.NotEqual(t, name("http://localhost:9753/"), name("http://localhost:9754/"))
	assert.Equal(t, name("http://localhost:9753/"), name("http://localhost:9753/api/me"))
}

func TestBehindAProxyWithTLS(t *testing.T) {
	site := Site{PublicURL: "https://pay.example"}
	for _, forwarded := range []string{"http://pay.example/", "http://127.0.0.1:9753/"} {
		assert.True(t, site.fromOwnPage(siteRequest(forwarded, "https://pay.example")), forwarded)
		for _, origin := range []string{"http://pay.example", "https://pay.example:8443", "https://wiki.pay.example"} {
			assert.False(t, site.fromOwnPage(siteRequest(forwarded, origin)), origin)
		}
		recorded := httptest.NewRecorder()
		site.setCookie(echo.New().NewContext(siteRequest(forwarded, ""), recorded), cookieSession, "secret", time.Hour)
		assert.Regexp(t, `^__Host-\w+=secret; Path=/; Max-Age=3600; HttpOnly; Secure; SameSite=Lax$`, recorded.Header().Get("Set-Cookie"))
	}
	assert.True(t, site.answersTo("PAY.example:443"))
}
