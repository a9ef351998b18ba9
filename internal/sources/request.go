package sources

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"countersign/internal/core"
)

// firstRequestID is above the ids that mcp-go's client uses for the handshake.
const firstRequestID = 100

// params are a request's parameters, less what the protocol itself adds.
type params struct {
	Name          string                  `json:"name,omitempty"`
	Arguments     json.RawMessage         `json:"arguments,omitempty"`
	Cursor        string                  `json:"cursor,omitempty"`
	Notifications *mcp.SubscriptionFilter `json:"notifications,omitempty"`
	Meta          map[string]any          `json:"_meta,omitempty"`

	// tool is the definition of the tool that is being called.
	tool *mcp.Tool
}

// request sends one request, once, and returns its result as it came. Its errors are faults.
func (c *session) request(ctx context.Context, e *exchange, method mcp.MCPMethod, p params) (json.RawMessage, error) {
	if mcp.IsModernProtocol(c.protocol) {
		if p.Meta == nil {
			p.Meta = map[string]any{}
		}
		p.Meta[mcp.MetaKeyProtocolVersion] = c.protocol
		p.Meta[mcp.MetaKeyClientInfo] = clientInfo
		p.Meta[mcp.MetaKeyClientCapabilities] = mcp.ClientCapabilities{}
	}
	encoded, err := core.Encode(p)
	if err != nil {
		return nil, &fault{cause: err}
	}
	response, err := e.run(ctx, c.transport, transport.JSONRPCRequest{
		JSONRPC: mcp.JSONRPC_VERSION,
		ID:      mcp.NewRequestId(firstRequestID + c.requests.Add(1)),
		Method:  string(method),
		Params:  encoded,
		Header:  c.header(method, p.tool, encoded),
	})
	if err == nil {
		return response.Result, nil
	}
	f := faultOf(err)
	if errors.Is(f, transport.ErrSessionTerminated) {
		c.retire()
	}
	if lost := c.lost.Load(); lost != nil && f.rpc == nil && f.status < http.StatusMultipleChoices {
		f.cause = *lost
	}
	return nil, f
}

// mirrorsHeaders reports whether parts of each request must be repeated in HTTP headers.
func (c *session) mirrorsHeaders() bool {
	_, overHTTP := c.transport.(transport.HTTPConnection)
	return overHTTP && mcp.IsModernProtocol(c.protocol)
}

func (c *session) header(method mcp.MCPMethod, tool *mcp.Tool, encoded json.RawMessage) http.Header {
	if !c.mirrorsHeaders() {
		return nil
	}
	header := http.Header{}
	for name, value := range mcp.StandardHeaders(c.protocol, method, encoded) {
		header.Set(name, value)
	}
	for name, value := range mcp.GenerateParamHeaders(tool, encoded) {
		header.Set(name, value)
	}
	return header
}
