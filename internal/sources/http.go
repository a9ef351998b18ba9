package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
)

// forever turns off a time-out of mcp-go's, so that the context alone decides.
const forever = time.Duration(math.MaxInt64)

// silent takes mcp-go's own log lines, which quote URLs and replies unmasked.
var silent = slog.New(slog.DiscardHandler)

// connectHTTP tries streamable HTTP at the URL, then ending in /mcp, then legacy SSE at the URL.
func (s *source) connectHTTP(ctx context.Context) (*session, error) {
	address, err := url.Parse(s.URL)
	if err != nil {
		return nil, errors.New("its url is not valid")
	}
	if s.Transport == "sse" {
		return s.connectSSE(ctx)
	}
	addresses := []*url.URL{address}
	switch {
	case strings.HasSuffix(address.Path, "/mcp/"):
		addresses = append(addresses, address.JoinPath("..", "mcp"))
	case !strings.HasSuffix(address.Path, "/mcp"):
		addresses = append(addresses, address.JoinPath("mcp"))
	}
	var notHere, refusal error
	for _, address := range addresses {
		c, err := s.connectStreamable(ctx, address)
		if moved := movedTo(address, err); moved != nil {
			c, err = s.connectStreamable(ctx, moved)
		}
		switch {
		case err == nil:
			return c, nil
		case faultOf(err).status == 0:
			return nil, cmp.Or(refusal, err)
		case isWrongPlace(faultOf(err)):
			notHere = err
		default:
			refusal = err
		}
	}
	if refusal == nil && s.Transport == "" {
		c, err := s.connectSSE(ctx)
		if err == nil || !isWrongPlace(faultOf(err)) {
			return c, err
		}
	}
	return nil, cmp.Or(refusal, notHere)
}

// isWrongPlace reports whether this transport is not served here. A 401, 403, 429 or 5xx says no such thing.
func isWrongPlace(f *fault) bool {
	return f.hasStatus(http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed) ||
		f.rpc == nil && f.status >= http.StatusOK && f.status < http.StatusBadRequest
}

// movedTo returns where a handshake was redirected, such as /mcp to /mcp/. The token stays with its origin.
func movedTo(address *url.URL, err error) *url.URL {
	if err == nil || !faultOf(err).hasStatus(http.StatusTemporaryRedirect, http.StatusPermanentRedirect) {
		return nil
	}
	moved, err := address.Parse(faultOf(err).location)
	if err != nil || moved.Scheme != address.Scheme || moved.Host != address.Host {
		return nil
	}
	moved.User = address.User
	return moved
}

func (s *source) connectStreamable(ctx context.Context, address *url.URL) (*session, error) {
	//nolint:staticcheck // Before 2026-07-28, list_changed comes only on the GET stream.
	over, err := transport.NewStreamableHTTP(address.String(),
		transport.WithHTTPBasicClient(s.httpClient()),
		transport.WithHTTPMaxMessageBytes(s.maxMessageBytes),
		transport.WithHTTPLogger(silent),
		transport.WithContinuousListening(),
		transport.WithContinuousListeningBackoff(time.Second, time.Minute))
	if err != nil {
		return nil, plainCause(err)
	}
	return s.open(ctx, s.newSession(), over)
}

func (s *source) connectSSE(ctx context.Context) (*session, error) {
	over, err := transport.NewSSE(s.URL,
		transport.WithHTTPClient(s.httpClient()),
		transport.WithMaxMessageBytes(s.maxMessageBytes),
		transport.WithSSELogger(silent),
		transport.WithResponseTimeout(forever))
	if err != nil {
		return nil, plainCause(err)
	}
	c := s.newSession()
	// Answers come only over the stream, so calls under way have nothing left to wait for.
	over.SetConnectionLostHandler(func(err error) {
		c.lose(fmt.Errorf("the event stream ended: %w", plainCause(err)))
		c.end()
	})
	return s.open(ctx, c, over)
}

func (s *source) httpClient() *http.Client {
	header := http.Header{}
	if s.opts.AgentID != "" {
		header.Set("X-Agent-Id", s.opts.AgentID)
	}
	if s.Token != "" {
		header.Set("Authorization", "Bearer "+s.Token)
		header.Set("X-Agent-Key", s.Token)
	}
	return newHTTPClient(s.connections, header)
}
