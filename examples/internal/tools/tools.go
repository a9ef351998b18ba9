// Package tools is what the example servers share: typed tools whose numbers keep their digits.
package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"countersign/internal/core"
)

// ErrOutcomeUnknown marks a failure after which the call may or may not have taken effect. It is
// sent as a protocol error. Any other error is the tool's own answer: nothing was done.
var ErrOutcomeUnknown = errors.New("the outcome is unknown")

// NewServer returns a server that checks arguments against each tool's schema.
func NewServer(name, instructions string) *server.MCPServer {
	return server.NewMCPServer(name, "1.0.0", server.WithInstructions(instructions),
		server.WithToolCapabilities(false), server.WithInputSchemaValidation(), server.WithRecovery())
}

// Read defines a tool that changes nothing.
func Read(name, description string, options ...mcp.ToolOption) mcp.Tool {
	return Write(name, description, append(options, mcp.WithReadOnlyHintAnnotation(true), mcp.WithIdempotentHintAnnotation(true))...)
}

// Write defines a tool that changes something. Unless an option says so, it is not destructive and
// reaches nothing outside its server.
func Write(name, description string, options ...mcp.ToolOption) mcp.Tool {
	return mcp.NewTool(name, append([]mcp.ToolOption{
		mcp.WithDescription(description), mcp.WithSchemaAdditionalProperties(false),
		mcp.WithDestructiveHintAnnotation(false), mcp.WithOpenWorldHintAnnotation(false),
	}, options...)...)
}

// Add serves a tool, with an output schema drawn from Out.
func Add[In, Out any](s *server.MCPServer, tool mcp.Tool, handle func(In) (Out, error)) {
	tool.RawOutputSchema = schemaOf[Out]()
	s.AddTool(tool, func(_ context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var in In
		if err := request.BindArguments(&in); err != nil {
			return mcp.NewToolResultErrorFromErr("invalid arguments", err), nil
		}
		out, err := handle(in)
		if errors.Is(err, ErrOutcomeUnknown) {
			return nil, err
		} else if err != nil {
			return mcp.NewToolResultError(err.Error()), nil
		}
		encoded, err := core.Encode(out)
		if err != nil {
			return nil, err
		}
		return mcp.NewToolResultStructured(encoded, string(encoded)), nil
	})
}

// schemaOf replaces mcp-go's own, which takes a json.Number for a string.
func schemaOf[T any]() json.RawMessage {
	schema, err := jsonschema.For[T](&jsonschema.ForOptions{
		TypeSchemas: map[reflect.Type]*jsonschema.Schema{reflect.TypeFor[json.Number](): {Type: "number"}},
	})
	var encoded json.RawMessage
	if err == nil {
		encoded, err = core.Encode(schema)
	}
	if err != nil {
		panic(fmt.Sprintf("%s has no JSON Schema: %v", reflect.TypeFor[T](), err))
	}
	return encoded
}
