package llm

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"countersign/internal/config"
)

func TestEndpoints(t *testing.T) {
	for _, c := range []struct {
		settings config.Provider
		want     string
	}{
		{config.Provider{}, "/v1/chat/completions"},
		{config.Provider{BaseURL: "/"}, "/v1/chat/completions"},
		{config.Provider{BaseURL: "/v1/"}, "/v1/chat/completions"},
		{config.Provider{BaseURL: "/compatible-mode"}, "/compatible-mode/v1/chat/completions"},
		{config.Provider{BaseURL: "/v1beta/openai/"}, "/v1beta/openai/chat/completions"},
		{config.Provider{BaseURL: "/api/paas/v4"}, "/api/paas/v4/chat/completions"},
		{config.Provider{BaseURL: "/chat/completions"}, "/chat/completions"},
		{config.Provider{BaseURL: "/v1?team=a"}, "/v1/chat/completions?team=a"},
		{config.Provider{ChatPath: "chat/completions"}, "/chat/completions"},
		{config.Provider{BaseURL: "/v1", ChatPath: "/v1/chat/completions"}, "/v1/chat/completions"},
		{config.Provider{BaseURL: "/v1", ChatPath: "/text/chat?group=1"}, "/v1/text/chat?group=1"},
		{config.Provider{Model: "gpt-6-astra", ChatPath: "/v1/chat/completions"}, "/v1/responses"},
		{config.Provider{Model: "gpt-6-sol", API: "chat"}, "/v1/chat/completions"},
		{config.Provider{API: "responses"}, "/v1/responses"},
		{config.Provider{Model: "gpt-3.5:eu", AzureAPIVersion: "2024-10-21"}, "/openai/deployments/gpt-3.5:eu/chat/completions?api-version=2024-10-21"},
		{config.Provider{BaseURL: "/openai", API: "responses", AzureAPIVersion: "preview"}, "/openai/responses?api-version=preview"},
	} {
		c.settings.BaseURL = "https://models.example" + c.settings.BaseURL
		assert.Equal(t, "https://models.example"+c.want, newProvider(c.settings, nil).endpoint.String())
	}
}

func TestAzure(t *testing.T) {
	provider := newPeer(t, sayOK)
	settings := provider.settings("payments")
	settings.APIKey, settings.AzureAPIVersion, settings.MaxTokens = "the-key", "2024-10-21", 500
	mustComplete(t, clientOf(settings), asking("Hi"))
	last := provider.last()
	assert.Equal(t, "/openai/deployments/payments/chat/completions?api-version=2024-10-21", last.RequestURI)
	assert.Equal(t, []string{"the-key", ""}, []string{last.Header.Get("Api-Key"), last.Header.Get("Authorization")})
	assert.Equal(t, "500", last.at("max_completion_tokens"))
}
