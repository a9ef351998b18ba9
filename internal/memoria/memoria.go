// Package memoria is a client of Memoria, Agent-Core's memory server. It is stateless JSON-RPC
// that fails a strict MCP handshake, so each request here stands alone.
package memoria

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"countersign/internal/core"
	"countersign/internal/outbound"
)

const (
	// Timeout bounds each request.
	Timeout  = 3 * time.Second
	maxReply = 4 << 20

	codeBadIdentity = -32001
)

// ErrBadIdentity means that Memoria does not know an agent by that key.
var ErrBadIdentity = errors.New("the agent's id or key is refused by Memoria")

// Agent is who Memoria is asked as.
type Agent struct{ ID, Key string }

// Client talks to one Memoria, as its admin unless told otherwise.
type Client struct {
	url   string
	admin Agent
	http  *http.Client
}

// New returns a client of the Memoria at server, or nil if server is empty.
func New(server string, admin Agent) *Client {
	if server == "" {
		return nil
	}
	return &Client{strings.TrimSuffix(strings.TrimRight(server, "/"), "/mcp") + "/mcp", admin, outbound.NewClient(Timeout)}
}

type arguments map[string]any

func call[Result any](ctx context.Context, c *Client, as Agent, tool string, args arguments) (result Result, err error) {
	body, _ := core.Encode(arguments{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": arguments{"name": tool, "arguments": args}})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return result, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "X-Agent-Id": {as.ID}, "X-Agent-Key": {as.Key}}
	response, err := c.http.Do(request)
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	var reply struct {
		Result core.Result
		Error  *struct {
			Code    int
			Message string
		}
	}
	unreadable := json.NewDecoder(io.LimitReader(response.Body, maxReply)).Decode(&reply)
	var outcome struct{ Status, Message string }
	switch text := []byte(reply.Result.Text()); {
	case reply.Error != nil && reply.Error.Code == codeBadIdentity:
		return result, ErrBadIdentity
	case reply.Error != nil:
		return result, fmt.Errorf("%s got error %d from Memoria: %.200q", tool, reply.Error.Code, reply.Error.Message)
	case response.StatusCode != http.StatusOK:
		return result, fmt.Errorf("%s got HTTP %d from Memoria", tool, response.StatusCode)
	case unreadable != nil || json.Unmarshal(text, &result) != nil:
		return result, fmt.Errorf("%s got a reply that is not in Memoria's form", tool)
	case reply.Result.IsError || json.Unmarshal(text, &outcome) == nil && outcome.Status == "error":
		return result, fmt.Errorf("%s failed in Memoria: %.200q", tool, outcome.Message)
	}
	return result, nil
}

// ID is Memoria's name for a memory.
type ID string

// UnmarshalJSON takes a string or a number.
func (id *ID) UnmarshalJSON(data []byte) error {
	value, err := core.Decode(data)
	if value != nil {
		*id = ID(fmt.Sprint(value))
	}
	return err
}

// Hit is a memory that a search found.
type Hit struct {
	ID      ID      `json:"memory_id"`
	Content string  `json:"content"`
	Score   float64 `json:"rrf_score"`
}

// Search looks in one namespace.
func (c *Client) Search(ctx context.Context, namespace, query string, limit int) ([]Hit, error) {
	found, err := call[struct{ Results []Hit }](ctx, c, c.admin, "memory_search", arguments{"query": query, "namespace": namespace, "max_results": limit})
	return found.Results, err
}

// Remember stores content, in place of the memory that it supersedes if that is given.
func (c *Client) Remember(ctx context.Context, namespace, content, supersedes string) (id string, err error) {
	args := arguments{"content": content, "namespace": namespace}
	if supersedes != "" {
		args["supersedes_id"] = supersedes
	}
	stored, err := call[struct{ ID ID }](ctx, c, c.admin, "memory_remember", args)
	if err == nil && stored.ID == "" {
		err = errors.New("memory_remember got no id from Memoria")
	}
	return string(stored.ID), err
}

// Allowed returns the namespaces of an agent, or ErrBadIdentity.
func (c *Client) Allowed(ctx context.Context, agent Agent) ([]core.Namespace, error) {
	known, err := call[struct {
		ID      string           `json:"agent_id"`
		Allowed []core.Namespace `json:"allowed_ns"`
	}](ctx, c, agent, "get_allowed_ns", arguments{})
	if err == nil && known.ID != agent.ID {
		return nil, ErrBadIdentity
	}
	return known.Allowed, err
}

// Register makes an agent with one namespace, and returns its key.
func (c *Client) Register(ctx context.Context, id, name string, namespace core.Namespace) (key string, err error) {
	made, err := call[struct {
		Badge struct {
			Token string `json:"badge_token"`
		}
	}](ctx, c, c.admin, "register_agent", arguments{"agent_id": id, "display_name": name, "namespace": namespace, "admin_key": c.admin.Key})
	return made.Badge.Token, err
}
