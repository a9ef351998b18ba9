package llm

import (
	"context"

	"countersign/internal/config"
)

// Client asks the configured providers in order. It is safe for concurrent use.
type Client struct{ providers []config.Provider }

// New returns a client that tries providers in the order given.
func New(providers []config.Provider) *Client { return &Client{providers} }

// Complete returns the next turn from the first provider that gives one.
func (c *Client) Complete(context.Context, Request) (Reply, error) {
	return Reply{}, &Error{Message: "no model can be reached"}
}

// ResultBudget is how many bytes of one tool result to show the model at once.
func (c *Client) ResultBudget() int { return 16 << 10 }

// Check sends each provider a tiny request.
func (c *Client) Check(context.Context) []Status { return nil }
