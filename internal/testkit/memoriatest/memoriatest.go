// Package memoriatest is a stand-in for Memoria on loopback. It follows the wire format as read from Agent-Core's source.
package memoriatest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// The admin's identity.
const (
	AdminID  = "default"
	AdminKey = "memoria-admin-key-0123456789"
)

// Fault is a way in which every memory tool fails.
type Fault int

// Faults.
const (
	None Fault = iota
	Down
	// Disguised is a failure that looks like a success.
	Disguised
)

// Memory is one that the server holds.
type Memory struct {
	ID, Namespace, Content string
	Superseded             bool
}

type agent struct {
	key     string
	allowed []string
}

// Server is safe for concurrent use.
type Server struct {
	URL string

	mu       sync.Mutex
	agents   map[string]agent
	memories []Memory
	keys     []string
	fault    Fault
}

// New starts a server that ends with the test.
func New(t testing.TB) *Server {
	s := &Server{agents: map[string]agent{AdminID: {AdminKey, []string{"*"}}}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /mcp", s.serve)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func locked[T any](s *Server, do func() T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return do()
}

// Fail sets how requests fail from now on.
func (s *Server) Fail(fault Fault) { locked(s, func() any { s.fault = fault; return nil }) }

// AddAgent registers an agent.
func (s *Server) AddAgent(id, key string, allowed ...string) {
	locked(s, func() any { s.agents[id] = agent{key, allowed}; return nil })
}

// Add stores a memory as another program would.
func (s *Server) Add(namespace, content string) {
	locked(s, func() string { return s.add(namespace, content) })
}

func (s *Server) add(namespace, content string) string {
	id := fmt.Sprint("m-", len(s.memories))
	s.memories = append(s.memories, Memory{ID: id, Namespace: namespace, Content: content})
	return id
}

// Holding returns the memories that contain a text.
func (s *Server) Holding(text string) []Memory {
	return locked(s, func() []Memory {
		return slices.DeleteFunc(slices.Clone(s.memories), func(m Memory) bool { return !strings.Contains(m.Content, text) })
	})
}

// Keys lists every key that the server has been shown.
func (s *Server) Keys() []string { return locked(s, func() []string { return slices.Clone(s.keys) }) }

type object = map[string]any

type arguments struct {
	Query, Content, Namespace string
	Supersedes                string `json:"supersedes_id"`
	AgentID                   string `json:"agent_id"`
	AdminKey                  string `json:"admin_key"`
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var request struct {
		ID     any
		Method string
		Params struct {
			Name      string
			Arguments arguments
		}
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || s.fault == Down {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	id, key, args := r.Header.Get("X-Agent-Id"), r.Header.Get("X-Agent-Key"), request.Params.Arguments
	s.keys, args.Namespace = append(s.keys, key), cmp.Or(args.Namespace, "default")
	reply := object{"jsonrpc": "2.0", "id": request.ID}
	switch caller, known := s.agents[id]; {
	case request.Method != "tools/call":
		reply["error"] = object{"code": -32601, "message": "Method not found"}
	case !known || caller.key != key:
		reply["error"] = object{"code": -32001, "message": "bad identity"}
	case request.Params.Name != "get_allowed_ns" && id != AdminID && !slices.Contains(caller.allowed, args.Namespace):
		reply["error"] = object{"code": -32002, "message": "forbidden namespace"}
	default:
		text, _ := json.Marshal(s.run(id, request.Params.Name, args))
		reply["result"] = object{"content": []object{{"type": "text", "text": string(text)}}}
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func (s *Server) run(caller, tool string, args arguments) object {
	switch {
	case s.fault == Disguised:
	case tool == "get_allowed_ns":
		return object{"agent_id": caller, "allowed_ns": s.agents[caller].allowed}
	case tool == "register_agent" && args.AdminKey == AdminKey:
		s.agents[args.AgentID] = agent{"badge-of-" + args.AgentID, []string{args.Namespace}}
		return object{"status": "registered", "badge": object{"badge_token": s.agents[args.AgentID].key}}
	case tool == "memory_remember":
		for i, old := range s.memories {
			s.memories[i].Superseded = old.Superseded || old.ID == args.Supersedes && old.Namespace == args.Namespace
		}
		return object{"status": "remembered", "id": s.add(args.Namespace, args.Content)}
	case tool == "memory_search":
		// Superseded ones are returned too, as nothing says that they are not.
		results := []object{}
		for _, m := range s.memories {
			if m.Namespace == args.Namespace && strings.Contains(m.Content, args.Query) {
				results = append(results, object{"memory_id": m.ID, "content": m.Content, "rrf_score": 0.016})
			}
		}
		return object{"status": "ok", "results": results}
	}
	return object{"status": "error"}
}
