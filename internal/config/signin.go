package config

import (
	"net/netip"
	"net/url"
	"strings"

	"countersign/internal/core"
)

// OIDC is the identity provider that people may sign in with. Without an issuer there is none.
type OIDC struct {
	Issuer       string   `toml:"issuer"`
	ClientID     string   `toml:"client_id"`
	ClientSecret string   `toml:"client_secret"`
	Scopes       []string `toml:"scopes"`
	UserClaim    string   `toml:"user_claim"`
	GroupsClaim  string   `toml:"groups_claim"`
	Groups       []Group  `toml:"groups"`
}

// Group gives the members of one of the provider's groups roles over namespaces.
type Group struct {
	Name       string           `toml:"name"`
	Roles      []string         `toml:"roles"`
	Namespaces []core.Namespace `toml:"namespaces"`
}

func (r *reader) checkSignIn() {
	c := r.config
	if c.PublicURL != "" {
		c.PublicURL = r.origin("public_url", c.PublicURL)
		r.checkHTTPURL("public_url", c.PublicURL)
	}
	for i, origin := range c.CORSOrigins {
		if origin != "*" {
			c.CORSOrigins[i] = r.origin(element("cors_origins", i), origin)
		}
	}
	if r.doc.has("oidc") {
		r.checkOIDC(c.OIDC)
	}
}

// origin returns an address as a browser spells it in the header Origin.
func (r *reader) origin(key, text string) string {
	address, err := url.Parse(strings.ToLower(strings.TrimSuffix(text, "/")))
	if err != nil || address.Hostname() == "" || *address != (url.URL{Scheme: address.Scheme, Host: address.Host}) || address.Scheme == "" || strings.Contains(text, "*") {
		r.add(key, `must be a scheme and a host with no path or wildcard, such as "https://countersign.example.com"`)
		return text
	}
	return strings.TrimSuffix(address.String(), map[string]string{"http": ":80", "https": ":443"}[address.Scheme])
}

func (r *reader) checkOIDC(oidc OIDC) {
	r.checkHTTPURL("oidc.issuer", oidc.Issuer)
	if issuer, err := url.Parse(oidc.Issuer); err == nil && issuer.Scheme == "http" {
		address, _ := netip.ParseAddr(issuer.Hostname())
		r.require(address.IsLoopback() || issuer.Hostname() == "localhost", "oidc.issuer", "must start with https://, unless it is on this machine")
	}
	r.require(oidc.ClientID != "", "oidc.client_id", "is required")
	placed := false
	for i, group := range oidc.Groups {
		key := element("oidc.groups", i)
		r.require(group.Name != "", key+".name", `is required: a group at the provider, or "*" for everyone there`)
		// An empty list must not quietly mean all of a person's namespaces.
		r.require(len(group.Namespaces) > 0 || !r.doc.has(key+".namespaces"), key+".namespaces", "must not be empty")
		for j, role := range group.Roles {
			r.checkRole(element(key+".roles", j), role)
		}
		for j, namespace := range group.Namespaces {
			r.require(namespace.Check() == nil, element(key+".namespaces", j), `must be a path such as "org/acme/dept/finance", or "*"`)
			placed = true
		}
	}
	r.require(placed, "oidc.groups", "nobody could sign in: add an [[oidc.groups]] with a name and namespaces")
}
