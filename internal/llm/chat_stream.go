package llm

import (
	"bytes"
	"encoding/json"
	"strings"
)

// callOverhead makes even an empty call count toward maxReplyBytes.
const callOverhead = 256

// chatChunk is an event of a stream, or the whole reply of a server that does not stream.
type chatChunk struct {
	Choices []struct {
		Delta        chatDelta `json:"delta"`
		Message      chatDelta `json:"message"`
		FinishReason string    `json:"finish_reason"`
	} `json:"choices"`
	Usage *struct {
		PromptTokens     int64 `json:"prompt_tokens"`
		CompletionTokens int64 `json:"completion_tokens"`
	} `json:"usage"`
	Error  json.RawMessage `json:"error"`
	Object string          `json:"object"`
}

type chatDelta struct {
	Content          contentText    `json:"content"`
	Refusal          string         `json:"refusal"`
	ReasoningContent string         `json:"reasoning_content"`
	Reasoning        string         `json:"reasoning"`
	ToolCalls        []callFragment `json:"tool_calls"`
}

type callFragment struct {
	Index    *int   `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string       `json:"name"`
		Arguments argumentText `json:"arguments"`
	} `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content"`
}

// contentText is content as a string, or as a list of parts of which only the text is the answer.
type contentText string

func (c *contentText) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []struct{ Type, Text, Refusal string }
	err := json.Unmarshal(data, &parts)
	var text strings.Builder
	for _, part := range parts {
		if part.Type == "text" || part.Type == "output_text" || part.Type == "refusal" {
			text.WriteString(part.Text + part.Refusal)
		}
	}
	*c = contentText(text.String())
	return err
}

func (chatProtocol) read(event []byte, got *draft) error {
	var chunk chatChunk
	err := json.Unmarshal(event, &chunk)
	if present(chunk.Error) || chunk.Object == "error" || event[0] == '[' {
		return reportedInStream(event)
	}
	if err != nil {
		return unreadable(err)
	}
	if chunk.Usage != nil {
		got.usage.InputTokens, got.usage.OutputTokens = chunk.Usage.PromptTokens, chunk.Usage.CompletionTokens
	}
	if len(chunk.Choices) == 0 {
		return nil
	}
	choice := chunk.Choices[0]
	got.addDelta(choice.Delta)
	if got.size == 0 { // after deltas, a message only repeats them
		for i := range choice.Message.ToolCalls {
			choice.Message.ToolCalls[i].Index = &i
		}
		got.addDelta(choice.Message)
	}
	got.setFinish(choice.FinishReason)
	return nil
}

func (d *draft) addDelta(delta chatDelta) {
	field, reasoning := "reasoning_content", delta.ReasoningContent
	if reasoning == "" {
		field, reasoning = "reasoning", delta.Reasoning
	}
	if reasoning != "" {
		d.reasoningField = field
		d.reasoning.WriteString(reasoning)
		d.size += len(reasoning)
	}
	d.addText(string(delta.Content) + delta.Refusal)
	for _, fragment := range delta.ToolCalls {
		d.addFragment(fragment)
	}
}

// addFragment merges by index. Fragments without one belong to the latest call.
func (d *draft) addFragment(fragment callFragment) {
	index := -1
	if fragment.Index != nil {
		index = *fragment.Index
	}
	call := d.byIndex[index]
	if call == nil && fragment.Index == nil && len(d.calls) > 0 {
		call = d.calls[len(d.calls)-1]
	}
	if call == nil || call.endedBy(fragment) {
		call = &draftCall{}
		d.calls = append(d.calls, call)
		d.size += callOverhead
	}
	if fragment.Index != nil {
		if d.byIndex == nil {
			d.byIndex = map[int]*draftCall{}
		}
		d.byIndex[index] = call
	}
	before := call.size()
	if call.id == "" {
		call.id = fragment.ID
	}
	if call.name == "" {
		call.name = fragment.Function.Name
	}
	if present(fragment.ExtraContent) {
		call.extra = fragment.ExtraContent
	}
	call.arguments = append(call.arguments, fragment.Function.Arguments...)
	d.size += call.size() - before
}

func (c *draftCall) size() int { return len(c.id) + len(c.name) + len(c.arguments) + len(c.extra) }

// endedBy reports whether fragment starts another call at the same index. Ollama has given every call index 0,
// and Gemini has given them no id either.
func (c *draftCall) endedBy(fragment callFragment) bool {
	name, arguments := fragment.Function.Name, string(fragment.Function.Arguments)
	whole := func() bool {
		return bytes.HasSuffix(bytes.TrimSpace(c.arguments), []byte("}")) && json.Valid(c.arguments)
	}
	if fragment.ID != "" && c.id != "" && fragment.ID != c.id {
		return name != "" || whole()
	}
	return name != "" && c.name != "" && (name != c.name || strings.HasPrefix(arguments, "{") && whole())
}
