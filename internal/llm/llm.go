// Package llm asks OpenAI-compatible models for their next turn, failing over from one provider to the next.
package llm

import (
	"encoding/json"
	"time"

	"countersign/internal/core"
)

// MaxFunctions is the most functions that one request may offer.
const MaxFunctions = 128

// Function is something that the model may ask to call.
type Function struct {
	// Name comes from FunctionName, or keeps to the same limits.
	Name        string
	Description string
	// Parameters is a JSON schema of an object. If empty, the function takes no arguments.
	Parameters json.RawMessage
}

// Request is everything that a model is shown. Complete does not change it.
type Request struct {
	System    string
	Messages  []core.Message
	Functions []Function
	// OnText, if set, gets the answer's tokens as they come, and never the reasoning.
	// Both callbacks run on the goroutine that called Complete.
	OnText func(string)
	// OnRestart, if set, says that the text given so far is void, because its attempt failed.
	OnRestart func()
}

// Reply is one turn of a model.
type Reply struct {
	// Message has calls whose ids are unique in the transcript. Their names and arguments are unchecked.
	Message core.Message
	Usage   core.Usage
	// Model is the configured name of the model that answered.
	Model string
	// CutOff says that a length limit or a content filter ended the reply. Message then has no calls.
	CutOff bool
}

// Error says why no provider gave a reply. Its message holds no credential.
type Error struct {
	Message string
	// Retryable says that the same request may succeed later.
	Retryable bool
	// RetryAfter is how long every provider worth retrying has asked to be left alone, or zero.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Message }

// Status is the result of checking one provider.
type Status struct {
	// Provider names the model and its host.
	Provider string
	Err      error
}
