// Package hooktest is a receiver of notifications that records what it is sent.
package hooktest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"countersign/internal/core"
)

// Secret is what deliveries are verified with.
const Secret = "whsec_aG9va3Rlc3Qtc2lnbmluZy1rZXktMDEyMzQ1Njc4OQ=="

// Delivery is one attempt that arrived.
type Delivery struct {
	core.Notification
	ID   string
	Body string
	// Signed is true if the official library accepts the signature.
	Signed bool
	At     time.Time
}

// Server accepts everything, until it is told how to answer.
type Server struct {
	URL string

	mu         sync.Mutex
	answer     http.HandlerFunc
	deliveries []Delivery
}

// New starts a receiver, which stops when the test ends.
func New(t testing.TB) *Server {
	s := &Server{}
	server := httptest.NewServer(http.HandlerFunc(s.receive))
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	s.URL = server.URL + "/services/T1/B2/hooktest0123456789token"
	return s
}

func (s *Server) receive(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	verifier, _ := webhooks.NewWebhook(Secret)
	delivery := Delivery{ID: r.Header.Get(webhooks.HeaderWebhookID), Body: string(body), Signed: verifier.Verify(body, r.Header) == nil, At: time.Now()}
	_ = json.Unmarshal(body, &delivery.Notification)
	s.mu.Lock()
	answer := s.answer
	s.deliveries = append(s.deliveries, delivery)
	s.mu.Unlock()
	if answer != nil {
		answer(w, r)
	}
}

// Answer sets how later deliveries are answered. Nil accepts them.
func (s *Server) Answer(answer http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer = answer
}

// Hang is an answer that never comes.
func Hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// Deliveries returns every attempt so far, in order of arrival.
func (s *Server) Deliveries() []Delivery {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.deliveries)
}

// Table is the receiver's table in agent.toml, as a signed webhook.
func (s *Server) Table() string {
	return fmt.Sprintf("\n[[notify]]\nurl = %q\nsecret = %q\n", s.URL, Secret)
}
