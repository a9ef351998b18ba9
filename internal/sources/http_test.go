package sources

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"

	"countersign/internal/config"
	"countersign/internal/testkit/mcptest"
)

// plainServer is JSON-RPC with no handshake, as Memoria is. list makes the result of each tools/list.
func plainServer(t *testing.T, list func(cursor string) string) config.Source {
	return config.Source{URL: serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		in := struct {
			ID     json.RawMessage
			Method string
			Params struct{ Cursor string }
		}{ID: json.RawMessage("null")}
		_ = json.NewDecoder(r.Body).Decode(&in)
		answer := `"error":{"code":-32601,"message":"Method not found"}`
		switch in.Method {
		case "tools/list":
			answer = `"result":` + list(in.Params.Cursor)
		case "tools/call":
			answer = `"result":{"content":[{"type":"text","text":"ran"}]}`
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, in.ID, answer)
	})).URL + "/mcp"}
}

func TestServerWithNoHandshake(t *testing.T) {
	r := connect(t, noProbes, plainServer(t, func(string) string { return `{"tools":[{"name":"search"}]}` }))
	assert.Equal(t, "ran", r.result("search", "").Text())
}

func TestAgentCoreAddressesAndHeaders(t *testing.T) {
	recording := mcptest.New(t)
	recording.Add("pay", mcptest.Dangerous, nil)
	base := strings.TrimSuffix(recording.URL, "/mcp")
	for i, url := range []string{base, base + "/", base + "/mcp", base + "/mcp/", base + "?tenant=a"} {
		connect(t, noProbes, config.Source{URL: url, Token: "tok-123456"}).result("pay", "")
		header := recording.Requests()[i].Header
		assert.Equal(t, "Bearer tok-123456", header.Get("Authorization"))
		assert.Equal(t, "tok-123456", header.Get("X-Agent-Key"))
		assert.Equal(t, "agent-7", header.Get("X-Agent-Id"))
		assert.Empty(t, header.Get("Idempotency-Key"), "net/http would repeat such a request")
	}
}

func TestHandshakeFollowsARedirectOnlyWithinItsOrigin(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/mcp", streamable(""))
	mux.Handle("/old/mcp", http.RedirectHandler("/mcp", http.StatusTemporaryRedirect))
	connect(t, noProbes, config.Source{URL: serve(t, mux).URL + "/old/mcp"}).result("count", "")

	var reached atomic.Bool
	elsewhere := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	moved := serve(t, http.RedirectHandler(elsewhere.URL+"/mcp", http.StatusTemporaryRedirect))
	assert.Contains(t, attempt(t, noProbes, config.Source{URL: moved.URL, Token: "tok-123456"}).Health()[0].LastError, "HTTP 307")
	assert.False(t, reached.Load())
}

func TestRefusedTokenIsReportedWithoutTheToken(t *testing.T) {
	site := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "\x1b[31mbad key\n"+r.Header.Get("X-Agent-Key"), http.StatusUnauthorized)
	}))
	message := attempt(t, noProbes, config.Source{URL: site.URL, Token: "tok-123456"}).Health()[0].LastError
	assert.Contains(t, message, "HTTP 401")
	assert.Contains(t, message, "bad key ***")
	assert.NotContains(t, message, "\x1b")
}

func TestWebPageIsNoSource(t *testing.T) {
	site := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sign in</html>") }))
	assert.Contains(t, attempt(t, noProbes, config.Source{URL: site.URL}).Health()[0].LastError, "text/html")
}

func TestTransportSettingIsObeyed(t *testing.T) {
	url := serve(t, legacySSE("")).URL + "/sse"
	connect(t, noProbes, config.Source{URL: url, Transport: "sse"}).result("count", "")
	assert.NotEmpty(t, attempt(t, noProbes, config.Source{URL: url, Transport: "http"}).Health()[0].LastError)
}

func TestStatelessRevisionMirrorsArgumentsInHeaders(t *testing.T) {
	s := server.NewMCPServer("test", "1")
	schema := json.RawMessage(`{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`)
	s.AddTool(mcp.NewToolWithRawSchema("route", "", schema), func(_ context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText(request.Header.Get("Mcp-Param-Region")), nil
	})
	r := connect(t, noProbes, config.Source{URL: serve(t, server.NewStreamableHTTPServer(s)).URL})
	assert.Equal(t, "emea", r.result("route", `{"region":"emea"}`).Text())
	assert.Equal(t, "=?base64?YQ0KYjogYw==?=", r.result("route", `{"region":"a\r\nb: c"}`).Text())
}

func TestBrokenToolsLeaveTheRestWorking(t *testing.T) {
	r := connect(t, noProbes, plainServer(t, func(string) string {
		return `{"tools":[{"name":"good"},{"name":7},{},null,{"name":"same"},{"name":"same"},
			{"name":"two"},{"name":"two","description":"differs"},{"name":"two"}]}`
	}))
	assert.Len(t, r.pins("s"), 2)
	r.result("good", "")
	r.result("same", "")
	r.fails(NotSent, r.call("two", ""))
	r.locked(func() { assert.Len(t, r.broken, 6) })
}

func TestListingsThatAreRefused(t *testing.T) {
	for message, list := range map[string]func(string) string{
		"limit of 1000 pages": func(cursor string) string { return `{"tools":[],"nextCursor":"x` + cursor + `"}` },
		"not a list of tools": func(string) string { return `{"tools":"many"}` },
	} {
		assert.Contains(t, attempt(t, noProbes, plainServer(t, list)).Health()[0].LastError, message)
	}
}
