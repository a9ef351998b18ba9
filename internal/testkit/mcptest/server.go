// Package mcptest is a recording MCP server over HTTP, for tests and benchmarks.
package mcptest

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

// Server speaks streamable HTTP, revision 2025-11-25. Its methods are safe to call at any time.
type Server struct {
	// URL ends in /mcp.
	URL string

	down        atomic.Bool
	connections atomic.Int64

	mu       sync.Mutex
	tools    []Tool
	requests []Request
	session  int
}

// Request is one tools/call as it arrived.
type Request struct {
	Tool   string
	Args   json.RawMessage
	Meta   map[string]any
	Header http.Header
}

type requestKey struct{}

// RequestOf gives a Handler the call that it is running.
func RequestOf(ctx context.Context) Request { return ctx.Value(requestKey{}).(Request) }

// New starts a server with no tools. It stops when the test ends.
func New(t testing.TB) *Server {
	t.Helper()
	s := &Server{}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /mcp", s.serve)
	running, stop := context.WithCancel(context.Background())
	listener := httptest.NewUnstartedServer(mux)
	listener.Config.BaseContext = func(net.Listener) context.Context { return running }
	listener.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	listener.Start()
	t.Cleanup(func() {
		stop()
		listener.Close()
	})
	s.URL = listener.URL + "/mcp"
	return s
}

// Add offers a tool that takes any object. A nil handler answers {"ok":true}.
func (s *Server) Add(name string, hints Hints, handler Handler) {
	s.Put(Tool{Name: name, Hints: hints, Handler: handler})
}

// Put offers a tool, in place of any other of that name.
func (s *Server) Put(tool Tool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at := s.index(tool.Name); at >= 0 {
		s.tools[at] = tool
		return
	}
	s.tools = append(s.tools, tool)
}

// Remove withdraws a tool. Its recorded calls stay.
func (s *Server) Remove(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at := s.index(name); at >= 0 {
		s.tools = slices.Delete(s.tools, at, at+1)
	}
}

func (s *Server) index(name string) int {
	return slices.IndexFunc(s.tools, func(tool Tool) bool { return tool.Name == name })
}

// Requests returns every tools/call so far, in order of arrival, finished or not.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Calls returns the arguments of each call to tool, with their exact digits.
func (s *Server) Calls(tool string) []json.RawMessage {
	var calls []json.RawMessage
	for _, request := range s.Requests() {
		if request.Tool == tool {
			calls = append(calls, request.Args)
		}
	}
	return calls
}

// SetDown makes the server answer every request with 503, recording nothing.
func (s *Server) SetDown(down bool) { s.down.Store(down) }

// Redeploy forgets every session: clients get 404 until they initialize again.
// Before the first Redeploy the server uses no sessions.
func (s *Server) Redeploy() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.session++
}

// Connections counts the TCP connections accepted so far.
func (s *Server) Connections() int { return int(s.connections.Load()) }
