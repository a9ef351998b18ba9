package llm

import (
	"context"
	"encoding/json"

	"github.com/sashabaranov/go-openai"

	"countersign/internal/core"
)

// Stand-ins for a turn that another model wrote. The signature is the one that Gemini documents for this.
const (
	unknownReasoning = "(not recorded)"
	unknownSignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`
)

// chatProtocol is the Chat Completions API.
type chatProtocol struct{}

type chatCall struct {
	openai.ToolCall
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

func (chatProtocol) open(ctx context.Context, client *openai.Client) (events, error) {
	return client.CreateChatCompletionStream(ctx, openai.ChatCompletionRequest{})
}

func (chatProtocol) body(p *provider, asked prompt) map[string]any {
	var messages []map[string]any
	if asked.system != "" {
		messages = append(messages, map[string]any{"role": openai.ChatMessageRoleSystem, "content": asked.system})
	}
	for _, message := range asked.messages {
		messages = append(messages, chatMessage(message, asked.quirks))
	}
	body := map[string]any{"messages": messages}

	var tools []map[string]any
	for _, function := range asked.functions {
		tools = append(tools, map[string]any{"type": openai.ToolTypeFunction, "function": openai.FunctionDefinition{
			Name: function.Name, Description: function.Description, Parameters: portableSchema(function.Parameters),
		}})
	}
	if len(tools) > 0 {
		body["tools"] = tools
	}
	if !asked.quirks.has(refusesStreamOptions) {
		body["stream_options"] = openai.StreamOptions{IncludeUsage: true}
	}
	if p.MaxTokens > 0 {
		field := "max_tokens"
		if asked.quirks.has(wantsCompletionTokens) {
			field = "max_completion_tokens"
		}
		body[field] = p.MaxTokens
	}
	return body
}

// chatMessage always has content, even if empty: DeepSeek and Ollama refuse a message without.
func chatMessage(message core.Message, quirks quirk) map[string]any {
	sent := map[string]any{"role": message.Role, "content": portableText(message)}
	if message.Role == core.FromTool {
		sent["tool_call_id"] = message.CallID
	}
	if message.Role != core.FromAssistant {
		return sent
	}
	kept := extraOf(message)
	if quirks.has(wantsReasoning) {
		sent["reasoning_content"] = unknownReasoning
	}
	if kept.ReasoningField != "" {
		sent[kept.ReasoningField] = kept.Reasoning
	}
	calls := make([]chatCall, len(message.Calls))
	for i, call := range message.Calls {
		call = portableCall(call)
		calls[i].ToolCall = openai.ToolCall{
			ID: call.ID, Type: openai.ToolTypeFunction, Function: openai.FunctionCall{Name: call.Name, Arguments: call.Arguments},
		}
		if i < len(kept.Calls) && present(kept.Calls[i]) {
			calls[i].ExtraContent = kept.Calls[i]
		} else if i == 0 && quirks.has(wantsSignatures) {
			calls[i].ExtraContent = json.RawMessage(unknownSignature)
		}
	}
	if len(calls) > 0 {
		sent["tool_calls"] = calls
	}
	return sent
}
