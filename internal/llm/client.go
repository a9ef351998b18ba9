package llm

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"countersign/internal/config"
	"countersign/internal/core"
	"countersign/internal/outbound"
)

// Client asks the configured providers in order. It is safe for concurrent use.
type Client struct {
	providers []*provider
	secrets   core.Secrets
}

// New returns a client that tries providers in the order given.
func New(providers []config.Provider) *Client {
	c, httpClient := &Client{}, outbound.NewClient(0)
	for _, settings := range providers {
		c.providers = append(c.providers, newProvider(settings, httpClient))
		c.secrets = c.secrets.With(settings.Secrets()...)
	}
	return c
}

// Complete returns the next turn from the first provider that gives one. It never sleeps.
// Its error is an *Error, or ctx's own once ctx has ended.
//
// A transcript that is too long for a provider is shortened for it. The first and the last user message
// always stay whole, and so does one that is pinned.
func (c *Client) Complete(ctx context.Context, request Request) (Reply, error) {
	if err := c.checkRequest(request); err != nil {
		return Reply{}, err
	}
	failures := make([]*failure, len(c.providers))
	// The first pass leaves out providers that failed lately. They are the last resort.
	for _, lastResort := range []bool{false, true} {
		for i, p := range c.providers {
			if failures[i] != nil || !lastResort && !p.health.admit(p.deadline) {
				continue
			}
			reply, failed := p.ask(ctx, request)
			if failed == nil {
				return reply, nil
			}
			if ctx.Err() != nil {
				return Reply{}, ctx.Err()
			}
			failures[i] = failed
		}
	}
	return Reply{}, c.allFailed(failures)
}

func (c *Client) checkRequest(request Request) error {
	if len(c.providers) == 0 {
		return &Error{Message: "no model is configured: add [llm] with base_url and model to agent.toml"}
	}
	if len(request.Functions) > MaxFunctions {
		return &Error{Message: fmt.Sprintf("a model can be offered %d functions, not %d", MaxFunctions, len(request.Functions))}
	}
	for _, function := range request.Functions {
		if !validName.MatchString(function.Name) {
			return &Error{Message: fmt.Sprintf("%.80q is not a name that a model's function can have", function.Name)}
		}
	}
	return nil
}

func (c *Client) allFailed(failures []*failure) *Error {
	var causes []string
	var waits []time.Duration
	for i, p := range c.providers {
		causes = append(causes, p.name+": "+c.explain(failures[i]))
		if failures[i].retryable {
			waits = append(waits, p.health.wait())
		}
	}
	err := &Error{Message: "no model answered: " + strings.Join(causes, "; "), Retryable: len(waits) > 0}
	if err.Retryable {
		err.RetryAfter = slices.Min(waits)
	}
	return err
}

func (c *Client) explain(failed *failure) string {
	const maxCause = 400
	return core.OneLine(c.secrets.Mask(failed.cause), maxCause)
}

// ResultBudget is how many bytes of one tool result to show the model at once.
// However dense the text, that is at most a third of the first provider's room for input.
func (c *Client) ResultBudget() int {
	const least, most = 512, 32 << 10
	if len(c.providers) == 0 {
		return most
	}
	return min(max(c.providers[0].inputTokens/3, least), most)
}

// Check sends each provider a tiny real request. It offers a function, since some servers refuse only those.
func (c *Client) Check(ctx context.Context) []Status {
	request := Request{
		Messages:  []core.Message{{Role: core.FromUser, Text: "This is a connection test. Reply with OK."}},
		Functions: []Function{{Name: "do_nothing", Description: "Does nothing."}},
	}
	statuses := make([]Status, len(c.providers))
	var checks sync.WaitGroup
	for i, p := range c.providers {
		statuses[i].Provider = p.name
		checks.Go(func() {
			if _, failed := p.ask(ctx, request); failed != nil {
				statuses[i].Err = &Error{Message: c.explain(failed), Retryable: failed.retryable, RetryAfter: p.health.wait()}
			}
		})
	}
	checks.Wait()
	return statuses
}
