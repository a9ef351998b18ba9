package core

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
)

// Result is a tool's answer in MCP's own shape, with its numbers untouched.
type Result struct {
	Content    []json.RawMessage `json:"content,omitempty"`
	Structured json.RawMessage   `json:"structuredContent,omitempty"`
	IsError    bool              `json:"isError,omitempty"`
}

// Text joins the text of the content blocks, and describes each block that has none.
func (r Result) Text() string {
	parts := make([]string, 0, len(r.Content))
	for _, raw := range r.Content {
		parts = append(parts, blockText(raw))
	}
	return strings.Join(parts, "\n")
}

// Value is the structured content, else the text parsed as JSON, else the text.
func (r Result) Value() any {
	if value, err := Decode(r.Structured); err == nil && value != nil {
		return value
	}
	text := r.Text()
	if value, err := Decode([]byte(text)); err == nil {
		return value
	}
	return text
}

// Plain reports whether Value holds all of the result: it has at most one block, of text,
// which says nothing that the structured content does not.
func (r Result) Plain() bool {
	if len(r.Content) != 1 {
		return len(r.Content) == 0
	}
	var block struct{ Type, Text string }
	if json.Unmarshal(r.Content[0], &block) != nil || block.Type != "text" {
		return false
	}
	if len(r.Structured) == 0 || block.Text == string(r.Structured) {
		return true
	}
	text, err := Decode([]byte(block.Text))
	return err == nil && reflect.DeepEqual(text, r.Value())
}

func (r Result) isUTF8() bool {
	return utf8.Valid(r.Structured) && !slices.ContainsFunc(r.Content, func(block json.RawMessage) bool { return !utf8.Valid(block) })
}

func blockText(raw json.RawMessage) string {
	var block struct {
		Type     string `json:"type"`
		Text     string `json:"text"`
		MimeType string `json:"mimeType"`
		URI      string `json:"uri"`
		Resource struct {
			Text     *string `json:"text"`
			MimeType string  `json:"mimeType"`
			URI      string  `json:"uri"`
		} `json:"resource"`
	}
	if json.Unmarshal(raw, &block) != nil {
		return string(raw)
	}
	switch {
	case block.Type == "text":
		return block.Text
	case block.Resource.Text != nil:
		return *block.Resource.Text
	}
	label := strings.Join([]string{block.Type, block.MimeType, block.URI, block.Resource.MimeType, block.Resource.URI}, " ")
	return fmt.Sprintf("[%s, not text]", strings.Join(strings.Fields(label), " "))
}
