package skills

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"countersign/internal/core"
	"countersign/internal/plan"
)

// Params are a skill's parameters, ready to check values against.
type Params struct {
	// JSONSchema describes them all as one object.
	JSONSchema json.RawMessage

	schema   *plan.Schema
	defaults map[string]any
	// misfit, if set, stands in for errors that would quote values from other people's tasks.
	misfit error
}

// CompileParams reads the params of a skill's document, which may have none.
func CompileParams(written json.RawMessage) (*Params, error) {
	properties := core.DecodeObject(written)
	if written == nil {
		written = json.RawMessage(`{}`)
	} else if properties == nil {
		return nil, errors.New("must give each parameter's schema by its name, as in vendor: {type: string}")
	}
	params, required := &Params{defaults: map[string]any{}}, []string{}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		schema, isObject := properties[name].(map[string]any)
		if !isObject {
			return nil, fmt.Errorf("%.64q must be a schema, such as {type: string}", name)
		}
		if value, given := schema["default"]; given {
			params.defaults[name] = value
		} else {
			required = append(required, name)
		}
	}
	var err error
	params.JSONSchema, _ = core.Encode(map[string]any{"type": "object", "properties": written, "required": required, "additionalProperties": false})
	if params.schema, err = plan.CompileSchema(params.JSONSchema); err != nil {
		return nil, err
	}
	// Or else a bad default would show only when the skill is run without that parameter.
	optional, _ := core.Encode(map[string]any{"type": "object", "properties": written})
	schema, err := plan.CompileSchema(optional)
	if err == nil {
		given := maps.Clone(params.defaults)
		maps.DeleteFunc(given, func(_ string, value any) bool { return value == nil })
		err = schema.Validate(given)
	}
	if err != nil {
		return nil, fmt.Errorf("a default does not fit: %w", err)
	}
	return params, nil
}

// Fill checks the values that a caller gave, and adds the defaults.
func (p *Params) Fill(given json.RawMessage) (json.RawMessage, error) {
	values := core.DecodeObject(given)
	if values == nil {
		values = map[string]any{}
	}
	if err := p.schema.Validate(values); err != nil && p.misfit != nil {
		return nil, p.misfit
	} else if err != nil {
		return nil, core.Errorf(core.CodeInvalid, "the params do not fit the skill: %v", err)
	}
	filled := maps.Clone(p.defaults)
	maps.Copy(filled, values)
	return core.Encode(filled)
}
