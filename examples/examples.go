// Package examples holds the MCP servers and the skills that ship with Countersign.
package examples

import (
	"embed"
	"io"
	"io/fs"
	"strings"

	"github.com/mark3labs/mcp-go/server"

	"countersign/examples/calculator"
	"countersign/examples/echo"
	"countersign/examples/ledger"
)

// Open starts an example server. One that has state keeps it in dir.
type Open func(dir string) (*server.MCPServer, io.Closer, error)

// Servers are the example servers, by name.
var Servers = map[string]Open{
	"ledger":     ledger.NewServer,
	"echo":       stateless(echo.NewServer),
	"calculator": stateless(calculator.NewServer),
}

func stateless(open func() *server.MCPServer) Open {
	return func(string) (*server.MCPServer, io.Closer, error) { return open(), io.NopCloser(nil), nil }
}

//go:embed skills/*.yaml
var skills embed.FS

// Skills returns the document of each example skill, by name.
func Skills() map[string][]byte {
	documents := map[string][]byte{}
	files, _ := fs.ReadDir(skills, "skills")
	for _, file := range files {
		documents[strings.TrimSuffix(file.Name(), ".yaml")], _ = skills.ReadFile("skills/" + file.Name())
	}
	return documents
}
