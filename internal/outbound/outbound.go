// Package outbound is what the service's HTTP clients have in common.
package outbound

import (
	"cmp"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const (
	connectTimeout = 10 * time.Second
	pingAfter      = 30 * time.Second
	usualIdle      = 90 * time.Second
	maxIdle        = 256
)

// NewClient returns a client with connections of its own, which follows no redirect. A timeout of zero is none.
func NewClient(timeout time.Duration) *http.Client {
	return &http.Client{Transport: NewTransport(usualIdle), Timeout: timeout, CheckRedirect: NoRedirect}
}

// NewTransport returns a pool for many callers at once, which closes a connection that has been idle so long.
func NewTransport(idle time.Duration) *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout: connectTimeout,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: pingAfter},
		MaxIdleConnsPerHost: maxIdle,
		IdleConnTimeout:     idle,
	}
}

// NoRedirect keeps a key and a body from going to an address that nobody configured.
func NoRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// WithoutURL drops the URL that a client's error quotes, as it may hold a secret.
func WithoutURL(err error) error {
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		return quoting.Err
	}
	return err
}

// RetryAfter is how long a reply asks to be left alone, up to longest. It reads Azure's milliseconds, or the standard seconds or date.
func RetryAfter(header http.Header, longest time.Duration) time.Duration {
	millis, _ := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64)
	seconds, _ := strconv.ParseFloat(header.Get("Retry-After"), 64)
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		seconds = time.Until(date).Seconds()
	}
	if seconds = cmp.Or(millis/1000, seconds); seconds > 0 {
		return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second))
	}
	return 0
}
