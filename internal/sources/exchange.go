package sources

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
)

// maxMessageBytes bounds one message from a source.
const maxMessageBytes = 256 << 20

var (
	errTooLate  = errors.New("the time to send it ran out")
	errTimedOut = errors.New("timed out")
	errTooLarge = fmt.Errorf("a message is over the limit of %d MiB", maxMessageBytes>>20)
)

// exchange follows one request down to the wire. The request must pass begin to be written, and
// cannot once it has been withdrawn, so "not sent" is a fact and never a guess from an error's text.
type exchange struct {
	sendBy time.Time

	mu                      sync.Mutex
	posted, sent, withdrawn bool
	// status, location and body are those of the HTTP reply. The body is kept for failures only.
	status   int
	location string
	body     []byte
}

type exchangeKey struct{}

func exchangeIn(ctx context.Context) *exchange {
	e, _ := ctx.Value(exchangeKey{}).(*exchange)
	return e
}

// begin is called before each write of the request's bytes.
func (e *exchange) begin() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.sent {
		return nil
	}
	if e.withdrawn || !e.sendBy.IsZero() && !time.Now().Before(e.sendBy) {
		return errTooLate
	}
	e.sent = true
	return nil
}

// wroteNothing takes back begin, for a request's only write.
func (e *exchange) wroteNothing() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.sent, e.withdrawn = false, true
}

// withdraw stops the request from being written, and reports whether it came in time to do so.
func (e *exchange) withdraw() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.withdrawn = true
	return !e.sent
}

// run sends request once. A JSON-RPC error comes back as both a response and a fault.
func (e *exchange) run(ctx context.Context, over transport.Interface, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, exchangeKey{}, e))
	defer cancel(nil)
	if !e.sendBy.IsZero() {
		defer time.AfterFunc(time.Until(e.sendBy), func() {
			if e.withdraw() {
				cancel(errTooLate)
			}
		}).Stop()
	}
	response, err := over.SendRequest(ctx, request)
	switch {
	case err != nil:
		return nil, e.fault(nil, cmp.Or(context.Cause(ctx), err))
	case !response.ID.IsNil() && response.ID.String() != request.ID.String() && e.reply() < http.StatusBadRequest:
		return nil, e.fault(nil, errors.New("the reply answers another request"))
	case response.Error != nil:
		return response, e.fault(response, nil)
	}
	return response, nil
}

func (e *exchange) reply() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.status
}

func (e *exchange) fault(response *transport.JSONRPCResponse, cause error) *fault {
	sent := !e.withdraw()
	e.mu.Lock()
	defer e.mu.Unlock()
	f := &fault{sent: sent, status: e.status, location: e.location, cause: plainCause(cause)}
	if e.status >= http.StatusMultipleChoices {
		f.cause = fmt.Errorf("HTTP %d %s", e.status, e.body)
		// mcp-go drops the body of some refusals.
		var refusal transport.JSONRPCResponse
		if json.Unmarshal(e.body, &refusal) == nil && refusal.JSONRPC != "" {
			f.rpc = refusal.Error
		}
	}
	if response != nil {
		f.rpc = response.Error
	}
	return f
}

// plainCause rewords a library's error for people, and drops the URL, which may hold a secret.
func plainCause(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = fmt.Errorf("the connection failed: %w", wrapped.Err)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return errTimedOut
	case errors.Is(err, transport.ErrMessageTooLarge):
		return errTooLarge
	}
	return err
}
