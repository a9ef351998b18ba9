package llm

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/sashabaranov/go-openai"

	"countersign/internal/outbound"
)

// longestRetryAfter bounds what a provider can ask for.
const longestRetryAfter = 24 * time.Hour

// failure is why one provider gave no reply. Its cause is not yet masked.
type failure struct {
	cause      string
	retryable  bool
	retryAfter time.Duration
	// overflow says that the provider found the prompt too long.
	overflow bool
}

func (f *failure) Error() string { return f.cause }

func transient(format string, args ...any) *failure {
	return &failure{cause: fmt.Sprintf(format, args...), retryable: true}
}

var (
	overflowMessage = regexp.MustCompile(`(?i)context.(length|window|size)|(prompt|input) is too long|maximum prompt length|` +
		`input token count|reduce the length|range of input length|exceeded model token limit`)
	// llama.cpp reports its own missing flag as a 500.
	setupMessage = regexp.MustCompile(`--jinja|--enable-auto-tool-choice`)
)

// reported classifies an error that the provider sent. The status is 0 in the middle of a stream.
func reported(status int, message string, retryAfter time.Duration) *failure {
	f := &failure{cause: "it reported an error: " + message}
	if status != 0 {
		f.cause = strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", status, message), ": ")
	}
	switch {
	case status == http.StatusTooManyRequests || retryAfter > 0:
		f.retryable, f.retryAfter = true, retryAfter
	case status == http.StatusRequestEntityTooLarge || overflowMessage.MatchString(message):
		f.overflow = true
	case setupMessage.MatchString(message):
	default:
		f.retryable = status == 0 || status >= 500 || status == http.StatusRequestTimeout || status == http.StatusConflict
	}
	return f
}

// classify turns any error of an exchange into a failure. header is the response's, if one came.
func classify(err error, header http.Header) *failure {
	if known, ok := errors.AsType[*failure](err); ok {
		return known
	}
	wait := outbound.RetryAfter(header, longestRetryAfter)
	if refused, ok := errors.AsType[*openai.RequestError](err); ok {
		return reported(refused.HTTPStatusCode, errorText(refused.Body), wait)
	}
	if refused, ok := errors.AsType[*openai.APIError](err); ok {
		return reported(refused.HTTPStatusCode, withCode(refused.Message, refused.Code), wait)
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return &failure{cause: outbound.WithoutURL(err).Error(), retryable: !untrusted, retryAfter: wait}
}

// errorText finds the message in the shapes that go-openai does not read: Gemini's list, or an error that is a string.
func errorText(body []byte) string {
	var (
		text   string
		list   []json.RawMessage
		object struct {
			Error   json.RawMessage
			Message string
			Code    any
		}
	)
	switch {
	case json.Unmarshal(body, &text) == nil:
		return text
	case json.Unmarshal(body, &list) == nil && len(list) > 0 && list[0][0] == '{':
		return errorText(list[0])
	case json.Unmarshal(body, &object) == nil && object.Message != "":
		return withCode(object.Message, object.Code)
	case present(object.Error):
		return errorText(object.Error)
	}
	return string(body)
}

func withCode(message string, code any) string {
	if name, ok := code.(string); ok && name != "" {
		return message + " (" + name + ")"
	}
	return message
}

func present(value json.RawMessage) bool { return len(value) > 0 && string(value) != "null" }

func reportedInStream(event []byte) *failure {
	return reported(0, errorText(event[:min(len(event), maxErrorBytes)]), 0)
}

func unreadable(err error) *failure { return transient("the reply cannot be read: %v", err) }
