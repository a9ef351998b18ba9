package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/browser"
	"countersign/internal/testkit/oidctest"
	"countersign/internal/testkit/rig"
)

func signinProviderConfig(provider *oidctest.Provider) string {
	return fmt.Sprintf(`
[oidc]
issuer = %q
client_id = %q
client_secret = %q
[[oidc.groups]]
name = "payables"
roles = ["finance"]
namespaces = [%q]
[[oidc.groups]]
name = "controllers"
roles = ["approver"]
namespaces = [%[4]q]
`, provider.URL, oidctest.ClientID, oidctest.ClientSecret, rig.Finance)
}

func signinClaims(name string, groups ...string) oidctest.Claims {
	return oidctest.Claims{"sub": "id-of-" + name, "email": name + "@acme.example", "groups": groups}
}

// signinTrip goes to the provider, and returns the address that it sends the visitor back to.
func signinTrip(visitor rig.Visitor) string {
	return visitor.Get(visitor.Get("/signin/oidc?next=/api/me").Header.Get("Location")).Header.Get("Location")
}

func signinProviderCases(t *testing.T, s *rig.Service, provider *oidctest.Provider) {
	admin := s.Admin(t)
	arrive := func(claims oidctest.Claims) (rig.Visitor, int) {
		provider.Vouch(claims)
		visitor := s.Visitor(t)
		return visitor, visitor.Get(signinTrip(visitor)).Status
	}
	refused := func(status int, claims oidctest.Claims, why string) {
		visitor, got := arrive(claims)
		assert.Equal(t, status, got, why)
		assert.Equal(t, http.StatusUnauthorized, visitor.Get("/api/me").Status, why)
	}
	me := func(visitor rig.Visitor) core.User { return signinDecode[core.User](t, visitor.Get("/api/me")) }

	erin, _ := arrive(signinClaims("erin", "payables", "controllers", "book club"))
	assert.Equal(t, core.User{ID: "erin@acme.example", Roles: []string{"finance", "approver"}, Namespaces: []core.Namespace{rig.Finance}}, me(erin))
	ran := erin.Send(http.MethodPost, "/api/tasks?wait=60s", asJSON(t, tasks.Submission{Plan: rig.Plan(postStep), Confirmed: true}))
	assert.Equal(t, core.StatusSucceeded, signinDecode[core.Task](t, ran).Status)

	renamed, _ := arrive(oidctest.Claims{"sub": "id-of-erin", "email": "new@acme.example", "groups": "payables"})
	assert.Equal(t, "erin@acme.example", me(renamed).ID, "the subject counts, not the name")
	assert.Equal(t, []string{"finance"}, me(erin).Roles, "earlier sessions lose a role too")

	local := s.User(t, "frank", rig.Finance, "controller")
	for _, name := range []string{"admin", local.ID, strings.ToUpper(local.ID), "erin@acme.example", "", "(system)"} {
		refused(http.StatusConflict, oidctest.Claims{"sub": "claims-to-be-" + name, "email": name, "groups": "payables"}, name)
	}
	assert.Equal(t, []string{"controller"}, rig.Get[core.User](local, "/api/me").Roles)

	for name, value := range (oidctest.Claims{
		"nonce": "another", "aud": "another", "azp": "another", "iss": "https://other.example", "exp": 1, "sub": "", "email_verified": false, oidctest.Forged: true,
	}) {
		claims := signinClaims("gus", "payables")
		maps.Copy(claims, oidctest.Claims{name: value})
		refused(http.StatusUnauthorized, claims, name)
	}
	refused(http.StatusUnauthorized, nil, "denied at the provider")
	refused(http.StatusForbidden, signinClaims("gus", "book club"), "no mapped group")
	admin.Refused(http.StatusNotFound, "no user", http.MethodGet, "/api/admin/users/gus@acme.example", nil)

	provider.Vouch(signinClaims("hana", "payables"))
	hana, other := s.Visitor(t), s.Visitor(t)
	hers, _ := url.Parse(signinTrip(hana))
	assert.Equal(t, http.StatusUnauthorized, other.Get(hers.String()).Status, "a browser that began no trip")
	theirs, _ := url.Parse(signinTrip(other))
	swapped := url.Values{"state": theirs.Query()["state"], "code": hers.Query()["code"]}
	assert.Equal(t, http.StatusUnauthorized, other.Get(theirs.Path+"?"+swapped.Encode()).Status, "another's code fails PKCE")
	back := signinTrip(hana)
	require.Equal(t, "/api/me", hana.Get(back).Header.Get("Location"))
	assert.Equal(t, http.StatusUnauthorized, hana.Get(back).Status, "a trip ends once")

	admin.Do(http.MethodPatch, "/api/admin/users/hana@acme.example", `{"disabled": true}`)
	refused(http.StatusForbidden, signinClaims("hana", "payables"), "disabled here")
	refused(http.StatusForbidden, signinClaims("erin"), "out of every group")
	assert.Equal(t, http.StatusUnauthorized, erin.Get("/api/me").Status)
	assert.Empty(t, rig.Get[core.User](admin, "/api/admin/users/erin@acme.example").Roles)
}

func signinInBrowser(t *testing.T, s *rig.Service, provider *oidctest.Provider) {
	alice, _ := s.Pair(t)
	page := browser.New(t).Page(t)
	page.Expect("status of 401")
	page.Go(s.URL() + "/signin?next=/signin")
	page.Screenshot("signin")
	page.Phone()
	page.Dark(true)
	page.Click("a", "中文")
	page.See("您的密钥")
	page.Fill("#key", "wrong")
	page.Click("form button")
	page.See("密钥无效")
	assert.LessOrEqual(t, browser.Eval[int](page, "document.documentElement.scrollWidth"), 390)
	page.Screenshot("signin-phone-dark-chinese")

	page.Desktop()
	page.Language("zh-CN")
	page.Go(s.URL() + "/signin")
	page.See("登录")
	page.Language("en")
	page.SignIn(s.URL()+"/signin?next=/signin", alice.Key)
	page.See("You are signed in", alice.ID)
	assert.Empty(t, browser.Eval[string](page, "document.cookie"), "no script can read the session")
	page.Click("button", "Sign out")
	page.See("Your key")

	provider.Vouch(signinClaims("ivy", "controllers"))
	page.Go(s.URL() + "/signin?next=/signin")
	page.Click("#provider")
	page.See("You are signed in", "ivy@acme.example")
}
