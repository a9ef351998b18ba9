// Package echo is the smallest MCP server: one tool that returns its text.
package echo

import (
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"countersign/examples/internal/tools"
)

type message struct {
	Text string `json:"text"`
}

// NewServer returns a server with the tool echo.
func NewServer() *server.MCPServer {
	s := tools.NewServer("echo", "Returns text unchanged, to test a connection.")
	tools.Add(s, tools.Read("echo", "Return the given text unchanged.",
		mcp.WithString("text", mcp.Required(), mcp.Description("Any text.")),
	), func(in message) (message, error) { return in, nil })
	return s
}
