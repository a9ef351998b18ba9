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
	"countersign/examples/fleet"
	"countersign/examples/ledger"
	"countersign/examples/staff"
)

// Open starts an example server. One that has state keeps it in dir.
type Open func(dir string) (*server.MCPServer, io.Closer, error)

// Servers are the example servers, by name.
var Servers = map[string]Open{
	"ledger":      ledger.NewServer,
	"ledger-week": ledger.NewWeekServer,
	"fleet":       unlocked(fleet.NewServer),
	"directory":   unlocked(staff.NewDirectory),
	"hr":          unlocked(staff.NewHR),
	"it":          unlocked(staff.NewIT),
	"echo":        stateless(echo.NewServer),
	"calculator":  stateless(calculator.NewServer),
}

func stateless(open func() *server.MCPServer) Open {
	return unlocked(func(string) (*server.MCPServer, error) { return open(), nil })
}

func unlocked(open func(dir string) (*server.MCPServer, error)) Open {
	return func(dir string) (*server.MCPServer, io.Closer, error) {
		opened, err := open(dir)
		return opened, io.NopCloser(nil), err
	}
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
