package sources

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
)

// Outcome is what is known about a call that gave no result.
type Outcome string

const (
	// NotSent is proof that the tool did not run. Trying later may work.
	NotSent Outcome = "not_sent"
	// Refused means that the server rejected the call.
	Refused Outcome = "refused"
	// Unknown means that the tool may or may not have run.
	Unknown Outcome = "unknown"
)

// Failure is every error that Send returns. Its message is masked and printable.
type Failure struct {
	Outcome Outcome
	Message string
}

func (f *Failure) Error() string { return f.Message }

// fault is the evidence left by a request that gave no result.
type fault struct {
	// sent is false if no byte of the request's body left this process.
	sent bool
	// status is the HTTP status, or 0 if there was none.
	status   int
	location string
	// rpc is the server's JSON-RPC error, if it gave one. Otherwise cause says what went wrong.
	rpc   *mcp.JSONRPCErrorDetails
	cause error
}

func (f *fault) Error() string {
	if f.rpc != nil {
		return fmt.Sprintf("error %d: %s", f.rpc.Code, f.rpc.Message)
	}
	return f.cause.Error()
}

func (f *fault) Unwrap() error { return f.cause }

// faultOf returns the fault in err's chain. Any other error proves nothing.
func faultOf(err error) *fault {
	if f, ok := errors.AsType[*fault](err); ok {
		return f
	}
	return &fault{sent: true, cause: err}
}

var (
	// turnedAway are the statuses with which a gateway or a router stops a request for the time being.
	turnedAway = []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusTooManyRequests}
	// refusingStatuses leave out 408, 409, 424 and 499, which can follow work that has begun.
	refusingStatuses = []int{
		http.StatusBadRequest, http.StatusPaymentRequired, http.StatusMethodNotAllowed, http.StatusNotAcceptable,
		http.StatusProxyAuthRequired, http.StatusGone, http.StatusLengthRequired, http.StatusPreconditionFailed,
		http.StatusRequestEntityTooLarge, http.StatusRequestURITooLong, http.StatusUnsupportedMediaType,
		http.StatusMisdirectedRequest, http.StatusUnprocessableEntity, http.StatusUpgradeRequired,
		http.StatusPreconditionRequired, http.StatusRequestHeaderFieldsTooLarge,
	}
	refusingCodes = []int{
		mcp.PARSE_ERROR, mcp.INVALID_REQUEST, mcp.METHOD_NOT_FOUND, mcp.INVALID_PARAMS, mcp.HEADER_MISMATCH,
		mcp.MISSING_REQUIRED_CLIENT_CAPABILITY, mcp.UNSUPPORTED_PROTOCOL_VERSION, mcp.URL_ELICITATION_REQUIRED,
	}
)

func (f *fault) outcome() Outcome {
	switch {
	case f.hasCode(mcp.INTERNAL_ERROR):
		return Unknown
	case f.hasStatus(turnedAway...) && f.rpc == nil:
		return NotSent
	case f.hasStatus(turnedAway...), f.hasStatus(refusingStatuses...):
		return Refused
	case !f.sent:
		return NotSent
	case f.status < http.StatusInternalServerError && f.hasCode(refusingCodes...):
		return Refused
	}
	return Unknown
}

// inTransport reports whether the fault is the source's, and not an answer to this one request.
func (f *fault) inTransport() bool {
	return f.status >= http.StatusInternalServerError || f.rpc == nil && f.status < http.StatusBadRequest
}

// suggestsExpiry reports whether the server may have forgotten the session. The specification
// says 404, but many servers, the reference ones included, say 400.
func (f *fault) suggestsExpiry() bool {
	return f.hasStatus(http.StatusNotFound, http.StatusBadRequest) && f.outcome() != Unknown
}

func (f *fault) hasStatus(statuses ...int) bool { return slices.Contains(statuses, f.status) }

func (f *fault) hasCode(codes ...int) bool { return f.rpc != nil && slices.Contains(codes, f.rpc.Code) }
