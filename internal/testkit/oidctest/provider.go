// Package oidctest is an OpenID Connect provider on loopback, which holds its client to PKCE.
package oidctest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"
)

// The one client that the provider knows.
const (
	ClientID     = "countersign"
	ClientSecret = "oidctest-client-secret"
)

// Claims are those of an ID token.
type Claims = map[string]any

// Provider signs in whoever comes, as the person last given to Vouch.
type Provider struct {
	*httptest.Server
	key, strangersKey *ecdsa.PrivateKey

	mu     sync.Mutex
	next   Claims
	grants map[string]grant
}

type grant struct {
	asked  url.Values
	claims Claims
}

// Forged is a claim that has the token signed with a key that the provider does not publish.
const Forged = "forged"

// New starts a provider, which ends with the test.
func New(t testing.TB) *Provider {
	p := &Provider{grants: map[string]grant{}}
	for _, key := range []**ecdsa.PrivateKey{&p.key, &p.strangersKey} {
		var err error
		*key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		require.NoError(t, err)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, Claims{
			"issuer": p.URL, "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token",
			"jwks_uri": p.URL + "/keys", "id_token_signing_alg_values_supported": []string{"ES256"},
		})
	})
	routes.HandleFunc("GET /keys", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: p.key.Public(), Algorithm: "ES256", Use: "sig"}}})
	})
	routes.HandleFunc("GET /authorize", p.authorize)
	routes.HandleFunc("POST /token", p.token)
	p.Server = httptest.NewServer(routes)
	t.Cleanup(p.Close)
	return p
}

// Vouch sets the claims of the next sign-ins, which may replace the standard ones. With nil, they are denied.
func (p *Provider) Vouch(claims Claims) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.next = claims
}

func (p *Provider) authorize(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	asked, code := r.URL.Query(), rand.Text()
	back := url.Values{"state": {asked.Get("state")}}
	if p.next == nil || asked.Get("client_id") != ClientID || asked.Get("code_challenge_method") != "S256" {
		back.Set("error", "access_denied")
	} else {
		back.Set("code", code)
		p.grants[code] = grant{asked, p.next}
	}
	http.Redirect(w, r, asked.Get("redirect_uri")+"?"+back.Encode(), http.StatusFound)
}

func (p *Provider) token(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	granted, known := p.grants[r.FormValue("code")]
	delete(p.grants, r.FormValue("code"))
	id, secret, _ := r.BasicAuth()
	if !known || id != ClientID || secret != ClientSecret || r.FormValue("redirect_uri") != granted.asked.Get("redirect_uri") ||
		oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != granted.asked.Get("code_challenge") {
		reply(w, http.StatusBadRequest, Claims{"error": "invalid_grant"})
		return
	}
	claims := Claims{"iss": p.URL, "aud": ClientID, "nonce": granted.asked.Get("nonce"), "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, granted.claims)
	key := p.key
	if claims[Forged] != nil {
		key = p.strangersKey
	}
	signer, _ := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, nil)
	signed, _ := jwt.Signed(signer).Claims(claims).Serialize()
	reply(w, http.StatusOK, Claims{"access_token": rand.Text(), "token_type": "Bearer", "id_token": signed})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
