package sources

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	"countersign/internal/outbound"
)

const (
	// idleConnection is below the 5 s after which Node and uvicorn hang up. A call written
	// to a connection just as the server closes it would be Unknown.
	idleConnection    = 4 * time.Second
	maxErrorBodyBytes = 64 << 10
	// linger is how long a reply that is no longer needed gets to end, so that its connection is reused.
	linger = 250 * time.Millisecond
)

// newHTTPClient returns a client that adds header to each request and repeats none.
func newHTTPClient(next http.RoundTripper, header http.Header) *http.Client {
	return &http.Client{Transport: sendOnce{next: next, header: header}, CheckRedirect: outbound.NoRedirect}
}

type sendOnce struct {
	next   http.RoundTripper
	header http.Header
}

func (s sendOnce) RoundTrip(original *http.Request) (*http.Response, error) {
	request := original.Clone(original.Context())
	for name, values := range s.header {
		request.Header[name] = values
	}
	// Without GetBody, neither HTTP/1 nor HTTP/2 can write a body a second time.
	request.GetBody = nil
	e := exchangeIn(request.Context())
	if e == nil || !e.firstHTTPRequest() {
		return s.next.RoundTrip(request)
	}
	if request.Body != nil {
		request.Body = gatedBody{request.Body, e}
	}
	response, err := s.roundTripAndLinger(request)
	if err != nil {
		return nil, err
	}
	e.recordReply(response)
	return response, nil
}

// roundTripAndLinger keeps a connection alive although mcp-go cancels a request as soon as it has
// read the answer, which is often just before the end of the stream.
func (s sendOnce) roundTripAndLinger(request *http.Request) (*http.Response, error) {
	ctx, abort := context.WithCancel(context.WithoutCancel(request.Context()))
	stopAborting := context.AfterFunc(request.Context(), abort)
	response, err := s.next.RoundTrip(request.WithContext(ctx))
	stopAborting()
	if err != nil {
		abort()
		return nil, err
	}
	body := &lingeringBody{body: response.Body, abort: abort}
	context.AfterFunc(request.Context(), func() { _ = body.Close() })
	response.Body = body
	return response, nil
}

// firstHTTPRequest tells the request itself from what mcp-go sends later under the same context:
// answers to the server's pings, and GETs that resume a stream. Their statuses prove nothing.
func (e *exchange) firstHTTPRequest() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	first := !e.posted
	e.posted = true
	return first
}

func (e *exchange) recordReply(response *http.Response) {
	var body []byte
	if response.StatusCode >= http.StatusMultipleChoices {
		body, _ = io.ReadAll(io.LimitReader(response.Body, maxErrorBodyBytes))
		response.Body.Close()
		response.Body = io.NopCloser(bytes.NewReader(body))
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.status, e.location, e.body = response.StatusCode, response.Header.Get("Location"), bytes.TrimSpace(body)
}

type gatedBody struct {
	io.ReadCloser
	exchange *exchange
}

func (b gatedBody) Read(p []byte) (int, error) {
	if err := b.exchange.begin(); err != nil {
		return 0, err
	}
	return b.ReadCloser.Read(p)
}

// lingeringBody reads on to its end in the background when it is closed.
type lingeringBody struct {
	body    io.ReadCloser
	abort   context.CancelFunc
	closing sync.Once

	reading sync.Mutex
	closed  bool
}

func (b *lingeringBody) Read(p []byte) (int, error) {
	b.reading.Lock()
	defer b.reading.Unlock()
	if b.closed {
		return 0, http.ErrBodyReadAfterClose
	}
	return b.body.Read(p)
}

func (b *lingeringBody) Close() error {
	b.closing.Do(func() {
		deadline := time.AfterFunc(linger, b.abort)
		go func() {
			b.reading.Lock()
			defer b.reading.Unlock()
			b.closed = true
			_, _ = io.CopyN(io.Discard, b.body, maxErrorBodyBytes)
			b.body.Close()
			deadline.Stop()
			b.abort()
		}()
	})
	return nil
}
