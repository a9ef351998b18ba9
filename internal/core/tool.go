package core

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Tool is one MCP tool as its source defined it.
type Tool struct {
	Source       string
	Name         string
	Description  string
	InputSchema  json.RawMessage
	OutputSchema json.RawMessage
	Hints        Hints
	// Definition is the whole definition in canonical form, and Pin is its digest.
	Definition json.RawMessage
	Pin        string
}

// Hints are what a source says about its own tool. Nil means that it did not say.
type Hints struct {
	ReadOnly    *bool `json:"readOnlyHint"`
	Destructive *bool `json:"destructiveHint"`
	OpenWorld   *bool `json:"openWorldHint"`
}

// FullName is SOURCE.TOOL, as people write it.
func (t Tool) FullName() string { return t.Source + "." + t.Name }

// SourceOf returns the source of a full tool name. Source names hold no dot.
func SourceOf(fullName string) string {
	source, _, _ := strings.Cut(fullName, ".")
	return source
}

// ParseTool reads one entry of a tools/list reply.
func ParseTool(source string, wire []byte) (Tool, error) {
	definition, err := Canonical(wire)
	if err != nil {
		return Tool{}, fmt.Errorf("read a tool definition: %w", err)
	}
	var fields struct {
		Name         string          `json:"name"`
		Description  string          `json:"description"`
		InputSchema  json.RawMessage `json:"inputSchema"`
		OutputSchema json.RawMessage `json:"outputSchema"`
		Annotations  Hints           `json:"annotations"`
	}
	if err := json.Unmarshal(definition, &fields); err != nil {
		return Tool{}, fmt.Errorf("read the definition of tool %q: %w", fields.Name, err)
	}
	if fields.Name == "" {
		return Tool{}, errors.New("a tool has no name")
	}
	if len(fields.Name) > 128 || Printable(fields.Name) != fields.Name {
		return Tool{}, fmt.Errorf("tool name %.140q is over 128 bytes or holds a control character", fields.Name)
	}
	return Tool{
		Source: source, Name: fields.Name, Description: fields.Description,
		InputSchema: fields.InputSchema, OutputSchema: fields.OutputSchema, Hints: fields.Annotations,
		Definition: definition, Pin: Digest(string(definition)),
	}, nil
}
