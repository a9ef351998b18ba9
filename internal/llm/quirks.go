package llm

import (
	"regexp"
	"strings"

	"countersign/internal/config"
)

// quirk is a set of ways in which a provider departs from the plain protocol. A model's name does not tell them,
// since gateways and deployments rename models. So they come from the host, or from the provider's own refusal.
type quirk uint32

const (
	// wantsCompletionTokens: the limit is max_completion_tokens. That is no default, as Ollama ignores it.
	wantsCompletionTokens quirk = 1 << iota
	// refusesTemperature: the model reasons, and takes no temperature.
	refusesTemperature
	// refusesStreamOptions: the server does not know stream_options.
	refusesStreamOptions
	// wantsReasoning: DeepSeek needs reasoning_content on every turn, even one that another model wrote.
	wantsReasoning
	// wantsSignatures: Gemini needs a thought signature on every turn of calls, likewise.
	wantsSignatures
	// staleExtras: the provider can no longer read what it wrote, as after a change of key. It holds for one request.
	staleExtras
)

var refusals = map[quirk]*regexp.Regexp{
	wantsCompletionTokens: regexp.MustCompile(`(?i)use .?max_completion_tokens`),
	refusesTemperature:    regexp.MustCompile(`(?i)unsupported.{0,20}temperature|temperature.{0,40}not support`),
	refusesStreamOptions:  regexp.MustCompile(`stream_options`),
	wantsReasoning:        regexp.MustCompile(`(?i)reasoning_content.{0,60}(must be passed|missing)|missing.{0,10}reasoning_content`),
	wantsSignatures:       regexp.MustCompile(`(?i)missing.{0,10}thought.signature`),
	staleExtras:           regexp.MustCompile(`(?i)invalid_encrypted_content|(corrupted|invalid) thought.signature|thought.signature is not valid`),
}

func (q quirk) has(other quirk) bool { return q&other != 0 }

// knownQuirks saves the first refusal where the host is known.
func knownQuirks(p config.Provider, host string) quirk {
	switch {
	case host == "api.openai.com" || p.AzureAPIVersion != "":
		return wantsCompletionTokens
	case host == "api.deepseek.com":
		return wantsReasoning
	case strings.HasSuffix(host, ".googleapis.com") && strings.Contains(p.Model, "gemini"):
		return wantsSignatures
	}
	return 0
}

// demands returns the quirks that a refusal names.
func (f *failure) demands() (demanded quirk) {
	for quirk, refusal := range refusals {
		if !f.retryable && refusal.MatchString(f.cause) {
			demanded |= quirk
		}
	}
	return demanded
}
