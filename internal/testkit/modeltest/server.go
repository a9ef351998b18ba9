// Package modeltest is a scripted OpenAI-compatible chat server for tests and benchmarks.
//
// It picks each turn from the transcript that it is sent, so a script carries on across a crash of its client.
// Like a strict provider, it refuses a malformed transcript with a 400.
package modeltest

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"countersign/internal/core"
)

// What the server says where no script does, and the usage that it reports for every reply.
const (
	Unscripted   = "Done."
	InputTokens  = 100
	OutputTokens = 10
)

// Server is a scripted model. It is safe for concurrent use.
type Server struct {
	// URL is a base_url, ending in /v1.
	URL string

	mu       sync.Mutex
	scripts  map[string][]Turn
	requests []Request
	down     bool
}

// New starts a server on loopback that ends with the test.
func New(t testing.TB) *Server {
	t.Helper()
	s := &Server{scripts: map[string][]Turn{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", s.complete)
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections() // frees replies that a Gate still holds
		server.Close()
	})
	s.URL = server.URL + "/v1"
	return s
}

// Script sets the turns that answer a user message containing requestText, one for each round.
// The newest user message with a script decides, and within it the longest requestText.
func (s *Server) Script(requestText string, turns ...Turn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts[requestText] = turns
}

// SetDown makes the server answer every request with a 503, or stop doing so.
func (s *Server) SetDown(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = down
}

// Requests lists, oldest first, the requests with a message that contains the text. Failed ones count too.
func (s *Server) Requests(containing string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	var found []Request
	for _, request := range s.requests {
		if strings.Contains(request.Text(), containing) {
			found = append(found, request)
		}
	}
	return found
}

func (s *Server) complete(w http.ResponseWriter, r *http.Request) {
	request, err := readRequest(r)
	turn := s.record(request)
	if err != nil {
		turn = Refuse(http.StatusBadRequest, err.Error())
	}
	turn.resolve(request).write(r.Context(), w, request)
}

// record keeps the request and returns the turn that answers it.
func (s *Server) record(request Request) Turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, request)
	if s.down {
		return Fail(http.StatusServiceUnavailable, 0)
	}
	for at := len(request.Messages) - 1; at >= 0; at-- {
		if request.Messages[at].Role != core.FromUser {
			continue
		}
		turns, found := s.scriptFor(request.Messages[at].Text)
		if !found {
			continue
		}
		if round := roundAfter(request.Messages[at:]); round < len(turns) {
			return inRound(round, turns[round])
		}
		break
	}
	return Say(Unscripted)
}

func (s *Server) scriptFor(text string) (turns []Turn, found bool) {
	if turns, found = s.scripts[text]; found {
		return turns, true
	}
	best := ""
	for key, script := range s.scripts {
		better := !found || len(key) > len(best) || len(key) == len(best) && key < best
		if better && strings.Contains(text, key) {
			best, turns, found = key, script, true
		}
	}
	return turns, found
}
