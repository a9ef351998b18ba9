package peer

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"os"
	"sync"
	"time"
)

// Result waits for a workflow's output.
type Result func(context.Context) (string, error)

// Engine starts durable workflows under the ids that it is given.
type Engine interface {
	StartAgent(ctx context.Context, id, request string) (Result, error)
	StartPayments(ctx context.Context, id, run string) (Result, error)
	Approve(ctx context.Context, id string) error
}

type task struct {
	ID     string `json:"id"`
	Status string `json:"status"`
	Output string `json:"output"`
}

type front struct {
	engine Engine
	// waiting holds the Result of each payment run.
	waiting sync.Map
}

// Serve answers, on PORT, the few routes of Countersign's API that the benchmark calls. It checks no key.
func Serve(engine Engine) error {
	f, routes := &front{engine: engine}, http.NewServeMux()
	for pattern, handle := range map[string]func(*http.Request) (any, error){
		"GET /health":         func(*http.Request) (any, error) { return struct{}{}, nil },
		"POST /api/tasks":     f.submit,
		"GET /api/tasks/{id}": f.await,
		"GET /api/approvals": func(r *http.Request) (any, error) {
			return map[string][]task{"items": {{ID: r.URL.Query().Get("task_id")}}}, nil
		},
		"POST /api/approvals/{id}/decision": func(r *http.Request) (any, error) {
			return struct{}{}, engine.Approve(r.Context(), r.PathValue("id"))
		},
	} {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			reply, err := handle(r)
			if err != nil {
				w.WriteHeader(http.StatusInternalServerError)
				reply = map[string]any{"error": map[string]string{"code": "internal", "message": err.Error()}}
			}
			_ = json.NewEncoder(w).Encode(reply)
		})
	}
	return (&http.Server{Addr: "127.0.0.1:" + os.Getenv("PORT"), Handler: routes, ReadHeaderTimeout: time.Minute}).ListenAndServe()
}

func (f *front) submit(r *http.Request) (any, error) {
	var body struct {
		Input  string
		Params struct{ Run string }
	}
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return nil, err
	}
	id := rand.Text()
	if body.Input == "" {
		result, err := f.engine.StartPayments(r.Context(), id, body.Params.Run)
		f.waiting.Store(id, result)
		return task{ID: id, Status: "waiting"}, err
	}
	result, err := f.engine.StartAgent(r.Context(), id, body.Input)
	if err != nil {
		return nil, err
	}
	return finish(r.Context(), id, result)
}

func (f *front) await(r *http.Request) (any, error) {
	result, found := f.waiting.LoadAndDelete(r.PathValue("id"))
	if !found {
		return nil, os.ErrNotExist
	}
	return finish(r.Context(), r.PathValue("id"), result.(Result))
}

func finish(ctx context.Context, id string, result Result) (task, error) {
	output, err := result(ctx)
	return task{ID: id, Status: "succeeded", Output: output}, err
}
