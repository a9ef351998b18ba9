package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/auth"
	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/oidctest"
	"countersign/internal/testkit/rig"
)

const signinSharedOrigin = "tauri://localhost"

func TestSignIn(t *testing.T) {
	t.Parallel()
	s, provider := newLedger(t), oidctest.New(t)
	s.Write("agent.toml", fmt.Sprintf("cors_origins = [%q]\n", signinSharedOrigin)+s.Config(signinProviderConfig(provider)))
	s.Start()
	runScenarios(t, s, map[string]scenario{
		"a session does what its key does":       signinActsAsKey,
		"a session ends with what it stands on":  signinEnds,
		"other sites' pages are turned away":     signinOtherSites,
		"an unknown host name needs a key":       signinHosts,
		"signing in leads only to our own pages": signinRedirects,
	})
	t.Run("through a provider", func(t *testing.T) { signinProviderCases(t, s, provider) })
	t.Run("in a browser", func(t *testing.T) { signinInBrowser(t, s, provider) })
	t.Run("guessing is limited, and locks nobody out", func(t *testing.T) { signinGuessing(t, s) })
}

func signinDecode[T any](t testing.TB, reply rig.Reply) (value T) {
	t.Helper()
	require.Less(t, reply.Status, 300, reply.Body)
	require.NoError(t, json.Unmarshal([]byte(reply.Body), &value))
	return value
}

func signinActsAsKey(t *testing.T, s *rig.Service, alice, bob rig.Person) {
	entered := s.Visitor(t).Send(http.MethodPost, "/signin", "key="+url.QueryEscape("\uFEFF "+alice.Key+"\r\n"))
	cookie, err := http.ParseSetCookie(entered.Header.Get("Set-Cookie"))
	require.NoError(t, err)
	assert.True(t, cookie.HttpOnly)
	assert.Equal(t, http.SameSiteLaxMode, cookie.SameSite)
	assert.Equal(t, 12*60*60, cookie.MaxAge)
	assert.Equal(t, http.StatusUnauthorized, s.Visitor(t).Get("/api/me", "Authorization", "Bearer "+cookie.Value).Status, "a session is no key")
	assert.Equal(t, http.StatusUnauthorized, s.Visitor(t).Get("/api/me", "Cookie", cookie.Name+"="+alice.Key).Status, "a key is no session")

	asker := alice.SignIn()
	assert.Equal(t, rig.Get[core.Principal](alice, "/api/me"), signinDecode[core.Principal](t, asker.Get("/api/me")))
	assert.Equal(t, http.StatusForbidden, asker.Get("/api/admin/users").Status)
	task := signinDecode[core.Task](t, asker.Send(http.MethodPost, "/api/tasks", asJSON(t, tasks.Submission{Plan: rig.Plan(payStep), Confirmed: true})))
	request := bob.Request(task, core.KindApprove)
	asker.Send(http.MethodPost, "/signin/out", "")
	signinDecode[core.Request](t, bob.SignIn().Send(http.MethodPost, rig.DecisionPath(request), asJSON(t, tasks.Ballot{Decision: core.DecisionApprove, Digest: request.Digest})))
	alice.Await(task, core.StatusSucceeded)

	narrow := bob
	narrow.Key = rig.Post[auth.Issued](s.Admin(t), "/api/admin/users/"+bob.ID+"/keys", `{"name": "narrow", "roles": []}`).Secret
	assert.Empty(t, signinDecode[core.Principal](t, narrow.SignIn().Get("/api/me")).Roles)
}

func signinEnds(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	admin := s.Admin(t)
	for name, end := range map[string]func(user string, visitor rig.Visitor){
		"rotated": func(user string, _ rig.Visitor) { admin.Do(http.MethodPost, user+"/keys/default/rotate", nil) },
		"revoked": func(user string, _ rig.Visitor) { admin.Do(http.MethodDelete, user+"/keys/default", nil) },
		"disabled, even if enabled again": func(user string, _ rig.Visitor) {
			admin.Do(http.MethodPatch, user, `{"disabled": true}`)
			admin.Do(http.MethodPatch, user, `{"disabled": false}`)
		},
		"signed out": func(_ string, visitor rig.Visitor) { visitor.Send(http.MethodPost, "/signin/out", "") },
		"replaced":   func(_ string, visitor rig.Visitor) { visitor.Send(http.MethodPost, "/signin", "key="+alice.Key) },
	} {
		person := s.User(t, "dana", rig.Finance)
		visitor := person.SignIn()
		address, _ := url.Parse(s.URL())
		copied := visitor.HTTP.Jar.Cookies(address)[0].String()
		require.Equal(t, http.StatusOK, s.Visitor(t).Get("/api/me", "Cookie", copied).Status)
		end("/api/admin/users/"+person.ID, visitor)
		assert.Equal(t, http.StatusUnauthorized, s.Visitor(t).Get("/api/me", "Cookie", copied).Status, name)
	}

	visitor, waiting := alice.SignIn(), alice.Run(payStep)
	visitor.HTTP.Timeout = rig.Patience
	stream, err := visitor.HTTP.Get(s.URL() + "/api/tasks/" + waiting.ID + "/events")
	require.NoError(t, err)
	defer stream.Body.Close()
	require.Equal(t, http.StatusOK, stream.StatusCode)
	visitor.Send(http.MethodPost, "/signin/out", "")
	_, err = io.ReadAll(stream.Body)
	assert.NoError(t, err, "a stream ends with its session")
	assert.Equal(t, core.StatusWaiting, alice.Task(waiting).Status)
}

