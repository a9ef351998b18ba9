// Package skills reads skill documents, and keeps the market from which admins install them.
package skills

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"countersign/harness"
	"countersign/internal/core"
	"countersign/internal/plan"
)

// Limits on a skill.
const (
	MaxBytes        = 512 << 10
	maxDescription  = 1000
	maxInstructions = 32 << 10
	maxVersion      = 1_000_000
)

var (
	// A skill's name must also serve as a function's name and as a path segment.
	nameForm = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,55}$`)
	toolForm = regexp.MustCompile(`^[A-Za-z0-9_-]+\..+$`)
)

// Parse reads a skill from YAML or JSON. Its error names the line.
func Parse(text []byte) (core.Skill, error) {
	if len(text) > MaxBytes {
		return core.Skill{}, core.Errorf(core.CodeTooLarge, "a skill may have up to %d KiB", MaxBytes>>10)
	}
	d := document{lines: map[string]*yaml.Node{}}
	if err := d.read(text); err != nil {
		return core.Skill{}, core.Errorf(core.CodeInvalid, "the skill cannot be used: %v", err)
	}
	return d.Skill, nil
}

// A document is a skill with the place of each of its keys.
type document struct {
	core.Skill
	root  *yaml.Node
	lines map[string]*yaml.Node
}

type field struct {
	into any
	kind string
}

func (d *document) read(text []byte) (err error) {
	if d.root, err = readYAML(text); err != nil {
		return err
	}
	if d.root.Kind != yaml.MappingNode {
		return at(d.root, "a skill is a mapping with keys such as name, description and tools")
	}
	fields := map[string]field{
		"name": {&d.Name, "text"}, "version": {&d.Version, "a whole number"}, "description": {&d.Description, "text"},
		"instructions": {&d.Instructions, "text"}, "tools": {&d.Tools, "a list of tools"}, "params": {&d.Params, ""},
		"phrasings": {&d.Phrasings, "a list of sentences"}, "plan": {&d.Plan, ""}, "model_answers": {&d.ModelAnswers, "true or false"},
	}
	for pair := range slices.Chunk(d.root.Content, 2) {
		key, name := pair[0], strings.ToLower(pair[0].Value)
		wanted, known := fields[name]
		if !known {
			return at(key, "unknown key %.64q; a skill has %s", key.Value, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		} else if d.lines[name] != nil {
			return at(key, "%s is given twice", name)
		}
		d.lines[name] = pair[1]
		var value bytes.Buffer
		if err := writeJSON(&value, pair[1], 0); err != nil {
			return err
		}
		if value.String() != "null" && json.Unmarshal(value.Bytes(), wanted.into) != nil {
			return at(key, "%s must be %s", name, wanted.kind)
		}
	}
	return d.check()
}

func (d *document) fault(key string, err error) error {
	node := d.lines[key]
	if node == nil {
		node = d.root
	}
	return at(node, "%s: %w", key, err)
}

func (d *document) check() error {
	switch {
	case !nameForm.MatchString(d.Name):
		return d.fault("name", errors.New("is required: up to 56 lower-case letters, digits, _ and -"))
	case d.Version < 0 || d.Version > maxVersion:
		return d.fault("version", fmt.Errorf("must be from 1 to %d", maxVersion))
	case strings.TrimSpace(d.Description) == "" || len(d.Description) > maxDescription:
		return d.fault("description", fmt.Errorf("is required, and may have up to %d bytes", maxDescription))
	case len(d.Instructions) > maxInstructions:
		return d.fault("instructions", fmt.Errorf("may have up to %d KiB", maxInstructions>>10))
	case d.Plan == nil && (d.Params != nil || d.Phrasings != nil):
		return d.fault("plan", errors.New("is required where there are params or phrasings"))
	}
	for i, tool := range d.Tools {
		if !toolForm.MatchString(tool) {
			return at(d.lines["tools"].Content[i], "tools: %.140q must name its source, as in ledger.get_invoice or ledger.get_*", tool)
		}
	}
	if _, err := CompileParams(d.Params); err != nil {
		return d.fault("params", err)
	}
	if _, err := harness.Compile(d.Skill, false); err != nil {
		return d.fault("phrasings", err)
	}
	return d.checkPlan()
}

func (d *document) checkPlan() error {
	if d.Plan == nil {
		return nil
	}
	parsed, err := plan.Parse(d.Plan)
	if err != nil {
		return at(find(d.lines["plan"], func(key, value string) bool {
			return key == "id" && strings.HasPrefix(err.Error(), fmt.Sprintf("step %q", value))
		}), "plan: %w", err)
	}
	for _, tool := range parsed.Tools() {
		if d.Tools != nil && !core.MatchAnyTool(d.Tools, tool) {
			return at(find(d.lines["plan"], func(key, value string) bool { return key == "tool" && value == tool }),
				"plan: it calls %s, which is not among the skill's tools", tool)
		}
	}
	return nil
}

// find returns the first value under node that is wanted, or else node.
func find(node *yaml.Node, wanted func(key, value string) bool) *yaml.Node {
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 && wanted(node.Content[i-1].Value, child.Value) {
			return child
		}
		if found := find(child, wanted); found != child {
			return found
		}
	}
	return node
}
