package sources

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/config"
	"countersign/internal/testkit/mcptest"
)

func TestEachFailureIsClassifiedAndNeverResent(t *testing.T) {
	status := func(code int) mcptest.Handler { return mcptest.Fails(mcptest.Status(code)) }
	rpc := func(code, status int) mcptest.Handler {
		return mcptest.Fails(mcptest.RPCError{Code: code, Message: "no", Status: status})
	}
	raw := func(result string) mcptest.Handler { return mcptest.Returns(mcptest.Result(result)) }
	for want, cases := range map[Outcome]map[string]mcptest.Handler{
		NotSent: {"401": status(401), "403": status(403), "404": status(404), "429": status(429)},
		Refused: {
			"400": status(400), "413": status(413), "422": status(422),
			"invalid params": rpc(mcp.INVALID_PARAMS, 200), "no such method": rpc(mcp.METHOD_NOT_FOUND, 200),
			"invalid params under 400": rpc(mcp.INVALID_PARAMS, 400), "invalid params under 404": rpc(mcp.INVALID_PARAMS, 404),
			"input required": raw(`{"resultType":"input_required","requestState":"again"}`),
		},
		Unknown: {
			"dropped connection": mcptest.Fails(mcptest.ErrDrop),
			"202":                status(202), "302": status(302), "307": status(307), "308": status(308), "408": status(408), "409": status(409),
			"500": status(500), "502": status(502), "503": status(503), "504": status(504),
			"internal error": rpc(mcp.INTERNAL_ERROR, 200), "internal error under 400": rpc(mcp.INTERNAL_ERROR, 400),
			"internal error under 404": rpc(mcp.INTERNAL_ERROR, 404), "invalid params under 500": rpc(mcp.INVALID_PARAMS, 500),
			"the server's own code": rpc(-32050, 200),
			"null":                  raw(`null`), "not an object": raw(`"paid"`), "cut short": raw(`{"content":[`), "a task": raw(`{"resultType":"task"}`),
		},
	} {
		for name, handler := range cases {
			t.Run(name, func(t *testing.T) {
				server, r := recorder(t, noProbes, handler)
				r.fails(want, r.call("pay", `{}`))
				assert.Len(t, server.Calls("pay"), 1)
			})
		}
	}
}

func TestCallDroppedOnAReusedConnectionIsNotResent(t *testing.T) {
	server, r := recorder(t, noProbes, nil)
	r.until("a call reuses a connection", func() bool {
		before := server.Connections()
		_, err := r.send(r.call("pay", `{}`))
		return err == nil && server.Connections() == before
	})
	server.Add("pay", mcptest.Dangerous, mcptest.Fails(mcptest.ErrDrop))
	before := len(server.Calls("pay"))
	r.fails(Unknown, r.call("pay", `{}`))
	assert.Len(t, server.Calls("pay"), before+1)
}

func TestToolsOwnErrorAndOddContentAreResults(t *testing.T) {
	server, r := recorder(t, noProbes, mcptest.Fails(errors.New("insufficient funds")))
	result := r.result("pay", "")
	assert.True(t, result.IsError)
	assert.Equal(t, "insufficient funds", result.Text())
	assert.JSONEq(t, `{}`, string(server.Calls("pay")[0]))

	server.Add("pay", mcptest.Dangerous, mcptest.Returns(mcptest.Result(`{"content":[{"type":"hologram","n":1.10}]}`)))
	assert.Equal(t, `{"type":"hologram","n":1.10}`, string(r.result("pay", "").Content[0]))
}

func TestResultOverTheLibrarysDefaultLimitComesThrough(t *testing.T) {
	const size = 33 << 20
	_, r := recorder(t, noProbes, mcptest.Returns(mcptest.Result(`{"structuredContent":"`+strings.Repeat("x", size)+`"}`)))
	assert.Equal(t, size+2, len(r.result("pay", "").Structured))
}

func TestCallsThatNeverLeave(t *testing.T) {
	server, r := recorder(t, noProbes, nil)
	for message, change := range map[string]func(*Call){
		`no source is named "other"`:      func(c *Call) { c.Source = "other" },
		`no longer offers the tool "nil"`: func(c *Call) { c.Tool = "nil" },
		"has changed":                     func(c *Call) { c.Pin = "another" },
		"the time to send it ran out":     func(c *Call) { c.SendBy = time.Now().Add(-time.Second) },
	} {
		call := r.call("pay", `{}`)
		change(&call)
		assert.Contains(t, r.fails(NotSent, call), message)
	}
	r.fails(Refused, r.call("pay", `{"amount":`))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := r.Send(cancelled, r.call("pay", `{}`))
	requireOutcome(t, NotSent, err)
	r.Close()
	assert.Contains(t, r.fails(NotSent, r.call("pay", `{}`)), "stopping")
	assert.Empty(t, server.Requests())
}

func TestCallToAServerThatHasGoneIsNotSent(t *testing.T) {
	site := serve(t, streamable("2025-11-25"))
	site.Config.SetKeepAlivesEnabled(false)
	r := connect(t, noProbes, config.Source{URL: site.URL + "/mcp?key=hunter2"})
	require.NoError(t, site.Listener.Close())
	message := r.fails(NotSent, r.call("count", ""))
	assert.Contains(t, message, "refused")
	assert.NotContains(t, message, "hunter2")
}

func TestCallCutOffWhileItRunsIsUnknown(t *testing.T) {
	for name, cut := range map[string]func(*rig, context.CancelFunc){
		"by its caller": func(_ *rig, cancel context.CancelFunc) { cancel() },
		"by a shutdown": func(r *rig, _ context.CancelFunc) { r.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			server, r := recorder(t, noProbes, mcptest.Hangs)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			failed := make(chan error)
			go func() {
				_, err := r.Send(ctx, r.call("pay", `{}`))
				failed <- err
			}()
			r.until("the call arrives", func() bool { return len(server.Requests()) == 1 })
			cut(r, cancel)
			requireOutcome(t, Unknown, <-failed)
			assert.Zero(t, r.Health()[0].ConsecutiveFailures)
		})
	}
}

func TestAnswerIsAwaitedPastTheTimeToSend(t *testing.T) {
	sendBy := make(chan time.Time, 1)
	_, r := recorder(t, noProbes, func(context.Context, json.RawMessage) (any, error) {
		time.Sleep(time.Until(<-sendBy) + 50*time.Millisecond)
		return "late", nil
	})
	call := r.call("pay", `{}`)
	call.SendBy = time.Now().Add(2 * time.Second)
	sendBy <- call.SendBy
	result, err := r.send(call)
	require.NoError(t, err)
	assert.Equal(t, "late", result.Text())
}

func TestReplyToAnotherRequestIsUnknown(t *testing.T) {
	site := serve(t, streamable(""))
	r := connect(t, noProbes, config.Source{URL: site.URL + "/mcp"})
	var wrong http.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"result":{"content":[]}}`)
	})
	site.handler.Store(&wrong)
	r.fails(Unknown, r.call("count", ""))
}

func BenchmarkSend(b *testing.B) {
	for name, start := range transports {
		b.Run(name, func(b *testing.B) {
			r := connect(b, noProbes, start(b, ""))
			for b.Loop() {
				r.result("count", "")
			}
		})
	}
}
