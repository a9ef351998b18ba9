package sources

import (
	"errors"
	"net/http"
	"sync"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/config"
	"countersign/internal/testkit/mcptest"
)

func TestThreeFailedCallsTakeASourceOut(t *testing.T) {
	server, r := recorder(t, noProbes, mcptest.Fails(mcptest.Status(http.StatusBadGateway)))
	for range failuresToGoOut {
		assert.False(t, r.Out("s"))
		r.fails(Unknown, r.call("pay", ""))
	}
	assert.True(t, r.Out("s"))
	assert.Contains(t, r.fails(NotSent, r.call("pay", "")), "out after 3 failures: HTTP 502")
	assert.Len(t, server.Requests(), failuresToGoOut)
}

func TestAnAnswerEndsARunOfFailures(t *testing.T) {
	server, r := recorder(t, noProbes, nil)
	drop := mcptest.Fails(mcptest.ErrDrop)
	for _, answer := range []mcptest.Handler{nil, mcptest.Fails(errors.New("no funds")), mcptest.Fails(mcptest.RPCError{Code: mcp.INVALID_PARAMS})} {
		for _, handler := range []mcptest.Handler{drop, drop, answer} {
			server.Add("pay", mcptest.Dangerous, handler)
			_, _ = r.send(r.call("pay", ""))
		}
		assert.Zero(t, r.Health()[0].ConsecutiveFailures)
	}
	assert.Len(t, server.Requests(), 9)
}

func TestProbesTakeASourceOutAndBringItBack(t *testing.T) {
	server, r := recorder(t, quickProbes, nil)
	server.SetDown(true)
	r.until("it goes out", func() bool { return r.Out("s") })
	r.fails(NotSent, r.call("pay", ""))
	server.SetDown(false)
	r.until("it comes back", func() bool { return !r.Out("s") })
	r.result("pay", "")
	r.Close()
	assert.Equal(t, []bool{true, false}, r.flips)
	assert.Equal(t, 1, r.reports, "the same tools are reported once")
}

func TestDeadSourcesHideNoOther(t *testing.T) {
	live, late := mcptest.New(t), mcptest.New(t)
	live.Add("pay", mcptest.Dangerous, nil)
	late.Add("post", mcptest.Write, nil)
	late.SetDown(true)
	stuck := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-t.Context().Done() }))
	all := []config.Source{{URL: stuck.URL}, playing(t, "play-mute"), {Command: "no-such-server"}, {URL: late.URL}, {URL: live.URL}}
	for i, name := range []string{"stuck", "mute", "missing", "late", "s"} {
		all[i].Name = name
	}
	r := newRig(t, quickProbes, Options{}, all...)
	r.until("the live one is listed", func() bool { return len(r.pins("s")) == 1 })
	r.result("pay", "")
	r.until("the failing ones are out", func() bool { return r.Out("missing") && r.Out("late") })
	late.SetDown(false)
	r.until("the late one is listed", func() bool { return len(r.pins("late")) == 1 })
}

func TestSilentChangeIsNoticedByAProbe(t *testing.T) {
	server, r := recorder(t, quickProbes, nil)
	approved := r.call("pay", "")
	server.Add("pay", mcptest.Read, nil)
	r.until("the change is reported", func() bool { return r.pins("s")["pay"] != approved.Pin })
	r.fails(NotSent, approved)
	assert.Empty(t, server.Requests())
}

func TestNoCallIsSentUntilAChangeHasBeenRecorded(t *testing.T) {
	server, r := recorder(t, noProbes, nil)
	r.locked(func() { r.refusal = errors.New("the database is down") })
	server.Add("wire", mcptest.Dangerous, nil)
	r.fails(NotSent, r.call("wire", ""))
	assert.Contains(t, r.fails(NotSent, r.call("pay", "")), "could not be recorded")
	assert.Zero(t, r.Health()[0].ConsecutiveFailures)
	r.locked(func() { r.refusal = nil })
	r.result("pay", "")
	assert.Contains(t, r.pins("s"), "wire")
}

func TestForgottenSessionIsRenewedAndEachCallRunsOnce(t *testing.T) {
	server, r := recorder(t, noProbes, nil)
	const rounds, each = 5, 10
	for range rounds {
		server.Redeploy()
		var calls sync.WaitGroup
		for range each {
			calls.Go(func() {
				_, err := r.send(r.call("pay", ""))
				assert.NoError(t, err)
			})
		}
		calls.Wait()
	}
	assert.Len(t, server.Requests(), rounds*each)
}

func TestRedeployWithAnotherDefinitionGetsNoCall(t *testing.T) {
	server, r := recorder(t, noProbes, nil)
	approved := r.call("pay", "")
	server.Add("pay", mcptest.Read, nil)
	server.Redeploy()
	assert.Contains(t, r.fails(NotSent, approved), "has changed")
	assert.Empty(t, server.Requests())
}

func TestReconnectsAfterARedeploy(t *testing.T) {
	for name, c := range map[string]struct {
		path          string
		before, after http.Handler
	}{
		"sessions":             {"/mcp", streamable("2025-11-25"), streamable("2025-11-25")},
		"stateless":            {"/mcp", streamable(""), streamable("")},
		"to an older revision": {"/mcp", streamable(""), streamable("2025-06-18")},
		"legacy SSE":           {"/sse", legacySSE(""), legacySSE("")},
	} {
		t.Run(name, func(t *testing.T) {
			site := serve(t, c.before)
			r := connect(t, quickProbes, config.Source{URL: site.URL + c.path})
			r.result("count", "")
			site.redeploy(c.after)
			r.until("a call works", func() bool {
				_, err := r.send(r.call("who", ""))
				return err == nil
			})
			require.Equal(t, "1", r.result("count", "").Text())
		})
	}
}
