package sources

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/config"
)

func TestEachRevisionOnEachTransport(t *testing.T) {
	check := func(t *testing.T, settings config.Source, revision string) {
		r := connect(t, noProbes, settings)
		assert.Equal(t, revision, r.Health()[0].Protocol)
		for _, tool := range []string{"change", "count", "echo", "pid", "who"} {
			assert.Contains(t, r.pins("s"), tool, "every page is read")
		}
		assert.Equal(t, "alice org/acme task-1 task-1.2\n", r.result("who", "").Text())
	}
	for name, start := range transports {
		for _, revision := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"} {
			t.Run(name+" "+revision, func(t *testing.T) { check(t, start(t, revision), revision) })
		}
	}
	t.Run("http 2026-07-28", func(t *testing.T) { check(t, transports["http"](t, ""), "2026-07-28") })
	// Here the stateless revision is tried only when initialize comes to nothing.
	t.Run("stdio 2026-07-28", func(t *testing.T) { check(t, transports["stdio"](t, "2019-01-01"), "2026-07-28") })
}

func TestUnknownRevisionIsNamed(t *testing.T) {
	assert.Contains(t, attempt(t, noProbes, transports["http"](t, "2019-01-01")).Health()[0].LastError, "2019-01-01")
}

func TestArgumentsAndResultsComeThroughWhole(t *testing.T) {
	onEachTransport(t, func(t *testing.T, settings config.Source) {
		r := connect(t, noProbes, settings)
		for name, value := range map[string]string{
			"digits":        `{"a":12345678901234567890123.10,"b":9007199254740993,"c":1E2,"d":-0.0}`,
			"scripts":       `{"a":"付款 دفعة भुगतान 👩🏽‍💼","b":"\u0000\r\n\ud83d"}`,
			"invalid UTF-8": "{\"a\":\"caf\xe9 \xff\"}",
			"huge":          `{"a":"` + strings.Repeat("款", 1<<20) + `"}`,
		} {
			assert.True(t, value == string(r.result("echo", value).Structured), name)
		}
	})
}

func TestMessageOverTheLimitIsUnknownAndTheSourceGoesOn(t *testing.T) {
	onEachTransport(t, func(t *testing.T, settings config.Source) {
		r := connect(t, func(s *source) { noProbes(s); s.maxMessageBytes = 1 << 16 }, settings)
		assert.Contains(t, r.fails(Unknown, r.call("echo", `{"a":"`+strings.Repeat("x", 1<<17)+`"}`)), "over the limit")
		assert.Equal(t, "1", r.result("count", "").Text())
	})
}

func TestConcurrentCallsGetTheirOwnAnswers(t *testing.T) {
	onEachTransport(t, func(t *testing.T, settings config.Source) {
		r := connect(t, noProbes, settings)
		var calls sync.WaitGroup
		for i := range 40 {
			calls.Go(func() {
				args := fmt.Sprintf(`{"n":%d}`, i)
				result, err := r.send(r.call("echo", args))
				assert.NoError(t, err)
				assert.Equal(t, args, string(result.Structured))
			})
		}
		calls.Wait()
	})
}

func TestAnnouncedChangeIsNoticedWithoutAProbe(t *testing.T) {
	onEachTransport(t, func(t *testing.T, settings config.Source) {
		r := connect(t, func(s *source) { noProbes(s); quickRetries(s) }, settings)
		approved := r.call("count", "")
		// An announcement is lost if it comes before the stream that carries it is open.
		r.until("the new definition is reported", func() bool {
			_, _ = r.send(r.call("change", ""))
			return r.pins("s")["count"] != approved.Pin
		})
		assert.Contains(t, r.fails(NotSent, approved), `the definition of "count" has changed`)
		require.Equal(t, "changed", r.result("count", "").Text())
	})
}
