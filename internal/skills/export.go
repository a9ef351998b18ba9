package skills

import (
	"bytes"
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"

	"countersign/internal/core"
)

// Export writes a value as YAML in which Parse finds the same keys, order and digits.
func Export(value any) ([]byte, error) {
	encoded, err := core.Encode(value)
	if err != nil {
		return nil, err
	}
	// JSON leaves some control characters as they are, which YAML does not take.
	root, err := readYAML([]byte(core.Printable(string(encoded))))
	if err != nil {
		return nil, err
	}
	unstyle(root)
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(root), encoder.Close())
	return out.Bytes(), err
}

// unstyle drops JSON's brackets and quotes, except around text that would not survive without them.
func unstyle(node *yaml.Node) {
	if line := strings.ReplaceAll(node.Value, "\n", ""); core.Printable(line) == line && strings.TrimLeft(node.Value, " \n") == node.Value && node.Value != "<<" {
		node.Style = 0
	}
	for _, child := range node.Content {
		unstyle(child)
	}
}
