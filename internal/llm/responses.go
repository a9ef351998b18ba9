package llm

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/sashabaranov/go-openai"

	"countersign/internal/core"
)

const (
	itemMessage   = "message"
	itemReasoning = "reasoning"
	itemCall      = "function_call"
	itemResult    = "function_call_output"
)

// responsesProtocol is the Responses API, used without any state at the provider.
type responsesProtocol struct{}

func (responsesProtocol) open(ctx context.Context, client *openai.Client) (events, error) {
	return client.CreateResponseStream(ctx, openai.CreateResponseRequest{})
}

func (responsesProtocol) body(p *provider, asked prompt) map[string]any {
	var input []any
	for _, message := range asked.messages {
		items, replayable := replayedItems(message)
		if !replayable {
			items = plainItems(message)
		}
		input = append(input, items...)
	}
	body := map[string]any{
		"input": input, "store": false,
		"include": []openai.ResponseInclude{openai.ResponseIncludeReasoningEncryptedContent},
	}
	if asked.system != "" {
		body["instructions"] = asked.system
	}
	var tools []openai.ResponseTool
	for _, function := range asked.functions {
		tool := openai.NewResponseFunctionTool(openai.FunctionDefinition{
			Name: function.Name, Description: function.Description, Parameters: portableSchema(function.Parameters),
		})
		tool.Parameters["strict"] = false // here the default is strict, which makes every optional argument required
		tools = append(tools, tool)
	}
	if len(tools) > 0 {
		body["tools"] = tools
	}
	if p.MaxTokens > 0 {
		body["max_output_tokens"] = p.MaxTokens
	}
	return body
}

func plainItems(message core.Message) (items []any) {
	if message.Role == core.FromTool {
		return []any{openai.ResponseFunctionCallOutput{Type: itemResult, CallID: message.CallID, Output: message.Text}}
	}
	if message.Text != "" || len(message.Calls) == 0 {
		items = append(items, openai.ResponseInputMessage{Role: message.Role, Content: portableText(message)})
	}
	for _, call := range message.Calls {
		items = append(items, callItem(map[string]any{"type": itemCall}, call))
	}
	return items
}

// replayedItems returns the provider's own output as it was, but for the ids and arguments that had to be mended.
func replayedItems(message core.Message) (items []any, replayable bool) {
	calls := message.Calls
	for _, raw := range extraOf(message).Items {
		item := core.DecodeObject(raw)
		encrypted, _ := item["encrypted_content"].(string)
		switch {
		case item["type"] == itemReasoning && encrypted == "": // the provider would look for it in a store that is off
			return nil, false
		case item["type"] != itemCall:
			items = append(items, raw)
		case len(calls) == 0:
			return nil, false
		default:
			items, calls = append(items, callItem(item, calls[0])), calls[1:]
		}
	}
	return items, len(items) > 0 && len(calls) == 0
}

func callItem(item map[string]any, call core.FunctionCall) map[string]any {
	call = portableCall(call)
	item["call_id"], item["name"], item["arguments"] = call.ID, call.Name, call.Arguments
	return item
}

// responseEvent is an event of a stream. From a server that does not stream, it is the response itself.
type responseEvent struct {
	Type     openai.ResponseStreamEventType `json:"type"`
	Delta    json.RawMessage                `json:"delta"`
	Item     json.RawMessage                `json:"item"`
	Response response                       `json:"response"`
	response
}

type response struct {
	Status openai.ResponseStatus `json:"status"`
	Output []json.RawMessage     `json:"output"`
	Usage  openai.ResponseUsage  `json:"usage"`
	Error  json.RawMessage       `json:"error"`
}

func (responsesProtocol) read(data []byte, got *draft) error {
	var event responseEvent
	err := json.Unmarshal(data, &event)
	switch {
	case event.Type == openai.ResponseStreamEventError || present(event.Error):
		return reportedInStream(data)
	case err != nil:
		return unreadable(err)
	}
	switch event.Type {
	case openai.ResponseStreamEventOutputTextDelta, openai.ResponseStreamEventRefusalDelta:
		var piece string
		if err := json.Unmarshal(event.Delta, &piece); err != nil {
			return unreadable(err)
		}
		got.addText(piece)
	case openai.ResponseStreamEventOutputItemDone:
		got.items = append(got.items, event.Item)
		got.size += len(event.Item)
	case openai.ResponseStreamEventCompleted:
		event.Response.Status = cmp.Or(event.Response.Status, openai.ResponseStatusCompleted)
		return got.addResponse(event.Response)
	case openai.ResponseStreamEventIncomplete, openai.ResponseStreamEventFailed:
		return got.addResponse(event.Response)
	case "":
		return got.addResponse(event.response)
	}
	return nil
}

// addResponse takes the calls from the finished response, so that no fragment needs merging.
func (d *draft) addResponse(whole response) error {
	switch {
	case present(whole.Error):
		return reportedInStream(whole.Error)
	case whole.Status == openai.ResponseStatusCompleted:
		d.setFinish("stop")
	case whole.Status == openai.ResponseStatusIncomplete:
		d.setFinish("length")
	default:
		d.setFinish(string(whole.Status))
	}
	d.usage.InputTokens, d.usage.OutputTokens = int64(whole.Usage.InputTokens), int64(whole.Usage.OutputTokens)
	if len(whole.Output) > 0 { // some gateways send the items only one by one
		d.items = whole.Output
	}
	streamed := d.text.Len() > 0
	d.calls, d.size = nil, 0
	for _, raw := range d.items {
		var item struct {
			Type      string       `json:"type"`
			Content   contentText  `json:"content"`
			CallID    string       `json:"call_id"`
			Name      string       `json:"name"`
			Arguments argumentText `json:"arguments"`
		}
		if err := json.Unmarshal(raw, &item); err != nil {
			return unreadable(err)
		}
		d.size += len(raw)
		if item.Type == itemCall {
			d.calls = append(d.calls, &draftCall{id: item.CallID, name: item.Name, arguments: []byte(item.Arguments)})
		} else if item.Type == itemMessage && !streamed {
			d.show(d.thinking.pass(string(item.Content)))
		}
	}
	return nil
}
