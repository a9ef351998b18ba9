package llm

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"countersign/internal/config"
)

// demanding refuses with message until satisfied.
func demanding(message string, satisfied func(sent) bool) answer {
	return func(w http.ResponseWriter, request sent) {
		if satisfied(request) {
			sayOK(w, request)
		} else {
			refusal(message)(w, request)
		}
	}
}

func TestARefusalTeachesTheProvidersWays(t *testing.T) {
	for message, satisfied := range map[string]func(sent) bool{
		"Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.": func(s sent) bool {
			return s.at("max_tokens") == "" && s.at("max_completion_tokens") == "500"
		},
		"Unsupported value: 'temperature' does not support 0.2 with this model.": func(s sent) bool { return s.at("temperature") == "" },
		"Unrecognized request argument supplied: stream_options":                 func(s sent) bool { return s.at("stream_options") == "" },
		"The `reasoning_content` in the thinking mode must be passed back to the API.": func(s sent) bool {
			return len(s.at("messages", 1, "reasoning_content")) > len(`""`)
		},
		"Function call is missing a thought_signature in functionCall parts.": func(s sent) bool {
			return s.at("messages", 1, "tool_calls", 0, "extra_content", "google", "thought_signature") == `"skip_thought_signature_validator"`
		},
	} {
		t.Run(message, func(t *testing.T) {
			provider := newPeer(t, demanding(message, satisfied))
			settings := provider.settings("renamed-by-a-gateway")
			settings.MaxTokens, settings.Temperature = 500, new(0.2)
			client := clientOf(settings)
			fromAnotherModel := after(asking("Pay"), calling("a", "pay", "{}"), "paid")
			mustComplete(t, client, fromAnotherModel)
			mustComplete(t, client, fromAnotherModel)
			assert.Equal(t, 3, provider.count(), "only the first request is refused")
		})
	}
}

func TestAChangeThatDoesNotHelpIsNotKept(t *testing.T) {
	provider := newPeer(t, refusal("Bad input: stream_options"), refusal("Bad input: stream_options"), sayOK)
	client := provider.client()
	assert.Contains(t, mustFail(t, client, asking("Hi")).Message, "Bad input")
	mustComplete(t, client, asking("Hi"))
	assert.NotEmpty(t, provider.last().at("stream_options"))
}

func TestKnownHostsNeedNoRefusal(t *testing.T) {
	for address, want := range map[string]quirk{
		"https://api.openai.com":                                  wantsCompletionTokens,
		"https://api.deepseek.com":                                wantsReasoning,
		"https://generativelanguage.googleapis.com/v1beta/openai": wantsSignatures,
		"http://127.0.0.1:11434":                                  0,
	} {
		assert.Equal(t, want, quirk(newProvider(config.Provider{BaseURL: address, Model: "gemini-3"}, nil).quirks.Load()), address)
	}
}

func TestExtrasGoBackOnlyToTheirWriter(t *testing.T) {
	for _, field := range []string{"reasoning_content", "reasoning"} { // DeepSeek's name, and vLLM's
		writer := newPeer(t, streamed(
			delta(`{"`+field+`":"private "}`), delta(`{"`+field+`":"thought"}`),
			fragments(`{"index":0,"id":"a","function":{"name":"pay"},"extra_content":{"google":{"thought_signature":"private-signature"}}}`),
			fragments(`{"index":1,"id":"b","function":{"name":"pay"}}`), finish("tool_calls"), done), sayOK)
		request := asking("Pay")
		request.OnText = func(piece string) { assert.NotContains(t, piece, "private") }
		request = after(request, mustComplete(t, writer.client(), request).Message, "paid")

		mustComplete(t, writer.client(), request) // a new client, as after a restart
		assert.Equal(t, `"private thought"`, writer.last().at("messages", 1, field))
		assert.Equal(t, 1, strings.Count(writer.last().body, "private thought"))
		assert.JSONEq(t, `{"google":{"thought_signature":"private-signature"}}`, writer.last().at("messages", 1, "tool_calls", 0, "extra_content"))
		assert.Empty(t, writer.last().at("messages", 1, "tool_calls", 1, "extra_content"))

		mustComplete(t, clientOf(writer.settings("another-model")), request)
		assert.NotContains(t, writer.last().body, "private")
		other := newPeer(t, sayOK)
		mustComplete(t, other.client(), request)
		assert.NotRegexp(t, "private|reasoning|extra_content", other.last().body)
	}
}
