// Package client calls the REST API, for the command line, the tests and the benchmarks.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"countersign/internal/core"
	"countersign/internal/outbound"
)

var transport = outbound.NewClient(0)

// Client acts as the user behind one key.
type Client struct {
	URL, Key string
	// Header is added to each request.
	Header http.Header
}

// With returns a client that also sends a header, unless its value is empty.
func (c Client) With(name, value string) Client {
	if value != "" {
		if c.Header = c.Header.Clone(); c.Header == nil {
			c.Header = http.Header{}
		}
		c.Header.Set(name, value)
	}
	return c
}

// Refusal is an error that the service answered with.
type Refusal struct {
	Status int
	Cause  core.Error `json:"error"`
}

func (r *Refusal) Error() string { return r.Cause.Message }
func (r *Refusal) Unwrap() error { return &r.Cause }

// Path joins a route with its escaped values, which take the place of each %s.
func Path(route string, values ...string) string {
	escaped := make([]any, len(values))
	for i, value := range values {
		escaped[i] = url.PathEscape(value)
	}
	return fmt.Sprintf(route, escaped...)
}

// Query adds to path those of the names and values in pairs whose value is not empty.
func Query(path string, pairs ...string) string {
	for i := 0; i < len(pairs); i += 2 {
		if separator := "?"; pairs[i+1] != "" {
			if strings.Contains(path, "?") {
				separator = "&"
			}
			path += separator + pairs[i] + "=" + url.QueryEscape(pairs[i+1])
		}
	}
	return path
}

// Open returns the body of a successful reply. A body of bytes is sent as it is, and any other as JSON.
func (c Client) Open(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	data, raw := body.([]byte)
	if !raw && body != nil {
		var err error
		if data, err = core.Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(c.URL, "/")+path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if c.Header != nil {
		request.Header = c.Header.Clone()
	}
	request.Header.Set("Authorization", "Bearer "+c.Key)
	response, err := transport.Do(request)
	if err != nil {
		return nil, core.Unavailable("the service cannot be reached: %v", err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	refusal := &Refusal{Status: response.StatusCode}
	if json.NewDecoder(response.Body).Decode(refusal) != nil || refusal.Cause.Code == "" {
		refusal.Cause = core.Error{Code: core.CodeUnavailable, Message: fmt.Sprintf("%s answered %s, and not as Countersign would", c.URL, response.Status)}
	}
	return nil, refusal
}

// Call makes a request and decodes its reply. Numbers keep their digits.
func Call[Reply any](ctx context.Context, c Client, method, path string, body any) (reply Reply, err error) {
	answer, err := c.Open(ctx, method, path, body)
	if err != nil {
		return reply, err
	}
	defer answer.Close()
	decoder := json.NewDecoder(answer)
	decoder.UseNumber()
	if err := decoder.Decode(&reply); err != nil {
		return reply, core.Errorf(core.CodeUnavailable, "the reply from %s cannot be read: %v", c.URL, err)
	}
	_, _ = io.Copy(io.Discard, answer) // So that the connection can be used again.
	return reply, nil
}

// Get is Call with GET.
func Get[Reply any](ctx context.Context, c Client, path string) (Reply, error) {
	return Call[Reply](ctx, c, http.MethodGet, path, nil)
}

// Post is Call with POST.
func Post[Reply any](ctx context.Context, c Client, path string, body any) (Reply, error) {
	return Call[Reply](ctx, c, http.MethodPost, path, body)
}

// List returns up to limit items of a list, or with limit 0 all of them.
func List[Item any](ctx context.Context, c Client, path string, limit int) ([]Item, error) {
	items := []Item{}
	read := func(cursor string) (core.Page[Item], error) {
		return Get[core.Page[Item]](ctx, c, Query(path, "cursor", cursor))
	}
	for item, err := range core.AllItems(read) {
		if err != nil {
			return nil, err
		}
		if items = append(items, item); len(items) == limit {
			break
		}
	}
	return items, nil
}
