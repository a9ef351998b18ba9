package mcptest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"countersign/internal/core"
)

// Tool is a definition and what happens when it is called.
type Tool struct {
	Name string
	// Description defaults to the words of Name.
	Description string
	Hints       Hints
	// Schema is the input schema as JSON. It defaults to any object.
	Schema string
	// Handler defaults to answering {"ok":true}.
	Handler Handler
}

// Hints are a tool's annotations as JSON. The empty value leaves them out.
type Hints string

// Hints of tools that reach nothing outside their source.
const (
	Read      Hints = `{"readOnlyHint":true,"openWorldHint":false}`
	Write     Hints = `{"readOnlyHint":false,"destructiveHint":false,"openWorldHint":false}`
	Dangerous Hints = `{"readOnlyHint":false,"destructiveHint":true,"openWorldHint":false}`
)

// Handler runs a call that has already been recorded. It may block until ctx ends, which
// happens when the client hangs up or the test ends.
//
// A string becomes text content, a Result is sent as it is, and any other value becomes JSON, as both
// structured content and text; json.RawMessage keeps its digits. An error becomes a tool error,
// except for ErrDrop, Status and RPCError.
type Handler func(ctx context.Context, args json.RawMessage) (any, error)

// Returns is a Handler that always answers value.
func Returns(value any) Handler {
	return func(context.Context, json.RawMessage) (any, error) { return value, nil }
}

// Fails is a Handler that always fails with err.
func Fails(err error) Handler {
	return func(context.Context, json.RawMessage) (any, error) { return nil, err }
}

// Hangs is a Handler that never answers.
func Hangs(ctx context.Context, _ json.RawMessage) (any, error) {
	<-ctx.Done()
	return nil, ErrDrop
}

// Result is the whole of a reply's "result", sent unchecked.
type Result string

// ErrDrop closes the connection with no reply.
var ErrDrop = errors.New("drop the connection")

// ErrCut is ErrDrop in the middle of a reply.
var ErrCut = fmt.Errorf("begin a reply, then %w", ErrDrop)

// Status answers with an HTTP status and no JSON-RPC body. A redirect points back at the server.
type Status int

func (s Status) Error() string { return fmt.Sprintf("HTTP %d", int(s)) }

// RPCError answers with a JSON-RPC error, under HTTP status 200 unless Status is set.
type RPCError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Status  int    `json:"-"`
}

func (e RPCError) Error() string { return e.Message }

func (t Tool) definition() map[string]any {
	definition := map[string]any{
		"name":        t.Name,
		"description": cmp.Or(t.Description, strings.ReplaceAll(t.Name, "_", " ")),
		"inputSchema": json.RawMessage(cmp.Or(t.Schema, `{"type":"object"}`)),
	}
	if t.Hints != "" {
		definition["annotations"] = json.RawMessage(t.Hints)
	}
	return definition
}

// run returns the call's "result", or one of the errors that take its place.
func (t Tool) run(ctx context.Context, args json.RawMessage) (any, error) {
	handler := t.Handler
	if handler == nil {
		handler = Returns(map[string]bool{"ok": true})
	}
	value, err := handler(ctx, args)
	switch {
	case errors.Is(err, ErrDrop), errors.As(err, new(Status)), errors.As(err, new(RPCError)):
		return nil, err
	case err != nil:
		return map[string]any{"content": textContent(err.Error()), "isError": true}, nil
	}
	switch value := value.(type) {
	case Result:
		return value, nil
	case string:
		return map[string]any{"content": textContent(value)}, nil
	}
	encoded, err := core.Encode(value)
	return map[string]any{"content": textContent(string(encoded)), "structuredContent": encoded}, err
}

func textContent(text string) []map[string]string {
	return []map[string]string{{"type": "text", "text": text}}
}
