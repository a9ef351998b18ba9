package llm

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/config"
	"countersign/internal/core"
	"countersign/internal/testkit/modeltest"
)

func scripted(server *modeltest.Server, model string) config.Provider {
	return config.Provider{BaseURL: server.URL, Model: model}
}

func TestParallelCallsThenAnAnswer(t *testing.T) {
	model := modeltest.New(t)
	model.Script("Pay",
		modeltest.Calls(modeltest.Call("ledger__pay", `{"amount":12345678901234567890.10}`), modeltest.Call("ledger__list", "")),
		modeltest.Say("已付款, in full."))
	client := clientOf(scripted(model, "first"))
	var pieces []string
	request := asking("Pay it")
	request.System, request.OnText = "Be exact.", func(piece string) { pieces = append(pieces, piece) }
	request.Functions = []Function{{Name: "ledger__pay", Parameters: json.RawMessage(`{"properties":{"amount":{"maximum":9007199254740993.10}}}`)}}

	reply := mustComplete(t, client, request)
	require.Len(t, reply.Message.Calls, 2)
	assert.Equal(t, `{"amount":12345678901234567890.10}`, reply.Message.Calls[0].Arguments)
	assert.Equal(t, "{}", reply.Message.Calls[1].Arguments)
	assert.Equal(t, core.Usage{ModelCalls: 1, InputTokens: modeltest.InputTokens, OutputTokens: modeltest.OutputTokens}, reply.Usage)
	assert.Equal(t, "first", reply.Model)

	reply = mustComplete(t, client, after(request, reply.Message, "paid"))
	assert.Equal(t, core.Message{Role: core.FromAssistant, Text: "已付款, in full."}, reply.Message)
	assert.Len(t, pieces, 3)
	assert.Equal(t, reply.Message.Text, strings.Join(pieces, ""))
	second := model.Requests("paid")[0]
	assert.Equal(t, "Be exact.", second.System)
	assert.Contains(t, string(second.Body), "9007199254740993.10")
	assert.Contains(t, string(second.Body), "12345678901234567890.10")
}

func TestTextArrivesBeforeTheEndAndCancellingStopsIt(t *testing.T) {
	first, spare := modeltest.New(t), modeltest.New(t)
	held, gate := modeltest.Hold(modeltest.Say("one two three"))
	first.Script("Hi", held)
	client := clientOf(scripted(first, "first"), scripted(spare, "spare"))
	ctx, cancel := context.WithCancel(t.Context())
	request := asking("Hi")
	request.OnText = func(string) { cancel() }
	request.OnRestart = func() { t.Error("cancelling must not void what was shown") }

	_, err := client.Complete(ctx, request)
	require.ErrorIs(t, err, context.Canceled)
	assert.Empty(t, spare.Requests(""))
	gate.Release()
	assert.Equal(t, "first", mustComplete(t, client, asking("Hi")).Model, "a cancelled request is not held against the provider")
}

func TestFailOverVoidsTheTextSoFar(t *testing.T) {
	first, spare := modeltest.New(t), modeltest.New(t)
	first.Script("Hi", modeltest.Dropped(modeltest.Say("wrong")))
	spare.Script("Hi", modeltest.Say("right"))
	shown := ""
	request := asking("Hi")
	request.OnText, request.OnRestart = func(piece string) { shown += piece }, func() { shown += "|" }

	reply := mustComplete(t, clientOf(scripted(first, "first"), scripted(spare, "spare")), request)
	assert.Equal(t, "wrong|right", shown)
	assert.Equal(t, "right", reply.Message.Text)
	assert.Equal(t, "spare", reply.Model)
	assert.Len(t, first.Requests(""), 1)
}

