package llm

import (
	"encoding/json"
	"slices"

	"countersign/internal/core"
)

// extra is core.Message.Extra: what a provider wrote beside its answer, and needs back.
type extra struct {
	// Origin names the endpoint and the model. No other is sent any of this.
	Origin string `json:"origin"`
	// Reasoning goes back in the field that it came in.
	Reasoning      string `json:"reasoning,omitempty"`
	ReasoningField string `json:"reasoning_field,omitempty"`
	// Calls holds the extra_content of each call, in order, such as Gemini's thought signature.
	Calls []json.RawMessage `json:"calls,omitempty"`
	// Items is the whole output of the Responses API, encrypted reasoning included.
	Items []json.RawMessage `json:"items,omitempty"`
}

func (d *draft) extra(origin string) json.RawMessage {
	kept := extra{Origin: origin, Reasoning: d.reasoning.String(), ReasoningField: d.reasoningField, Items: d.items}
	if slices.ContainsFunc(d.calls, func(call *draftCall) bool { return present(call.extra) }) {
		for _, call := range d.calls {
			kept.Calls = append(kept.Calls, call.extra)
		}
	}
	if kept.ReasoningField == "" && len(kept.Calls) == 0 && len(kept.Items) == 0 {
		return nil
	}
	encoded, _ := core.Encode(kept) // every raw part came out of the JSON decoder
	return encoded
}

// extraOf reads a message's extra. One that cannot be read is as good as none.
func extraOf(message core.Message) extra {
	var kept extra
	if len(message.Extra) == 0 || json.Unmarshal(message.Extra, &kept) != nil {
		return extra{}
	}
	return kept
}

// ownExtras copies messages without the extras that another provider wrote.
func ownExtras(messages []core.Message, origin string, quirks quirk) []core.Message {
	own := slices.Clone(messages)
	for i := range own {
		if quirks.has(staleExtras) || extraOf(own[i]).Origin != origin {
			own[i].Extra = nil
		}
	}
	return own
}