func signinOtherSites(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	visitor, body := alice.SignIn(), asJSON(t, tasks.Submission{Plan: rig.Plan(postStep), Confirmed: true})
	for _, origin := range []string{"", "null", "https://other.example", s.Ledger.URL, signinSharedOrigin} {
		for _, path := range []string{"/api/tasks", "/signin/out"} {
			assert.Equal(t, http.StatusForbidden, visitor.Send(http.MethodPost, path, body, "Origin", origin).Status, "%s from %q", path, origin)
		}
		assert.Equal(t, http.StatusForbidden, s.Visitor(t).Send(http.MethodPost, "/signin", "key="+alice.Key, "Origin", origin).Status, origin)
	}
	assert.Empty(t, rig.List[core.Task](alice, "/api/tasks"))
	assert.Equal(t, http.StatusForbidden, visitor.Get("/api/me", "Origin", signinSharedOrigin).Status, "cors_origins get no session")

	withKey := func(origin string) rig.Reply {
		return s.Visitor(t).Get("/api/me", "Origin", origin, "Authorization", "Bearer "+alice.Key)
	}
	assert.Contains(t, withKey("https://other.example").Body, "cors_origins")
	assert.Equal(t, http.StatusOK, withKey(signinSharedOrigin).Status)
	preflight := s.Visitor(t).Send(http.MethodOptions, "/api/tasks", "", "Origin", signinSharedOrigin,
		"Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization")
	assert.Equal(t, http.StatusNoContent, preflight.Status)
	assert.Equal(t, signinSharedOrigin, preflight.Header.Get("Access-Control-Allow-Origin"))
	assert.Equal(t, "authorization", preflight.Header.Get("Access-Control-Allow-Headers"))
	assert.Empty(t, preflight.Header.Get("Access-Control-Allow-Credentials"))
	assert.Contains(t, visitor.Get("/signin").Header.Get("Content-Security-Policy"), "frame-ancestors 'none'")
}

func signinHosts(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	visitor, key := s.Visitor(t), "Bearer "+alice.Key
	for host, status := range map[string]int{"localhost:1": 200, "LOCALHOST.": 200, "[::1]:9753": 200, "rebound.example": 403, "127.0.0.1.example": 403} {
		assert.Equal(t, status, visitor.Get("/signin", "Host", host).Status, host)
	}
	assert.Contains(t, visitor.Get("/api/me", "Host", "rebound.example").Body, "public_url")
	assert.Equal(t, http.StatusUnauthorized, visitor.Get("/signin", "Host", "rebound.example", "Authorization", "Bearer none").Status)
	assert.Equal(t, http.StatusOK, visitor.Get("/health", "Host", "countersign").Status)
	assert.Equal(t, http.StatusOK, visitor.Get("/api/me", "Host", "countersign", "Authorization", key).Status)
	assert.Equal(t, http.StatusForbidden, visitor.Get("/api/me", "Host", "rebound.example", "Origin", "http://rebound.example", "Authorization", key).Status)
}

func signinRedirects(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	assert.Equal(t, "/signin?next=%2Frequests%2F1%3Fa%3Db", s.Visitor(t).Get("/requests/1?a=b", "Accept", "text/html").Header.Get("Location"))
	assert.Equal(t, http.StatusUnauthorized, s.Visitor(t).Get("/api/me").Status)
	for next, want := range map[string]string{
		"/requests/1?a=b": "/requests/1?a=b", "": "/", "https://other.example": "/", "//other.example": "/",
		`/\other.example`: "/", "/\t/other.example": "/", "javascript:void(0)": "/", "/" + strings.Repeat("a", 2000): "/",
	} {
		assert.Equal(t, want, s.Visitor(t).Send(http.MethodPost, "/signin?next="+url.QueryEscape(next), "key="+alice.Key).Header.Get("Location"), next)
	}
	assert.NotContains(t, s.Visitor(t).Get("/signin?code="+url.QueryEscape(`"><b>`)+"&next="+url.QueryEscape(`/"><b>`)).Body, "<b>")
}

func signinGuessing(t *testing.T, s *rig.Service) {
	alice, _ := s.Pair(t)
	guess := func(key string) int { return s.Visitor(t).Send(http.MethodPost, "/signin", "key="+key).Status }
	guesses := 0
	rig.Until(t, "the limit", func() bool {
		guesses++
		status := guess(fmt.Sprint("wrong", guesses))
		require.Contains(t, []int{http.StatusUnauthorized, http.StatusTooManyRequests}, status)
		return status == http.StatusTooManyRequests
	})
	assert.Equal(t, http.StatusOK, alice.SignIn().Get("/api/me").Status)
	assert.Equal(t, alice.ID, rig.Get[core.Principal](alice, "/api/me").ID)
}
