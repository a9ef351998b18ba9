package lists

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"

	"countersign/internal/core"
)

var (
	itemAlone = regexp.MustCompile(`^\{\{\s*item(?:\.(\w+))?\s*\}\}$`)
	itemField = regexp.MustCompile(`\bitem\.(\w+)`)
)

// SchemaInPlan works out the schema of a parameter from what a plan does with it, as a plan declares none.
// A column that fills a tool's argument has that argument's schema, and any other is text.
// tool returns a tool's input schema, or nil.
func SchemaInPlan(steps json.RawMessage, name string, tool func(string) json.RawMessage) json.RawMessage {
	param := `\s*params\.` + regexp.QuoteMeta(name)
	u := usage{
		tool: tool, columns: map[string]json.RawMessage{}, required: map[string]bool{},
		whole: regexp.MustCompile(`^\{\{` + param + `\s*\}\}$`), each: regexp.MustCompile(`^` + param + `\s*($|\.filter\()`),
	}
	decoded, _ := core.Decode(steps)
	u.walk(decoded, false)
	var items any = map[string]any{"properties": u.columns, "required": append([]string{}, slices.Sorted(maps.Keys(u.required))...), "additionalProperties": true}
	if u.list != nil {
		return u.list
	} else if u.item != nil {
		items = u.item
	}
	schema, _ := core.Encode(map[string]any{"type": "array", "items": items})
	return schema
}

// usage gathers the schemas of the arguments that the whole list, an item or a column fills.
type usage struct {
	tool        func(string) json.RawMessage
	whole, each *regexp.Regexp

	list, item json.RawMessage
	columns    map[string]json.RawMessage
	required   map[string]bool
}

// walk visits a plan's values. looping is true where `item` is a row of the list.
func (u *usage) walk(value any, looping bool) {
	switch value := value.(type) {
	case []any:
		for _, child := range value {
			u.walk(child, looping)
		}
	case map[string]any:
		if over, loops := value["for_each"].(string); loops {
			looping = u.each.MatchString(over)
		}
		if name, calls := value["tool"].(string); calls {
			u.arguments(value["args"], u.tool(name), looping)
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			u.walk(value[key], looping)
		}
	case string:
		for _, found := range itemField.FindAllStringSubmatch(value, maxColumns) {
			if looping && u.columns[found[1]] == nil && len(u.columns) < maxColumns {
				u.columns[found[1]] = json.RawMessage(`{}`)
			}
		}
	}
}

func (u *usage) arguments(value any, schema json.RawMessage, looping bool) {
	switch value := value.(type) {
	case map[string]any:
		properties := keywordsOf(schema).Properties
		for _, key := range slices.Sorted(maps.Keys(value)) {
			u.arguments(value[key], properties[key], looping)
		}
	case string:
		found := itemAlone.FindStringSubmatch(value)
		switch {
		case u.whole.MatchString(value):
			u.list = schema
		case found == nil || !looping:
		case found[1] == "":
			u.item = schema
		default:
			// A tool's default is for a call without the argument, not for an empty cell.
			var written map[string]json.RawMessage
			if u.required[found[1]] = true; json.Unmarshal(schema, &written) == nil && keywordsOf(u.columns[found[1]]).Type == nil {
				delete(written, "default")
				u.columns[found[1]], _ = core.Encode(written)
			}
		}
	}
}
