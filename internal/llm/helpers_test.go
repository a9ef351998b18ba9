package llm

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"countersign/internal/config"
	"countersign/internal/core"
)

// peer is a provider whose every byte the test chooses.
type peer struct {
	*httptest.Server
	mu   sync.Mutex
	seen []sent
}

type sent struct {
	*http.Request
	body string
}

// at returns the JSON at a path of keys and indexes in the body, or "".
func (s sent) at(path ...any) string {
	value := json.RawMessage(s.body)
	for _, step := range path {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		if key, isKey := step.(string); isKey && json.Unmarshal(value, &object) == nil {
			value = object[key]
		} else if index, isIndex := step.(int); isIndex && json.Unmarshal(value, &list) == nil && index < len(list) {
			value = list[index]
		} else {
			return ""
		}
	}
	return string(value)
}

type answer func(w http.ResponseWriter, request sent)

// newPeer gives each request the next of answers, and then keeps giving the last.
func newPeer(t *testing.T, answers ...answer) *peer {
	p := &peer{}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request := sent{r, string(body)}
		p.mu.Lock()
		p.seen = append(p.seen, request)
		next := answers[min(len(p.seen), len(answers))-1]
		p.mu.Unlock()
		next(w, request)
	}))
	t.Cleanup(func() {
		p.CloseClientConnections()
		p.Close()
	})
	return p
}

func (p *peer) settings(model string) config.Provider {
	return config.Provider{BaseURL: p.URL, Model: model}
}

func (p *peer) client() *Client { return clientOf(p.settings("m")) }

func (p *peer) count() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.seen)
}

func (p *peer) last() sent {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.seen[len(p.seen)-1]
}

func clientOf(providers ...config.Provider) *Client { return New(providers) }

func raw(status int, body string, headers ...string) answer {
	return func(w http.ResponseWriter, _ sent) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func refusal(message string) answer {
	return raw(http.StatusBadRequest, fmt.Sprintf(`{"error":{"message":%q}}`, message))
}

func sse(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

func streamed(events ...string) answer {
	return raw(http.StatusOK, sse(events...), "Content-Type", "text/event-stream")
}

// thenHang sends body and keeps the response open until the client leaves.
func thenHang(body string) answer {
	return func(w http.ResponseWriter, request sent) {
		fmt.Fprint(w, body)
		_ = http.NewResponseController(w).Flush()
		<-request.Context().Done()
	}
}

func delta(fields string) string { return `{"choices":[{"delta":` + fields + `}]}` }

func text(piece string) string {
	quoted, _ := json.Marshal(piece)
	return delta(`{"content":` + string(quoted) + `}`)
}

func fragments(calls string) string { return delta(`{"tool_calls":[` + calls + `]}`) }

func finish(reason string) string {
	return `{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`
}

const done = "[DONE]"

var sayOK = streamed(text("ok"), finish("stop"), done)

func user(text string) core.Message { return core.Message{Role: core.FromUser, Text: text} }

func asking(text string) Request { return Request{Messages: []core.Message{user(text)}} }

// after continues request with a reply and a result for each of its calls.
func after(request Request, reply core.Message, result string) Request {
	request.Messages = append(request.Messages[:len(request.Messages):len(request.Messages)], reply)
	for _, call := range reply.Calls {
		request.Messages = append(request.Messages, core.Message{Role: core.FromTool, CallID: call.ID, Text: result})
	}
	return request
}

func calling(id, name, arguments string) core.Message {
	return core.Message{Role: core.FromAssistant, Calls: []core.FunctionCall{{ID: id, Name: name, Arguments: arguments}}}
}

func mustComplete(t *testing.T, client *Client, request Request) Reply {
	t.Helper()
	reply, err := client.Complete(t.Context(), request)
	require.NoError(t, err)
	return reply
}

func mustFail(t *testing.T, client *Client, request Request) *Error {
	t.Helper()
	_, err := client.Complete(t.Context(), request)
	var failed *Error
	require.ErrorAs(t, err, &failed)
	return failed
}

// stopClock freezes the time by which client judges its providers, and returns what moves it on.
func stopClock(client *Client) (advance func(time.Duration)) {
	var mu sync.Mutex
	now := time.Now()
	for _, p := range client.providers {
		p.health.now = func() time.Time {
			mu.Lock()
			defer mu.Unlock()
			return now
		}
	}
	return func(by time.Duration) {
		mu.Lock()
		defer mu.Unlock()
		now = now.Add(by)
	}
}
