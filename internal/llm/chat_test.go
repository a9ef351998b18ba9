package llm

import (
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/testkit/modeltest"
)

func TestCallsAreMerged(t *testing.T) {
	for name, pieces := range map[string][]string{
		"interleaved by index": {
			`{"index":0,"id":"a","function":{"name":"pay","arguments":"{\"n\""}}`, `{"index":1,"id":"b","function":{"name":"pay"}}`,
			`{"index":1,"function":{"arguments":"{\"n\":2}"}}`, `{"index":0,"function":{"arguments":":1.10}"}}`,
		},
		"Ollama reuses index 0": {
			`{"index":0,"id":"a","function":{"name":"pay","arguments":"{\"n\":1.10}"}}`,
			`{"index":0,"id":"b","function":{"name":"pay","arguments":"{\"n\":2}"}}`,
		},
		"no index": {
			`{"id":"a","function":{"name":"pay","arguments":"{\"n\":"}}`, `{"function":{"arguments":"1.10}"}}`,
			`{"index":null,"id":"b","function":{"name":"pay"}}`, `{"function":{"arguments":"{\"n\":2}"}}`,
		},
		"no index and no id": {
			`{"id":"","function":{"name":"pay","arguments":"{\"n\":1.10}"}},{"id":"","function":{"name":"pay","arguments":"{\"n\":2}"}}`,
		},
		"one id for both, and the name repeated": {
			`{"index":0,"id":"a","function":{"name":"pay","arguments":"{\"n\":"}}`, `{"index":0,"id":"a","function":{"name":"pay","arguments":"1.10}"}}`,
			`{"index":1,"id":"a","function":{"name":"pay","arguments":"{\"n\":2}"}}`,
		},
		"arguments as objects, and ids that others refuse": {
			`{"index":0,"id":"functions.pay:0","function":{"name":"pay","arguments":{"n":1.10}}}`,
			`{"index":1,"id":"earlier","function":{"name":"pay","arguments":{"n":2}}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			var events []string
			for _, piece := range pieces {
				events = append(events, fragments(piece))
			}
			provider := newPeer(t, streamed(append(events, finish("stop"), done)...)) // Gemini says stop after calls
			request := after(asking("Pay"), calling("earlier", "list", "{}"), "two")
			message := mustComplete(t, provider.client(), request).Message

			require.Len(t, message.Calls, 2)
			one, two := message.Calls[0], message.Calls[1]
			assert.Equal(t, []string{"pay", `{"n":1.10}`, "pay", `{"n":2}`}, []string{one.Name, one.Arguments, two.Name, two.Arguments})
			assert.Regexp(t, portableID, one.ID)
			assert.Regexp(t, portableID, two.ID)
			assert.NotContains(t, []string{one.ID, "earlier"}, two.ID)

			mustComplete(t, provider.client(), after(request, message, "paid"))
			assert.NotContains(t, provider.last().body, `"index"`)
		})
	}
}

func TestStreamsThatAreOddButWhole(t *testing.T) {
	for name, body := range map[string]string{
		"1,000 keep-alives":   strings.Repeat(": keep-alive\n\n", 1000) + sse(text("ok"), finish("stop"), done),
		"no [DONE]":           sse(text("ok"), finish("stop")),
		"no last line break":  strings.TrimSpace(sse(text("ok"), finish("stop"))),
		"CRLF and no space":   strings.NewReplacer("\n", "\r\n", "data: ", "data:").Replace(sse(text("ok"), finish("STOP"), done)),
		"a null error":        sse(`{"error":null,"choices":[{"delta":{"content":"ok"}}]}`, finish("stop"), done),
		"Azure's first chunk": sse(`{"choices":[],"prompt_filter_results":[{}]}`, text("ok"), finish("stop"), done),
		"a refusal":           sse(delta(`{"content":null,"refusal":"ok"}`), finish("stop"), done),
		"content in parts":    sse(delta(`{"content":[{"type":"thinking","thinking":[]},{"type":"text","text":"ok"}]}`), finish("stop"), done),
		"inline thinking":     sse(text("<thi"), text("nk>hm</th"), text("ink>\n\nok"), finish("stop"), done),
		"a repeated message":  sse(text("ok"), `{"choices":[{"message":{"content":"ok"},"finish_reason":"stop"}]}`),
		"plain JSON":          "{\n  \"choices\": [\n    {\"message\": {\"content\": \"ok\"}, \"finish_reason\": \"stop\"}\n  ]\n}",
	} {
		t.Run(name, func(t *testing.T) {
			shown, request := "", asking("Hi")
			request.OnText = func(piece string) { shown += piece }
			assert.Equal(t, "ok", mustComplete(t, newPeer(t, raw(200, body)).client(), request).Message.Text)
			assert.Equal(t, "ok", shown)
		})
	}
}

func TestPlainJSONWithCalls(t *testing.T) {
	provider := newPeer(t, raw(200, `{"choices":[{"finish_reason":"tool_calls","message":{"content":null,"tool_calls":[
		{"function":{"name":"tick","arguments":""}},{"function":{"name":"tick","arguments":"null"}}]}}],
		"usage":{"prompt_tokens":7,"completion_tokens":3}}`))
	reply := mustComplete(t, provider.client(), asking("Hi"))
	require.Len(t, reply.Message.Calls, 2)
	assert.Equal(t, "{}", reply.Message.Calls[1].Arguments)
	assert.Equal(t, core.Usage{ModelCalls: 1, InputTokens: 7, OutputTokens: 3}, reply.Usage)
}

func TestACutOffReplyHasNoCalls(t *testing.T) {
	for _, reason := range []string{"length", "content_filter", "content_filter: SAFETY"} {
		provider := newPeer(t, streamed(
			text("I will"), fragments(`{"index":0,"id":"a","function":{"name":"pay","arguments":"{}"}}`), finish(reason), finish("stop"), done))
		reply := mustComplete(t, provider.client(), asking("Pay"))
		assert.True(t, reply.CutOff, reason)
		assert.Equal(t, core.Message{Role: core.FromAssistant, Text: "I will"}, reply.Message)
	}
}

func TestAReplyCutOffWhileReasoningCanBeSentBack(t *testing.T) {
	provider := newPeer(t, streamed(delta(`{"reasoning_content":"hm"}`), finish("length"), done), sayOK)
	reply := mustComplete(t, provider.client(), asking("Hi"))
	assert.True(t, reply.CutOff)
	mustComplete(t, provider.client(), Request{Messages: []core.Message{user("Hi"), reply.Message, user("Go on")}})
	assert.Equal(t, `"(no reply)"`, provider.last().at("messages", 1, "content"))
}

func TestLostUsageIsEstimated(t *testing.T) {
	provider := newPeer(t, func(w http.ResponseWriter, request sent) {
		streamed(text("ok"), finish("stop"))(w, request)
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	})
	usage := mustComplete(t, provider.client(), asking(strings.Repeat("word ", 300))).Usage
	assert.JSONEq(t, `{"include_usage":true}`, provider.last().at("stream_options"))
	assert.InDelta(t, 500, usage.InputTokens, 50)
	assert.Positive(t, usage.OutputTokens)
}

func TestBadCallsComeThroughAndGoBackHarmless(t *testing.T) {
	strict := modeltest.New(t)
	strict.Script("Pay", modeltest.Calls(modeltest.Call("ledger.pay now", `{"amount": 1,`), modeltest.Call("", `[1]`)), modeltest.Say("Sorry."))
	client := clientOf(scripted(strict, "m"))
	message := mustComplete(t, client, asking("Pay")).Message
	assert.Equal(t, []string{"ledger.pay now", `{"amount": 1,`}, []string{message.Calls[0].Name, message.Calls[0].Arguments})

	assert.Equal(t, "Sorry.", mustComplete(t, client, after(asking("Pay"), message, "refused")).Message.Text)
	assert.JSONEq(t, `{"malformed_arguments":"[1]"}`, strict.Requests("refused")[0].Messages[1].Calls[1].Arguments)
}

func TestRequestBody(t *testing.T) {
	provider := newPeer(t, sayOK)
	settings := provider.settings("gpt-5-local") // a name for which go-openai itself refuses max_tokens
	settings.APIKey, settings.MaxTokens, settings.Temperature = "the-key", 500, new(0.0)
	settings.ExtraBody = map[string]any{"enable_thinking": false, "chat_template_kwargs": map[string]any{"budget": int64(9007199254740993)}}
	request := after(asking("Hi"), calling("a", "ping", "{}"), "")
	request.Functions = []Function{{Name: "ping"}, {Name: "pong", Parameters: json.RawMessage(`{"type":"object"}`)}}
	mustComplete(t, clientOf(settings), request)

	assert.Equal(t, "Bearer the-key", provider.last().Header.Get("Authorization"))
	assert.Contains(t, provider.last().body, "9007199254740993")
	assert.JSONEq(t, `{
		"model": "gpt-5-local", "stream": true, "stream_options": {"include_usage": true}, "max_tokens": 500, "temperature": 0,
		"enable_thinking": false, "chat_template_kwargs": {"budget": 9007199254740993},
		"messages": [
			{"role": "user", "content": "Hi"},
			{"role": "assistant", "content": "", "tool_calls": [{"id": "a", "type": "function", "function": {"name": "ping", "arguments": "{}"}}]},
			{"role": "tool", "content": "", "tool_call_id": "a"}],
		"tools": [
			{"type": "function", "function": {"name": "ping", "parameters": {"type": "object", "properties": {}}}},
			{"type": "function", "function": {"name": "pong", "parameters": {"type": "object", "properties": {}}}}]
	}`, provider.last().body)
}

func TestThinkingIsRemovedHoweverItIsSplit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for whole, want := range map[string]string{
		"\n<think>a < b </thin </think>\n\nSo <think> stays": "So <think> stays",
		"<think></think><think>再想</think>答案":                 "答案",
		"<think>never closed":                                "",
		"<thin":                                              "<thin",
		"<table>":                                            "<table>",
	} {
		for range 100 {
			var filter thinkingFilter
			got := ""
			for rest := whole; rest != ""; {
				n := 1 + random.IntN(min(len(rest), 12))
				got, rest = got+filter.pass(rest[:n]), rest[n:]
			}
			require.Equal(t, want, got+filter.rest())
		}
	}
}
