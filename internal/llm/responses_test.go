package llm

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
)

const (
	reasoningItem = `{"id":"rs_1","type":"reasoning","summary":[],"encrypted_content":"gAAAA==","future":12345678901234567890}`
	messageItem   = `{"id":"msg_1","type":"message","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"Paying."}]}`
	payItem       = `{"id":"fc_1","type":"function_call","call_id":"call_1","name":"pay","arguments":"{\"n\":1.10}"}`
)

func responseOf(status string, items ...string) string {
	return `{"status":"` + status + `","error":null,"output":[` + strings.Join(items, ",") + `],"usage":{"input_tokens":7,"output_tokens":3}}`
}

func ended(status string, items ...string) string {
	return `{"type":"response.` + status + `","response":` + responseOf(status, items...) + `}`
}

func (p *peer) responses() *Client { return clientOf(p.settings("gpt-6.1-sol")) }

func TestResponsesRoundTrip(t *testing.T) {
	provider := newPeer(t, raw(200, "event: response.created\n"+sse(
		`{"type":"response.created","response":{"status":"in_progress","output":[],"usage":null}}`,
		`{"type":"response.reasoning_summary_text.delta","delta":"private"}`,
		`{"type":"response.output_text.delta","delta":"Pay"}`, `{"type":"response.output_text.delta","delta":"ing."}`,
		`{"type":"response.function_call_arguments.delta","delta":"{"}`,
		ended("completed", reasoningItem, messageItem, payItem))))
	settings := provider.settings("gpt-6.1-sol")
	settings.MaxTokens, settings.ExtraBody = 500, map[string]any{"reasoning": map[string]any{"effort": "low"}}
	var pieces []string
	request := asking("Pay")
	request.System, request.OnText = "Be exact.", func(piece string) { pieces = append(pieces, piece) }
	request.Functions = []Function{{Name: "pay", Parameters: json.RawMessage(`{"type":"object","properties":{"n":{"maximum":9007199254740993}}}`)}}

	reply := mustComplete(t, clientOf(settings), request)
	assert.Equal(t, []string{"Pay", "ing."}, pieces)
	assert.Equal(t, []core.FunctionCall{{ID: "call_1", Name: "pay", Arguments: `{"n":1.10}`}}, reply.Message.Calls)
	assert.Equal(t, core.Usage{ModelCalls: 1, InputTokens: 7, OutputTokens: 3}, reply.Usage)

	request = after(request, reply.Message, "paid")
	mustComplete(t, clientOf(settings), request)
	last := provider.last()
	assert.Equal(t, "/v1/responses", last.URL.Path)
	assert.Equal(t, reasoningItem, last.at("input", 1))
	assert.Contains(t, last.body, "9007199254740993")
	assert.JSONEq(t, `{
		"model": "gpt-6.1-sol", "stream": true, "store": false, "include": ["reasoning.encrypted_content"],
		"instructions": "Be exact.", "max_output_tokens": 500, "reasoning": {"effort": "low"},
		"input": [{"role": "user", "content": "Pay"}, `+reasoningItem+`, `+messageItem+`, `+payItem+`,
			{"type": "function_call_output", "call_id": "call_1", "output": "paid"}],
		"tools": [{"type": "function", "name": "pay", "strict": false, "parameters": `+string(request.Functions[0].Parameters)+`}]
	}`, last.body)

	chat := newPeer(t, sayOK)
	mustComplete(t, chat.client(), request)
	assert.NotContains(t, chat.last().body, "gAAAA")
	assert.Equal(t, `"call_1"`, chat.last().at("messages", 2, "tool_calls", 0, "id"))
}

func TestResponsesReplayMendsCalls(t *testing.T) {
	provider := newPeer(t, streamed(ended("completed", reasoningItem, strings.Replace(payItem, "1.10}", "", 1))))
	request := after(asking("Pay"), calling("call_1", "list", "{}"), "one")
	message := mustComplete(t, provider.responses(), request).Message
	require.NotEqual(t, "call_1", message.Calls[0].ID)

	mustComplete(t, provider.responses(), after(request, message, "refused"))
	last := provider.last()
	assert.JSONEq(t, `{"type":"function_call","call_id":"call_1","name":"list","arguments":"{}"}`, last.at("input", 1), "another model's turn")
	assert.Equal(t, last.at("input", 5, "call_id"), last.at("input", 4, "call_id"))
	assert.Contains(t, last.at("input", 4, "arguments"), "malformed_arguments")
}

func TestResponsesLeavesOutReasoningThatCannotBeRead(t *testing.T) {
	t.Run("never encrypted", func(t *testing.T) {
		provider := newPeer(t, streamed(ended("completed", `{"id":"rs_1","type":"reasoning","summary":[]}`, payItem)))
		message := mustComplete(t, provider.responses(), asking("Pay")).Message
		mustComplete(t, provider.responses(), after(asking("Pay"), message, "paid"))
		assert.NotRegexp(t, "rs_1|fc_1", provider.last().body)
	})
	t.Run("encrypted for another key", func(t *testing.T) {
		reply := streamed(ended("completed", reasoningItem, payItem))
		provider := newPeer(t, reply, raw(400, `{"error":{"message":"It could not be verified.","code":"invalid_encrypted_content"}}`), reply)
		client := provider.responses()
		request := after(asking("Pay"), mustComplete(t, client, asking("Pay")).Message, "paid")
		mustComplete(t, client, request)
		assert.NotContains(t, provider.last().body, "gAAAA")
		mustComplete(t, client, request)
		assert.Contains(t, provider.last().body, "gAAAA", "other tasks keep their reasoning")
	})
}

func TestResponsesEndings(t *testing.T) {
	itemDone := func(item string) string { return `{"type":"response.output_item.done","item":` + item + `}` }
	for name, body := range map[string]string{
		"plain JSON":       responseOf("completed", messageItem, payItem),
		"items one by one": sse(itemDone(messageItem), itemDone(payItem), ended("completed")),
	} {
		message := mustComplete(t, newPeer(t, raw(200, body)).responses(), asking("Pay")).Message
		assert.Equal(t, "Paying.", message.Text, name)
		assert.Len(t, message.Calls, 1, name)
	}

	reply := mustComplete(t, newPeer(t, streamed(ended("incomplete", reasoningItem, messageItem, payItem))).responses(), asking("Pay"))
	assert.True(t, reply.CutOff)
	assert.Equal(t, core.Message{Role: core.FromAssistant, Text: "Paying."}, reply.Message)

	for cause, event := range map[string]string{
		"without a finish reason": itemDone(payItem),
		"empty":                   ended("completed", reasoningItem),
		"Busy (server_error)":     `{"type":"response.failed","response":{"status":"failed","error":{"code":"server_error","message":"Busy"}}}`,
		"Slow down":               `{"type":"error","code":null,"message":"Slow down"}`,
	} {
		err := mustFail(t, newPeer(t, streamed(event)).responses(), asking("Pay"))
		assert.Contains(t, err.Message, cause)
		assert.True(t, err.Retryable)
	}
}
