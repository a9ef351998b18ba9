package cli

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	"countersign/internal/core"
)

// readParams turns KEY=VALUE, KEY=@FILE and KEY:=JSON into an object. schemas, if there are any, are by name.
func (s *session) readParams(pairs []string, schemas json.RawMessage) (json.RawMessage, error) {
	var known map[string]json.RawMessage
	_ = json.Unmarshal(schemas, &known) // The service has checked them.
	params := map[string]any{}
	for _, pair := range pairs {
		name, text, found := strings.Cut(pair, "=")
		name, isJSON := strings.CutSuffix(name, ":")
		if _, given := params[name]; given {
			return nil, usage("%s is given twice", name)
		} else if !found || name == "" {
			return nil, usage("%.60q is not KEY=VALUE", pair)
		}
		var err error
		if params[name], err = s.readParam(text, isJSON, known[name]); err != nil {
			return nil, usage("%s: %v", name, err)
		}
	}
	return core.Encode(params)
}

// readParam takes a value for text if its schema wants text, or if it is not JSON.
func (s *session) readParam(text string, isJSON bool, schema json.RawMessage) (any, error) {
	if path, inFile := strings.CutPrefix(text, "@"); inFile {
		data, err := s.readText(path)
		if err != nil {
			return nil, err
		}
		text = string(data)
	}
	if !utf8.ValidString(text) {
		return nil, usage("it is not UTF-8 text")
	}
	var wanted struct{ Type any }
	_ = json.Unmarshal(schema, &wanted)
	value, err := core.Decode([]byte(text))
	if isJSON || err == nil && wanted.Type != "string" {
		return value, err
	}
	return text, nil
}
