package llm

import (
	"cmp"
	"encoding/json"
	"strings"

	"countersign/internal/core"
)

// portableCall returns a call that a strict provider accepts in a transcript, whatever a model wrote.
func portableCall(call core.FunctionCall) core.FunctionCall {
	if !validName.MatchString(call.Name) {
		call.Name = cmp.Or(core.Prefix(unsafeInName.ReplaceAllString(call.Name, "_"), maxNameLength), "unnamed")
	}
	if !strings.HasPrefix(strings.TrimSpace(call.Arguments), "{") || !json.Valid([]byte(call.Arguments)) {
		call.Arguments = core.JSONText(map[string]string{"malformed_arguments": call.Arguments})
	}
	return call
}

// portableText fills an assistant message that has nothing in it, such as one cut off while it reasoned.
func portableText(message core.Message) string {
	if message.Role == core.FromAssistant && len(message.Calls) == 0 && strings.TrimSpace(message.Text) == "" {
		return "(no reply)"
	}
	return message.Text
}

// portableSchema adds the type and the properties that OpenAI requires and MCP lets a tool leave out.
func portableSchema(schema json.RawMessage) json.RawMessage {
	fields := map[string]json.RawMessage{}
	if present(schema) && json.Unmarshal(schema, &fields) != nil || present(fields["type"]) && present(fields["properties"]) {
		return schema
	}
	if !present(fields["type"]) {
		fields["type"] = json.RawMessage(`"object"`)
	}
	if !present(fields["properties"]) {
		fields["properties"] = json.RawMessage(`{}`)
	}
	filled, _ := core.Encode(fields)
	return filled
}

// argumentText is a call's arguments on the wire: a string of JSON or, from some servers, the JSON itself.
type argumentText string

func (a *argumentText) UnmarshalJSON(data []byte) error {
	if data[0] != '"' && present(data) {
		*a = argumentText(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(a))
}
