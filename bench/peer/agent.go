// Package peer is what the peers written in Go share: the agent's loop, its clients and its HTTP front.
package peer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/sashabaranov/go-openai"
)

// AtOnce is how many payments of a run are in flight.
const AtOnce = 16

const (
	prefix    = "ledger__"
	maxRounds = 25
)

type (
	// Message is one of a transcript.
	Message = openai.ChatCompletionMessage
	// Call is a tool's name with its arguments.
	Call = openai.FunctionCall
)

// Clients hold pooled connections to the model, and one MCP session.
type Clients struct {
	model     *openai.Client
	ledger    *client.Client
	functions []openai.Tool
}

// Connect reaches MODEL_URL and MCP_URL, and lists the tools once.
func Connect(ctx context.Context) (*Clients, error) {
	pooled := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}
	config := openai.DefaultConfig("unused")
	config.BaseURL, config.HTTPClient = os.Getenv("MODEL_URL"), pooled
	ledger, err := client.NewStreamableHttpClient(os.Getenv("MCP_URL"), transport.WithHTTPBasicClient(pooled))
	if err != nil {
		return nil, err
	}
	if err := ledger.Start(ctx); err != nil {
		return nil, err
	}
	if _, err := ledger.Initialize(ctx, mcp.InitializeRequest{}); err != nil {
		return nil, err
	}
	listed, err := ledger.ListTools(ctx, mcp.ListToolsRequest{})
	if err != nil {
		return nil, err
	}
	clients := &Clients{model: openai.NewClientWithConfig(config), ledger: ledger}
	for _, tool := range listed.Tools {
		schema, err := json.Marshal(tool.InputSchema)
		if err != nil {
			return nil, err
		}
		function := &openai.FunctionDefinition{Name: prefix + tool.Name, Description: tool.Description, Parameters: json.RawMessage(schema)}
		clients.functions = append(clients.functions, openai.Tool{Type: openai.ToolTypeFunction, Function: function})
	}
	return clients, nil
}

// AskModel gets the model's next turn.
func (c *Clients) AskModel(ctx context.Context, messages []Message) (Message, error) {
	reply, err := c.model.CreateChatCompletion(ctx, openai.ChatCompletionRequest{Model: "scripted", Messages: messages, Tools: c.functions})
	if err != nil {
		return Message{}, err
	}
	return reply.Choices[0].Message, nil
}

// CallTool returns the text of a tool's result.
func (c *Clients) CallTool(ctx context.Context, call Call) (string, error) {
	params := mcp.CallToolParams{Name: strings.TrimPrefix(call.Name, prefix), Arguments: json.RawMessage(call.Arguments)}
	result, err := c.ledger.CallTool(ctx, mcp.CallToolRequest{Params: params})
	if err != nil {
		return "", err
	}
	return mcp.GetTextFromContent(result.Content[0]), nil
}

// Converse is the usual loop of an agent. The engine makes ask and call durable.
func Converse(request string, ask func([]Message) (Message, error), call func(Call) (string, error)) (string, error) {
	messages := []Message{{Role: openai.ChatMessageRoleUser, Content: request}}
	for range maxRounds {
		turn, err := ask(messages)
		if err != nil || len(turn.ToolCalls) == 0 {
			return turn.Content, err
		}
		messages = append(messages, turn)
		for _, wanted := range turn.ToolCalls {
			result, err := call(wanted.Function)
			if err != nil {
				return "", err
			}
			messages = append(messages, Message{Role: openai.ChatMessageRoleTool, ToolCallID: wanted.ID, Content: result})
		}
	}
	return "", errors.New("the model did not finish")
}

// Payments lists a run's invoices, and returns the call that pays each.
func Payments(run string, call func(Call) (string, error)) ([]Call, error) {
	text, err := call(Call{Name: prefix + "list_invoices", Arguments: fmt.Sprintf(`{"run_id":%q}`, run)})
	if err != nil {
		return nil, err
	}
	var listed struct {
		Invoices []struct {
			ID    string
			Cents int `json:"amount_cents"`
		}
	}
	if err := json.Unmarshal([]byte(text), &listed); err != nil {
		return nil, err
	}
	payments := make([]Call, len(listed.Invoices))
	for i, invoice := range listed.Invoices {
		payments[i] = Call{Name: prefix + "pay_invoice", Arguments: fmt.Sprintf(`{"invoice_id":%q,"amount_cents":%d}`, invoice.ID, invoice.Cents)}
	}
	return payments, nil
}
