package llm

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"countersign/internal/config"
	"countersign/internal/core"
)

const (
	defaultDeadline = 10 * time.Minute
	defaultSilence  = 2 * time.Minute

	defaultContextTokens = 128_000
	// Ollama cuts an oversized prompt without a word, so its smallest default is assumed.
	ollamaContextTokens = 4096
	ollamaPort          = "11434"
	// replyTokens is the most room that is kept for a reply when max_tokens is not set.
	replyTokens = 8192

	// maxShrinks is how often a transcript is halved for a provider that says it is too long.
	maxShrinks = 3
)

// provider is one configured model, and what has been learned about it.
type provider struct {
	config.Provider
	// name is for people. origin marks the extras that this provider wrote.
	name, origin string
	endpoint     *url.URL
	protocol     protocol
	http         *http.Client

	// inputTokens is the context without the room for the reply.
	inputTokens       int
	deadline, silence time.Duration

	quirks atomic.Uint32
	health health
}

func newProvider(settings config.Provider, client *http.Client) *provider {
	if settings.API == "" {
		settings.API = config.APIChat
		if strings.HasPrefix(settings.Model, "gpt-6") { // it reasons by default, and then takes tools only there
			settings.API = config.APIResponses
		}
	}
	endpoint := endpointOf(settings)
	if endpoint.Port() == ollamaPort {
		settings.ContextTokens = cmp.Or(settings.ContextTokens, ollamaContextTokens)
	}
	settings.ContextTokens = cmp.Or(settings.ContextTokens, defaultContextTokens)
	reply := cmp.Or(settings.MaxTokens, min(settings.ContextTokens/4, replyTokens))
	if reply >= settings.ContextTokens { // only beside an assumed context
		reply = settings.ContextTokens / 2
	}
	p := &provider{
		Provider:    settings,
		name:        settings.Model + " at " + endpoint.Host,
		origin:      core.Digest(endpoint.Host, endpoint.Path, settings.Model)[:16],
		endpoint:    endpoint,
		protocol:    chatProtocol{},
		http:        client,
		inputTokens: settings.ContextTokens - reply,
		deadline:    cmp.Or(settings.Timeout.Duration, defaultDeadline),
		silence:     cmp.Or(settings.Timeout.Duration, defaultSilence),
		health:      health{now: time.Now},
	}
	if settings.API == config.APIResponses {
		p.protocol = responsesProtocol{}
	}
	p.quirks.Store(uint32(knownQuirks(settings, endpoint.Hostname())))
	return p
}

// ask gets one reply, unless the provider has asked to be left alone.
func (p *provider) ask(ctx context.Context, request Request) (Reply, *failure) {
	if wait := p.health.wait(); wait > 0 {
		return Reply{}, transient("it asked not to be called for another %s", max(wait.Round(time.Second), time.Second))
	}
	started := p.health.now()
	reply, failed := p.negotiate(ctx, request)
	if failed != nil && ctx.Err() != nil {
		failed = &failure{cause: ctx.Err().Error()} // not the provider's fault
	}
	p.health.record(started, failed)
	return reply, failed
}

// negotiate sends the request, and sends it again only when a refusal says what to change.
func (p *provider) negotiate(ctx context.Context, request Request) (Reply, *failure) {
	quirks, budget := quirk(p.quirks.Load()), p.inputTokens
	fixed := fixedTokens(request)
	var overflow *failure
	for shrinks := 0; ; {
		own := ownExtras(request.Messages, p.origin, quirks)
		messages, tokens, fits := fit(own, budget-fixed)
		if !fits {
			return Reply{}, cmp.Or(overflow, p.tooLarge(fixed+tokens))
		}
		got, failed := p.exchange(ctx, prompt{request.System, messages, request.Functions, quirks}, request.OnText)
		if failed == nil {
			p.quirks.Or(uint32(quirks &^ staleExtras))
			return got.reply(p, request.Messages, fixed+tokens), nil
		}
		if got.text.Len() > 0 && request.OnRestart != nil && ctx.Err() == nil {
			request.OnRestart()
		}
		switch demanded := failed.demands() &^ quirks; {
		case failed.overflow && shrinks < maxShrinks:
			overflow, budget = failed, fixed+halfway(own, tokens)
			shrinks++
		case demanded != 0:
			quirks |= demanded
		default:
			return Reply{}, failed
		}
	}
}

func (p *provider) tooLarge(tokens int) *failure {
	advice := "shorten it, or raise context_tokens if the model has more"
	if p.endpoint.Port() == ollamaPort {
		advice = "shorten it, or start Ollama with a larger OLLAMA_CONTEXT_LENGTH and set context_tokens to match"
	}
	return &failure{cause: fmt.Sprintf(
		"the request is too large: with its instructions and tools it needs about %d tokens, and a context of %d leaves room for %d; %s",
		tokens, p.ContextTokens, p.inputTokens, advice)}
}
