package e2e

import (
	"net/http"
	"net/url"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/testkit/oidctest"
	"countersign/internal/testkit/rig"
)

func TestSignInAtTheFirstStart(t *testing.T) {
	t.Parallel()
	s, provider := rig.New(t), oidctest.New(t)
	provider.Close()
	config := s.Config(signinProviderConfig(provider))
	s.Write("agent.toml", config)
	onTerminal := func(until string) string {
		terminal := rig.OnTerminal(t, s.Command("serve")).Expect(until)
		assert.Zero(t, terminal.Type("\x03").Code())
		return terminal.Screen()
	}
	printed := regexp.MustCompile(`http://\S+(/signin\?code=(\w+))`).FindStringSubmatch(onTerminal("code="))
	require.NotNil(t, printed)
	link, code := printed[1], url.Values{"code": {printed[2]}}.Encode()

	s.Write("agent.toml", "session_life = \"5s\"\n"+config)
	s.Launch()
	assert.NotContains(t, s.Log(), "code=", "a log gets no link")
	visitor := s.Visitor(t)
	assert.Contains(t, visitor.Get(link).Body, "It works once")
	assert.Equal(t, http.StatusUnauthorized, visitor.Get("/api/me").Status, "fetching the link does not use it")
	entered := visitor.Send(http.MethodPost, "/signin", code)
	assert.Equal(t, "admin", signinDecode[core.User](t, visitor.Get("/api/me")).ID)
	assert.Contains(t, s.Visitor(t).Send(http.MethodPost, "/signin", code).Body, "has been used")
	assert.Contains(t, s.Visitor(t).Get("/signin/oidc").Body, "cannot be reached", "a provider that is down stops nothing else")

	cookie, err := http.ParseSetCookie(entered.Header.Get("Set-Cookie"))
	require.NoError(t, err)
	rig.Until(t, "the session to expire", func() bool {
		return s.Visitor(t).Get("/api/me", "Cookie", cookie.Name+"="+cookie.Value).Status == http.StatusUnauthorized
	})
}
