package lists

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"

	"countersign/internal/core"
	"countersign/internal/plan"
)

// types is a schema's type, which is one name or a list of them.
type types []string

func (t *types) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(t))
}

// keywords are those of a schema that say how to read a cell.
type keywords struct {
	Type                 types
	Format, Title        string
	Enum                 []any
	Const, Default       json.RawMessage
	AnyOf                []keywords
	Items                json.RawMessage
	Properties           map[string]json.RawMessage
	Required             []string
	AdditionalProperties json.RawMessage
}

// keywordsOf reads what it can, as a schema may be true, or have a keyword in a form of no use here.
func keywordsOf(schema json.RawMessage) (k keywords) {
	_ = json.Unmarshal(schema, &k)
	for _, choice := range k.AnyOf {
		k.Type, k.Format, k.Enum = append(k.Type, choice.Type...), cmp.Or(k.Format, choice.Format), append(k.Enum, choice.Enum...)
	}
	return k
}

// IsList reports whether a schema takes a list.
func IsList(schema json.RawMessage) bool { return slices.Contains(keywordsOf(schema).Type, "array") }

// A field is one property of the list's items.
type field struct {
	keywords
	name     string
	required bool
}

func (f field) numeric() bool {
	return slices.Contains(f.Type, "number") || slices.Contains(f.Type, "integer") && !slices.Contains(f.Type, "string")
}

// preset is the value that the field has where the file gives none.
func (f field) preset() any {
	value, _ := core.Decode(f.Default)
	if value == nil {
		value, _ = core.Decode(f.Const)
	}
	return value
}

// shape is what a schema says about the list's items.
type shape struct {
	fields  []field
	presets map[string]any
	schema  *plan.Schema
	// bare items are single values, not objects.
	bare bool
	// A column that no field names is kept as text if open, refused if closed, and otherwise left out.
	open, closed bool
}

func readShape(name string, schema json.RawMessage) (*shape, error) {
	list := keywordsOf(schema)
	if list.Type != nil && !IsList(schema) {
		return nil, core.Errorf(core.CodeInvalid, "%.64s is not a list, so it takes no table", name)
	}
	s, written := &shape{presets: map[string]any{}}, list.Items
	item := keywordsOf(written)
	if s.bare = item.Type != nil && !slices.Contains(item.Type, "object"); s.bare {
		written, _ = core.Encode(map[string]any{"properties": map[string]any{name: written}, "required": []string{name}})
		item = keywordsOf(written)
	}
	s.closed = string(item.AdditionalProperties) == "false"
	s.open = !s.closed && (item.Properties == nil || item.AdditionalProperties != nil)
	for _, name := range slices.Sorted(maps.Keys(item.Properties)) {
		f := field{keywords: keywordsOf(item.Properties[name]), name: name}
		if preset := f.preset(); preset != nil {
			s.presets[name] = preset
		} else {
			f.required = slices.Contains(item.Required, name)
		}
		s.fields = append(s.fields, f)
	}
	// One that refers to the rest of its document does not compile alone. The submission checks it, without row numbers.
	s.schema, _ = plan.CompileSchema(written)
	return s, nil
}

func (s *shape) defaults() map[string]any { return maps.Clone(s.presets) }

// match finds the field that a heading names. A currency may follow, as in "Amount (EUR)".
func (s *shape) match(heading string) (found *field, currency string) {
	if len(heading) > maxHeading {
		return nil, ""
	}
	named := func(heading string) *field {
		key := fold(heading)
		for i, f := range s.fields {
			if key != "" && (key == fold(f.name) || key == fold(f.Title) || s.bare && key+"s" == fold(f.name)) {
				return &s.fields[i]
			}
		}
		return nil
	}
	if words := strings.Fields(strings.NewReplacer("(", " ", ")", " ", "[", " ", "]", " ").Replace(heading)); len(words) > 1 && isCurrency(words[len(words)-1]) {
		if f := named(strings.Join(words[:len(words)-1], "")); f != nil && f.numeric() {
			return f, words[len(words)-1]
		}
	}
	return named(heading), ""
}

// fold keeps only letters and digits, in lower case, so that "Invoice ID" is invoice_id.
func fold(text string) string { return strings.Join(words(text), "") }

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) })
}
