package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// A place is a run of tokens in a request.
type place struct{ from, to int }

// schema is what matters here of a parameter's JSON Schema.
type schema struct {
	Type    any      `json:"type"`
	Accepts []string `json:"accepts,omitempty"`
	Enum    []any    `json:"enum,omitempty"`
	Format  string   `json:"format,omitempty"`
	Pattern string   `json:"pattern,omitempty"`
	Default any      `json:"default,omitempty"`
}

// A slot reads one parameter from a request.
type slot struct {
	name     string
	number   bool
	required bool
	enum     map[string]any
	kinds    []string
	patterns []*regexp.Regexp
	known    []string
}

func compileSlots(params json.RawMessage) (map[string]*slot, error) {
	schemas, slots := map[string]schema{}, map[string]*slot{}
	if params != nil {
		decoder := json.NewDecoder(bytes.NewReader(params))
		decoder.UseNumber()
		if err := decoder.Decode(&schemas); err != nil {
			return nil, fmt.Errorf("params cannot be read as slots: %w", err)
		}
	}
	for name, s := range schemas {
		compiled, err := compileSlot(name, s)
		if err != nil {
			return nil, fmt.Errorf("the parameter %.64q %w", name, err)
		}
		slots[name] = compiled
	}
	return slots, nil
}

func compileSlot(name string, s schema) (*slot, error) {
	made := &slot{name: name, number: s.Type == "number" || s.Type == "integer", required: s.Default == nil, enum: map[string]any{}}
	for _, value := range s.Enum {
		if text, ok := asText(value); ok {
			made.enum[foldText(text)] = value
		}
	}
	for _, kind := range s.accepted() {
		switch {
		case readers[kind] != nil:
			made.kinds = append(made.kinds, kind)
		case strings.HasPrefix(kind, KnownPrefix):
			made.known = append(made.known, kind)
		case len(kind) > 2 && kind[0] == '/' && kind[len(kind)-1] == '/':
			pattern, err := regexp.Compile(`^(?:` + kind[1:len(kind)-1] + `)$`)
			if err != nil {
				return nil, fmt.Errorf("has a pattern that cannot be read: %w", err)
			}
			made.patterns = append(made.patterns, pattern)
		default:
			return nil, fmt.Errorf("accepts %.64q, which is none of integer, amount, date, month, email, quoted, /PATTERN/ and known:TOOL:ARGUMENT", kind)
		}
	}
	return made, nil
}

// accepted is what the author listed, or else what the schema implies.
func (s schema) accepted() []string {
	switch {
	case s.Accepts != nil || s.Enum != nil:
		return s.Accepts
	case s.Type == "integer":
		return []string{kindInteger}
	case s.Type == "number":
		return []string{kindAmount}
	case s.Format == kindDate || s.Format == kindEmail:
		return []string{s.Format}
	case s.Pattern != "":
		return []string{"/" + s.Pattern + "/"}
	}
	return []string{kindQuoted}
}

// A reader is what slots read from.
type reader struct {
	*request
	vocabulary *Vocabulary
	// slotted are the known-value keys of the skill's slots.
	slotted map[string]bool
}

func (s *slot) read(r reader, at place) (any, bool) {
	tokens := r.tokens[at.from:at.to]
	if len(s.enum) > 0 {
		if value, listed := s.enum[fold(tokens)]; listed {
			return value, true
		}
	}
	text, ok := s.readText(r, at)
	switch {
	case ok && s.number:
		return json.Number(text), plainNumber.MatchString(text)
	case ok:
		return text, true
	case len(tokens) == 1 && tokens[0].quoted:
		if r.request = tokens[0].inside(); len(r.tokens) > 0 {
			return s.read(r, place{0, len(r.tokens)})
		}
	}
	return nil, false
}

var plainNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?$`)

func (s *slot) readText(r reader, at place) (string, bool) {
	tokens := r.tokens[at.from:at.to]
	for _, kind := range s.kinds {
		if text, ok := readers[kind](tokens); ok {
			return text, true
		}
	}
	// A pattern never takes a plain word, which might be "all" or "not".
	if only := tokens[0]; len(tokens) == 1 && !only.quoted && (hasDigit(only.text) || strings.Contains(only.text, "@")) {
		for _, spelling := range []string{only.raw, strings.ToUpper(only.raw), only.text} {
			for _, pattern := range s.patterns {
				if pattern.MatchString(spelling) {
					return spelling, true
				}
			}
		}
	}
	for _, key := range s.known {
		if text, ok := r.vocabulary.read(key, r.request, at, r.slotted); ok {
			return text, true
		}
	}
	return "", false
}