func TestFailuresAreClassified(t *testing.T) {
	for name, c := range map[string]struct {
		answer    answer
		cause     string
		retryable bool
	}{
		"wrong key":         {raw(401, `{"error":{"message":"Bad key","code":"invalid_api_key"}}`), "HTTP 401: Bad key (invalid_api_key)", false},
		"Gemini's list":     {raw(400, `[{"error":{"code":400,"message":"Bad schema"}}]`), "HTTP 400: Bad schema", false},
		"string error":      {raw(404, `{"error":"model not found"}`), "HTTP 404: model not found", false},
		"vLLM flag":         {raw(400, `{"object":"error","message":"tool choice requires --enable-auto-tool-choice"}`), "HTTP 400: tool choice requires --enable-auto-tool-choice", false},
		"llama.cpp flag":    {raw(500, `{"error":{"code":500,"message":"tools param requires --jinja flag"}}`), "--jinja", false},
		"proxy":             {raw(502, "Bad\r\n\x1b[2Jgateway"), `HTTP 502: Bad \u001b[2Jgateway`, true},
		"rate limit":        {raw(429, ""), "HTTP 429", true},
		"web page":          {raw(200, "<html>Sign in</html>", "Content-Type", "text/html"), "check base_url", true},
		"clean close":       {streamed(fragments(`{"index":0,"id":"a","function":{"name":"pay","arguments":"{}"}}`)), "without a finish reason", true},
		"done, no reason":   {streamed(text("half"), done), "without a finish reason", true},
		"empty":             {streamed(text(" \n"), finish("stop"), done), "empty", true},
		"unknown reason":    {streamed(text("half"), finish("insufficient_system_resource"), done), "insufficient_system_resource", true},
		"not JSON":          {streamed(`{"choices":`), "cannot be read", true},
		"error mid-stream":  {raw(200, ": ping\n\n"+sse(text("a"), `{"error":{"message":"Overloaded"}}`)), "reported an error: Overloaded", true},
		"error with a 200":  {raw(200, "[{\n\"error\": {\"message\": \"Overloaded\"}\n}]"), "reported an error: Overloaded", true},
		"endless text":      {endless(sse(text(strings.Repeat("again ", 9000)))), "over the limit", true},
		"endless reasoning": {endless(sse(delta(`{"reasoning":"` + strings.Repeat("hm ", 9000) + `"}`))), "over the limit", true},
		"endless line":      {endless(strings.Repeat("x", 1<<16)), "over the limit", true},
	} {
		t.Run(name, func(t *testing.T) {
			provider := newPeer(t, c.answer)
			err := mustFail(t, provider.client(), asking("Hi"))
			assert.Contains(t, err.Message, "m at "+provider.Listener.Addr().String())
			assert.Contains(t, err.Message, c.cause)
			assert.Equal(t, c.retryable, err.Retryable)
			assert.Equal(t, 1, provider.count())
		})
	}
}

func endless(piece string) answer {
	return func(w http.ResponseWriter, _ sent) {
		for err := error(nil); err == nil; {
			_, err = fmt.Fprint(w, piece)
		}
	}
}

