package outbound_test

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"countersign/internal/outbound"
)

func TestRetryAfterForms(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const longest = time.Hour
		in := func(wait time.Duration) string { return time.Now().Add(wait).UTC().Format(http.TimeFormat) }
		for value, want := range map[string]time.Duration{
			"7": 7 * time.Second, "0.5": 500 * time.Millisecond, "": 0, "-3": 0, "soon": 0, "NaN": 0,
			"1e30": longest, "99999999999999999999": longest,
			in(2 * time.Minute): 2 * time.Minute, in(-time.Hour): 0, "Fri, 01 Jan 2100 00:00:00 GMT": longest,
		} {
			assert.Equal(t, want, outbound.RetryAfter(http.Header{"Retry-After": {value}}, longest), value)
		}
		assert.Equal(t, 250*time.Millisecond, outbound.RetryAfter(http.Header{"Retry-After": {"1"}, "Retry-After-Ms": {"250"}}, longest))
	})
}
