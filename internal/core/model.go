package core

import "encoding/json"

// Roles in a transcript.
const (
	FromUser      = "user"
	FromAssistant = "assistant"
	FromTool      = "tool"
)

// Message is one entry of a transcript, in a form that no provider owns. Stored turns are this JSON.
type Message struct {
	Role  string         `json:"role"`
	Text  string         `json:"text,omitempty"`
	Calls []FunctionCall `json:"calls,omitempty"`
	// CallID is the FunctionCall that a tool message answers.
	CallID string `json:"call_id,omitempty"`
	// Extra is what the provider that wrote an assistant message needs back, such as its reasoning.
	Extra json.RawMessage `json:"extra,omitempty"`
	// Pinned marks the request, which stays whole when a transcript is shortened.
	Pinned bool `json:"-"`
}

// FunctionCall is a model's wish to call a function. Nothing in it has been checked.
type FunctionCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// Usage counts what a task asked of models.
type Usage struct {
	ModelCalls   int64 `json:"model_calls"`
	InputTokens  int64 `json:"input_tokens"`
	OutputTokens int64 `json:"output_tokens"`
}

// Add counts more.
func (u *Usage) Add(more Usage) {
	u.ModelCalls += more.ModelCalls
	u.InputTokens += more.InputTokens
	u.OutputTokens += more.OutputTokens
}
