package examples_test

import (
	"encoding/json"
	"net/http/httptest"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/examples/calculator"
	"countersign/examples/echo"
	"countersign/internal/core"
	"countersign/internal/plan"
)

// peer calls an example server over HTTP.
type peer struct {
	t      *testing.T
	server *server.MCPServer
	client *client.Client
}

func connect(t *testing.T, s *server.MCPServer) peer {
	listener := httptest.NewServer(server.NewStreamableHTTPServer(s))
	t.Cleanup(listener.Close)
	c, err := client.NewStreamableHttpClient(listener.URL)
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.Close() })
	require.NoError(t, c.Start(t.Context()))
	_, err = c.Initialize(t.Context(), mcp.InitializeRequest{})
	require.NoError(t, err)
	return peer{t, s, c}
}

func (p peer) send(tool, args string) (*mcp.CallToolResult, error) {
	return p.client.CallTool(p.t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, RawArguments: json.RawMessage(args)}})
}

func (p peer) definition(tool string) core.Tool {
	wire, err := json.Marshal(p.server.GetTool(tool).Tool)
	require.NoError(p.t, err)
	parsed, err := core.ParseTool("example", wire)
	require.NoError(p.t, err)
	return parsed
}

// call returns a tool's structured result, which must fit its output schema.
func (p peer) call(tool, args string) map[string]any {
	p.t.Helper()
	result, err := p.send(tool, args)
	require.NoError(p.t, err)
	require.False(p.t, result.IsError, "%v", result.Content)
	require.JSONEq(p.t, mcp.GetTextFromContent(result.Content[0]), string(result.RawStructuredContent))
	value, err := core.Decode(result.RawStructuredContent)
	require.NoError(p.t, err)
	require.NotEmpty(p.t, p.definition(tool).OutputSchema)
	schema, err := plan.CompileSchema(p.definition(tool).OutputSchema)
	require.NoError(p.t, err)
	require.NoError(p.t, schema.Validate(value.(map[string]any)))
	return value.(map[string]any)
}

// refusal returns the reason that a tool gives for doing nothing.
func (p peer) refusal(tool, args string) string {
	p.t.Helper()
	result, err := p.send(tool, args)
	require.NoError(p.t, err)
	require.True(p.t, result.IsError, args)
	return mcp.GetTextFromContent(result.Content[0])
}

func TestEcho(t *testing.T) {
	p := connect(t, echo.NewServer())
	assert.Equal(t, "你好 <{{ x }}>\n", p.call("echo", `{"text": "你好 <{{ x }}>\n"}`)["text"])
	assert.Contains(t, p.refusal("echo", `{}`), "text")
}

func TestCalculator(t *testing.T) {
	p := connect(t, calculator.NewServer())
	for expression, want := range map[string]json.Number{
		"0.1 + 0.2":                "0.3",
		"12345678901234567891 * 2": "24691357802469135782",
		"round(1204.55 * 1.19, 2)": "1433.41",
	} {
		assert.Equal(t, want, p.call("calculate", `{"expression": "`+expression+`"}`)["result"])
	}
	assert.Contains(t, p.refusal("calculate", `{"expression": "1 / 0"}`), "division by zero")
	assert.Contains(t, p.refusal("calculate", `{"expression": "1 < 2"}`), "not a number")
	assert.Contains(t, p.refusal("calculate", `{"expression": "pi"}`), "unknown name")
}
