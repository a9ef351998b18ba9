package config

import (
	"net/url"
	"strings"
)

// Values of Provider.API.
const (
	APIChat      = "chat"
	APIResponses = "responses"
)

// reservedFields are the parts of a request to a model that extra_body may not replace.
var reservedFields = []string{"model", "messages", "input", "instructions", "tools", "stream", "store", "n"}

func (r *reader) checkLLM() {
	llm := r.config.LLM
	if !r.doc.has("llm") {
		r.require(r.config.APIKey == "" || r.faulty["llm"], "api_key", "say which provider this key is for: add [llm] with base_url and model")
		return
	}
	r.checkProvider("llm", llm.Provider)
	for i, fallback := range llm.Fallbacks {
		r.checkProvider(element("llm.fallbacks", i), fallback)
	}
	r.checkPositive("llm.max_rounds", llm.MaxRounds)
}

func (r *reader) checkProvider(key string, p Provider) {
	r.require(p.BaseURL != "", key+".base_url", `is required, such as "https://api.openai.com/v1"`)
	r.checkHTTPURL(key+".base_url", p.BaseURL)
	r.require(strings.TrimSpace(p.Model) != "", key+".model", "is required")
	r.checkHeaderValue(key+".api_key", p.APIKey)
	checkChoice(r, key+".api", p.API, APIChat, APIResponses)
	path, err := url.Parse(p.ChatPath)
	r.require(err == nil && path.Scheme == "" && path.Host == "", key+".chat_path", `must be a path such as "/v1/chat/completions"`)
	r.checkPositive(key+".max_tokens", p.MaxTokens)
	r.checkPositive(key+".context_tokens", p.ContextTokens)
	r.require(p.ContextTokens <= 0 || p.MaxTokens < p.ContextTokens, key+".max_tokens", "must be less than context_tokens")
	r.require(p.Temperature == nil || *p.Temperature >= 0 && *p.Temperature <= 2, key+".temperature", "must be from 0 to 2")
	for _, name := range reservedFields {
		_, set := p.ExtraBody[name]
		r.require(!set, key+".extra_body."+name, "is set by Countersign and cannot be replaced")
	}
}
