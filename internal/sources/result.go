package sources

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"

	"countersign/internal/core"
)

// readResult takes a tools/call result apart without decoding what the tool returned.
// If it is not the tool's answer, the Outcome says what can be known.
func readResult(raw json.RawMessage) (core.Result, Outcome, error) {
	var reply *struct {
		core.Result
		Type mcp.ResultType `json:"resultType"`
	}
	switch err := json.Unmarshal(raw, &reply); {
	case err != nil:
		return core.Result{}, Unknown, fmt.Errorf("the result is unreadable: %w", err)
	case reply == nil:
		return core.Result{}, Unknown, errors.New("the reply holds no result")
	case reply.Type == mcp.ResultTypeInputRequired:
		return core.Result{}, Refused, errors.New("the tool asks for more input before it will run, which is not supported")
	case reply.Type != "" && reply.Type != mcp.ResultTypeComplete:
		return core.Result{}, Unknown, fmt.Errorf("the result is of the unknown type %q", reply.Type)
	}
	return reply.Result, "", nil
}
