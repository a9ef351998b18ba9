package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/sashabaranov/go-openai"

	"countersign/internal/core"
)

// Request is one request that the server got.
type Request struct {
	Model  string
	System string
	// Messages is the transcript without the system prompt.
	Messages []core.Message
	// Functions are the names of the functions offered.
	Functions []string
	Header    http.Header
	// Body is the request as it was sent.
	Body []byte

	stream bool
}

// Text joins the system prompt with the text and the calls of every message.
func (r Request) Text() string {
	parts := []string{r.System}
	for _, message := range r.Messages {
		parts = append(parts, message.Text)
		for _, call := range message.Calls {
			parts = append(parts, call.Name, call.Arguments)
		}
	}
	return strings.Join(parts, "\n")
}

// Results lists the text of every tool message, oldest first.
func (r Request) Results() []string {
	var results []string
	for _, message := range r.Messages {
		if message.Role == core.FromTool {
			results = append(results, message.Text)
		}
	}
	return results
}

// Last is the newest message.
func (r Request) Last() core.Message { return r.Messages[len(r.Messages)-1] }

func readRequest(r *http.Request) (Request, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return Request{}, err
	}
	var wire openai.ChatCompletionRequest
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	request := Request{Model: wire.Model, Header: r.Header, Body: body, stream: wire.Stream}
	for _, tool := range wire.Tools {
		if tool.Function != nil {
			request.Functions = append(request.Functions, tool.Function.Name)
		}
	}
	for _, sent := range wire.Messages {
		message := core.Message{Role: sent.Role, Text: sent.Content, CallID: sent.ToolCallID}
		for _, part := range sent.MultiContent {
			message.Text += part.Text
		}
		for _, call := range sent.ToolCalls {
			message.Calls = append(message.Calls, core.FunctionCall{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
		}
		if sent.Role == openai.ChatMessageRoleSystem {
			request.System += message.Text
		} else {
			request.Messages = append(request.Messages, message)
		}
	}
	return request, errors.Join(checkFunctions(request.Functions), checkTranscript(request.Messages))
}

var functionName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func checkFunctions(names []string) error {
	if len(names) > 128 {
		return errors.New("more than 128 tools")
	}
	seen := map[string]bool{}
	for _, name := range names {
		if !functionName.MatchString(name) || seen[name] {
			return fmt.Errorf("tool name %q is invalid or repeated", name)
		}
		seen[name] = true
	}
	return nil
}

func checkTranscript(messages []core.Message) error {
	if len(messages) == 0 {
		return errors.New("no messages")
	}
	unanswered := map[string]bool{}
	for at, message := range messages {
		switch {
		case message.Role == core.FromTool && !unanswered[message.CallID]:
			return fmt.Errorf("message %d answers no open call", at)
		case message.Role != core.FromTool && len(unanswered) > 0:
			return fmt.Errorf("message %d comes before every call has its result", at)
		}
		delete(unanswered, message.CallID)
		for _, call := range message.Calls {
			if call.ID == "" || unanswered[call.ID] || !functionName.MatchString(call.Name) || !json.Valid([]byte(call.Arguments)) {
				return fmt.Errorf("message %d has a call with a bad id, name or arguments", at)
			}
			unanswered[call.ID] = true
		}
	}
	if len(unanswered) > 0 {
		return errors.New("the last calls have no results")
	}
	return nil
}
