package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOriginsAreSpelledAsBrowsersDo(t *testing.T) {
	c := mustParse(t, `public_url = "HTTPS://Pay.Example.com:443/"`+"\n"+`cors_origins = ["tauri://localhost", "http://localhost:8080/", "http://a.test:80", "*"]`)
	assert.Equal(t, "https://pay.example.com", c.PublicURL)
	assert.Equal(t, []string{"tauri://localhost", "http://localhost:8080", "http://a.test", "*"}, c.CORSOrigins)
}

func TestBadSignInSettingsAreNamed(t *testing.T) {
	const provider = "[oidc]\nissuer = \"https://id.example.com\"\nclient_id = \"c\"\n"
	for text, want := range map[string]string{
		`public_url = "https://example.com/countersign"`: "public_url: must be a scheme and a host",
		`public_url = "example.com"`:                     "public_url: must be a scheme and a host",
		`public_url = "ftp://example.com"`:               "public_url: must be a URL",
		`cors_origins = ["https://*.example.com"]`:       "cors_origins[0]: must be a scheme and a host",
		`cors_origins = ["null"]`:                        "cors_origins[0]: must be a scheme and a host",
		"[oidc]\nissuer = \"http://id.example.com\"":     "oidc.issuer: must start with https://",
		"[oidc]\nissuer = \"https://id.example.com\"":    "oidc.client_id: is required",
		provider: "nobody could sign in",
		provider + "[[oidc.groups]]\nname = \"g\"\nnamespaces = []":      "namespaces: must not be empty",
		provider + "[[oidc.groups]]\nname = \"g\"\nnamespaces = [\"/\"]": "namespaces[0]: must be a path",
	} {
		_, err := Parse("agent.toml", []byte(text))
		assert.ErrorContains(t, err, want, text)
	}
}