func TestTheErrorNamesEachProviderAndNoKey(t *testing.T) {
	echo := newPeer(t, func(w http.ResponseWriter, request sent) {
		refusal(strings.Repeat("x", 370)+request.Header.Get("Authorization"))(w, request)
	})
	echoURL := newPeer(t, func(w http.ResponseWriter, request sent) { raw(404, "No route "+request.RequestURI)(w, request) })
	hangUp := newPeer(t, func(http.ResponseWriter, sent) { panic(http.ErrAbortHandler) })
	client := clientOf(
		config.Provider{BaseURL: echo.URL, Model: "one", APIKey: "hunter2-the-first-key"},
		config.Provider{BaseURL: echoURL.URL + "?key=hunter2%2Fsecond", Model: "two"},
		config.Provider{BaseURL: strings.Replace(hangUp.URL, "//", "//me:hunter2-third@", 1) + "/hunter2-path", Model: "three"})

	err := mustFail(t, client, asking("Hi"))
	assert.Regexp(t, `one at .*HTTP 400.*; two at .*HTTP 404.*; three at .*EOF`, err.Message)
	assert.NotContains(t, err.Message, "hunter2")
	assert.True(t, err.Retryable, "one provider worth retrying is enough")
	for _, status := range client.Check(t.Context()) {
		require.Error(t, status.Err)
		assert.NotContains(t, status.Provider+status.Err.Error(), "hunter2")
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	elsewhere := newPeer(t, sayOK)
	for _, status := range []int{301, 302, 307, 308} {
		err := mustFail(t, newPeer(t, raw(status, "", "Location", elsewhere.URL)).client(), asking("Hi"))
		assert.Contains(t, err.Message, "redirects are not followed")
		assert.False(t, err.Retryable)
	}
	assert.Zero(t, elsewhere.count())
}

func TestAnUntrustedCertificateIsNotRetried(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	err := mustFail(t, clientOf(config.Provider{BaseURL: server.URL, Model: "m"}), asking("Hi"))
	assert.Contains(t, err.Message, "certificate")
	assert.False(t, err.Retryable)
}

func TestDeadlines(t *testing.T) {
	t.Run("whole reply", func(t *testing.T) {
		client := newPeer(t, thenHang(sse(text("a")))).client()
		client.providers[0].deadline = 50 * time.Millisecond
		assert.Contains(t, mustFail(t, client, asking("Hi")).Message, "no whole reply within 50ms")
	})
	t.Run("keep-alives are silence", func(t *testing.T) {
		client := newPeer(t, endless(": keep-alive\n\n")).client()
		client.providers[0].silence = 50 * time.Millisecond
		assert.Contains(t, mustFail(t, client, asking("Hi")).Message, "silent for 50ms")
	})
	t.Run("configured", func(t *testing.T) {
		settings := newPeer(t, func(_ http.ResponseWriter, request sent) { <-request.Context().Done() }).settings("m")
		settings.Timeout.Duration = 50 * time.Millisecond
		err := mustFail(t, clientOf(settings), asking("Hi"))
		assert.Contains(t, err.Message, "50ms")
		assert.True(t, err.Retryable)
	})
	t.Run("a finished stream that stays open", func(t *testing.T) {
		t.Parallel()
		client := newPeer(t, thenHang(sse(text("ok"), finish("stop")))).client()
		assert.Equal(t, "ok", mustComplete(t, client, asking("Hi")).Message.Text)
	})
}

func TestBadRequestsReachNoProvider(t *testing.T) {
	provider := newPeer(t, sayOK)
	request := asking("Hi")
	for i := range MaxFunctions {
		request.Functions = append(request.Functions, Function{Name: fmt.Sprint("f", i)})
	}
	mustComplete(t, provider.client(), request)
	request.Functions = append(request.Functions, Function{Name: "one_more"})
	assert.Contains(t, mustFail(t, provider.client(), request).Message, "128 functions, not 129")
	request.Functions = []Function{{Name: "ledger.pay"}}
	assert.Contains(t, mustFail(t, provider.client(), request).Message, `"ledger.pay"`)
	assert.Contains(t, mustFail(t, clientOf(), asking("Hi")).Message, "no model is configured")
	assert.Equal(t, 1, provider.count())
}

func TestCheckAsksEveryProvider(t *testing.T) {
	up, down := modeltest.New(t), modeltest.New(t)
	down.SetDown(true)
	statuses := clientOf(scripted(up, "up"), scripted(down, "down")).Check(t.Context())
	require.Len(t, statuses, 2)
	assert.NoError(t, statuses[0].Err)
	assert.Len(t, up.Requests("")[0].Functions, 1)
	assert.Contains(t, statuses[1].Provider, "down at 127.0.0.1:")
	assert.ErrorContains(t, statuses[1].Err, "HTTP 503")
}

func TestConnectionsAreReused(t *testing.T) {
	const callers = 48
	model := modeltest.New(t)
	client := clientOf(scripted(model, "m"))
	var dials atomic.Int64
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{ConnectStart: func(_, _ string) { dials.Add(1) }})
	for range 5 {
		var arrived, finished sync.WaitGroup
		arrived.Add(callers)
		model.Script("Hi", modeltest.Compute(func(modeltest.Request) modeltest.Turn {
			arrived.Done()
			arrived.Wait()
			return modeltest.Say("ok")
		}))
		for range callers {
			finished.Go(func() {
				_, err := client.Complete(ctx, asking("Hi"))
				assert.NoError(t, err)
			})
		}
		finished.Wait()
	}
	assert.Less(t, dials.Load(), int64(2*callers))
}

func BenchmarkComplete(b *testing.B) {
	client := clientOf(scripted(modeltest.New(b), "m"))
	request := asking("Pay the open invoices")
	for i := range 20 {
		request.Functions = append(request.Functions, Function{
			Name: fmt.Sprint("ledger__tool", i), Description: "Does one thing to the ledger.",
			Parameters: json.RawMessage(`{"type":"object","properties":{"id":{"type":"string"},"amount":{"type":"number"}}}`),
		})
	}
	for b.Loop() {
		_, err := client.Complete(b.Context(), request)
		require.NoError(b, err)
	}
}
