package sources

import (
	"context"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"countersign/internal/background"
)

// quickDiscover bounds the first server/discover, which some older servers never answer.
const quickDiscover = time.Second

var clientInfo = mcp.Implementation{Name: "countersign", Version: "1"}

// handshake agrees on a revision. Streamable HTTP prefers the stateless one, which survives a
// redeploy. Elsewhere initialize goes first: older servers ignore anything else, or exit on it.
func (c *session) handshake(ctx context.Context) error {
	patientDiscover := client.WithDiscoverTimeout(forever)
	attempts := []client.ClientOption{client.WithLegacyProtocolOnly(), patientDiscover} //nolint:staticcheck // Most servers still need initialize.
	if _, streamable := c.transport.(*transport.StreamableHTTP); streamable {
		attempts = append([]client.ClientOption{client.WithDiscoverTimeout(quickDiscover)}, attempts...)
	}
	var first *fault
	for _, attempt := range attempts {
		greeter := &greeter{Interface: c.transport}
		agreed, err := client.NewClient(greeter, attempt).Initialize(ctx, mcp.InitializeRequest{
			Params: mcp.InitializeParams{ClientInfo: clientInfo},
		})
		if err == nil {
			c.protocol = agreed.ProtocolVersion
			if tools := agreed.Capabilities.Tools; mcp.IsModernProtocol(c.protocol) && tools != nil && tools.ListChanged {
				go c.subscribe()
			}
			return nil
		}
		f := faultOf(err)
		if greeter.latest != nil {
			f = faultOf(greeter.latest)
		}
		if first == nil {
			first = f
		}
		if answered := greeter.latest == nil || f.rpc != nil || f.hasStatus(http.StatusBadRequest); !answered {
			break
		}
	}
	if first.hasCode(mcp.METHOD_NOT_FOUND) && first.status < http.StatusMultipleChoices {
		// Plain JSON-RPC servers offer tools/list and tools/call with no handshake.
		return nil
	}
	return first
}

// subscribe asks a stateless server for list_changed, for as long as the session lasts.
func (c *session) subscribe() {
	for {
		_, err := c.request(c.ctx, &exchange{}, mcp.MethodSubscriptionsListen, params{
			Notifications: &mcp.SubscriptionFilter{ToolsListChanged: true},
		})
		if err != nil && faultOf(err).outcome() == Refused {
			return
		}
		// A stream that ends may mean a redeploy.
		c.doubt()
		if background.Pause(c.ctx, probeEvery) != nil {
			return
		}
	}
}

// greeter is the transport that mcp-go's client sees during a handshake. It keeps the evidence
// that the client drops, and hides that listening on a GET stream would rule out the stateless revision.
type greeter struct {
	transport.Interface
	latest error
}

func (g *greeter) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	var response *transport.JSONRPCResponse
	if response, g.latest = new(exchange).run(ctx, g.Interface, request); response != nil {
		return response, nil
	}
	return nil, g.latest
}

func (g *greeter) SendNotification(ctx context.Context, notification mcp.JSONRPCNotification) error {
	// A server that dislikes notifications may still serve tools. The listing that follows will tell.
	_ = g.Interface.SendNotification(ctx, notification)
	return nil
}

func (g *greeter) SetProtocolVersion(version string) {
	if connection, ok := g.Interface.(transport.HTTPConnection); ok {
		connection.SetProtocolVersion(version)
	}
}
