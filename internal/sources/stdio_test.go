package sources

import (
	"context"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (r *rig) child() *os.Process {
	pid, err := strconv.Atoi(r.result("pid", "").Text())
	require.NoError(r.t, err)
	child, err := os.FindProcess(pid)
	require.NoError(r.t, err)
	return child
}

func hasEnded(child *os.Process) bool { return child.Signal(syscall.Signal(0)) != nil }

func TestChildThatDiesInACallIsUnknownAndIsReplacedOnce(t *testing.T) {
	r := connect(t, noProbes, playing(t, "play-server"))
	first := r.child()
	assert.Equal(t, "source s: its program ended (exit status 3); stderr: out of disk", r.fails(Unknown, r.call("exit", "")))
	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() {
			_, err := r.send(r.call("count", ""))
			assert.NoError(t, err)
		})
	}
	calls.Wait()
	assert.Equal(t, "21", r.result("count", "").Text(), "one new child took every call")
	assert.True(t, hasEnded(first))
	second := r.child()
	r.Close()
	assert.True(t, hasEnded(second))
}

func TestChildThatDiesIdleCostsNoCall(t *testing.T) {
	r := connect(t, noProbes, playing(t, "play-server"))
	for range 5 {
		child := r.child()
		require.NoError(t, child.Kill())
		r.until("it has gone", func() bool { return hasEnded(child) })
		assert.Equal(t, "1", r.result("count", "").Text())
	}
}

func TestFailedStartQuotesStderrWithoutSecrets(t *testing.T) {
	for _, trusted := range []bool{false, true} {
		settings := playing(t, "play-crash")
		settings.Env, settings.Trusted = map[string]string{"KEY": "hunter2"}, trusted
		r := newRig(t, noProbes, Options{Mask: strings.NewReplacer("hunter2", "***").Replace}, settings)
		r.WaitReady(t.Context())
		want := "connect: its program ended (exit status 2); stderr: bad key ***"
		if !trusted {
			want += "; " + sandboxHint
		}
		assert.Equal(t, want, r.Health()[0].LastError)
	}
}

func TestChildThatNeverAnswersTimesOut(t *testing.T) {
	settings := playing(t, "play-mute")
	settings.Timeout.Duration = 200 * time.Millisecond
	assert.Contains(t, attempt(t, noProbes, settings).Health()[0].LastError, "connect: timed out")
}

func TestChildThatStopsReadingBlocksNoCaller(t *testing.T) {
	r := connect(t, noProbes, playing(t, "play-deaf"))
	send := func(args string) error {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		_, err := r.Send(ctx, r.call("pay", args))
		return err
	}
	requireOutcome(t, Unknown, send(`{"memo":"`+strings.Repeat("x", 1<<20)+`"}`))
	requireOutcome(t, NotSent, send(`{}`))
}
