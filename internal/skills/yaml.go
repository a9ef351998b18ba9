package skills

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v3"

	"countersign/internal/core"
	"countersign/internal/plan"
)

// readYAML returns the root of a file's one document. JSON is YAML too.
func readYAML(text []byte) (*yaml.Node, error) {
	if json.Valid(text) {
		text = jsonEscape.ReplaceAllFunc(text, plainEscape)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var document, more yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, errors.New("it is empty")
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(&more); !errors.Is(err, io.EOF) && (err != nil || more.Content[0].Tag != "!!null") {
		return nil, errors.New("a file holds one skill, and this one goes on after ---")
	}
	return document.Content[0], nil
}

// jsonEscape finds the escapes that YAML lacks, a slash and a surrogate pair, and steps over a backslash.
var jsonEscape = regexp.MustCompile(`\\[\\/]|(?i:\\ud[89ab]..\\ud[c-f]..)`)

func plainEscape(escape []byte) []byte {
	character, _ := core.Decode([]byte(`"` + string(escape) + `"`))
	plain, _ := core.Encode(character)
	return plain[1 : len(plain)-1]
}

func at(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", node.Line, fmt.Errorf(format, args...))
}

// writeJSON keeps the order of keys and the digits of numbers, which decoding into Go values would lose.
func writeJSON(out *bytes.Buffer, node *yaml.Node, depth int) error {
	switch {
	case depth > plan.MaxDepth:
		return at(node, "it is nested more than %d deep", plan.MaxDepth)
	case node.Kind == yaml.AliasNode:
		return at(node, "aliases are not supported; write the value out, or quote text that begins with *")
	case node.Kind == yaml.ScalarNode:
		return writeScalar(out, node)
	case node.Kind == yaml.MappingNode:
		return writeMapping(out, node, depth)
	}
	out.WriteByte('[')
	for i, item := range node.Content {
		if i > 0 {
			out.WriteByte(',')
		}
		if err := writeJSON(out, item, depth+1); err != nil {
			return err
		}
	}
	return out.WriteByte(']')
}

func writeMapping(out *bytes.Buffer, node *yaml.Node, depth int) error {
	seen := map[string]bool{}
	out.WriteByte('{')
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		if key.Kind != yaml.ScalarNode {
			return at(key, `a value that begins with {{ needs quotes, as in "{{ item.id }}"`)
		} else if seen[key.Value] {
			return at(key, "%.64q is given twice", key.Value)
		}
		if seen[key.Value] = true; i > 0 {
			out.WriteByte(',')
		}
		name, _ := core.Encode(key.Value)
		out.Write(append(name, ':'))
		if err := writeJSON(out, node.Content[i+1], depth+1); err != nil {
			return err
		}
	}
	return out.WriteByte('}')
}

func writeScalar(out *bytes.Buffer, node *yaml.Node) error {
	var value any = node.Value
	switch node.Tag {
	case "!!int", "!!float":
		if !json.Valid([]byte(node.Value)) {
			return at(node, "%.40s could be a number or text: write a plain decimal, or put it in quotes", node.Value)
		}
		value = json.Number(node.Value)
	case "!!bool", "!!null":
		if err := node.Decode(&value); err != nil {
			return at(node, "%w", err)
		}
	}
	encoded, err := core.Encode(value)
	out.Write(encoded)
	return err
}
