package llm

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"countersign/internal/testkit/modeltest"
)

func TestRetryAfterIsHonoured(t *testing.T) {
	first := newPeer(t, raw(429, "", "Retry-After", "30"), sayOK)
	second := newPeer(t, raw(503, "", "Retry-After", "90"))
	client := clientOf(first.settings("first"), second.settings("second"), newPeer(t, raw(401, "")).settings("third"))
	advance := stopClock(client)

	err := mustFail(t, client, asking("Hi"))
	assert.True(t, err.Retryable)
	assert.Equal(t, 30*time.Second, err.RetryAfter)

	advance(29 * time.Second)
	err = mustFail(t, client, asking("Hi"))
	assert.Equal(t, time.Second, err.RetryAfter)
	assert.Contains(t, err.Message, "asked not to be called for another 1m1s")
	assert.Equal(t, []int{1, 1}, []int{first.count(), second.count()})

	advance(time.Second)
	assert.Equal(t, "first", mustComplete(t, client, asking("Hi")).Model)
}

func TestOneProvidersRetryAfterDoesNotDelayAnother(t *testing.T) {
	client := clientOf(newPeer(t, raw(429, "", "Retry-After", "600")).settings("a"), newPeer(t, raw(503, "")).settings("b"))
	assert.Zero(t, mustFail(t, client, asking("Hi")).RetryAfter)
}

func TestAFailedProviderRestsThenGetsOneTrial(t *testing.T) {
	first, spare := modeltest.New(t), modeltest.New(t)
	client := clientOf(scripted(first, "first"), scripted(spare, "spare"))
	advance := stopClock(client)
	answerer := func() string { return mustComplete(t, client, asking("Hi")).Model }

	first.SetDown(true)
	assert.Equal(t, []string{"spare", "spare", "spare"}, []string{answerer(), answerer(), answerer()})
	assert.Len(t, first.Requests(""), 1)

	advance(firstRest)
	answerer()
	advance(firstRest)
	answerer()
	assert.Len(t, first.Requests(""), 2, "the second rest is twice as long")

	advance(firstRest)
	first.SetDown(false)
	held, gate := modeltest.Hold(modeltest.Say("back"))
	first.Script("Trial", held)
	trial := make(chan Reply)
	go func() {
		reply, _ := client.Complete(t.Context(), asking("Trial"))
		trial <- reply
	}()
	<-gate.Reached()
	assert.Equal(t, "spare", answerer(), "nobody else waits on the trial")
	gate.Release()
	assert.Equal(t, "first", (<-trial).Model)
	assert.Equal(t, "first", answerer())
}

func TestARestingProviderIsTheLastResort(t *testing.T) {
	client := clientOf(newPeer(t, raw(503, ""), sayOK).settings("first"), newPeer(t, sayOK, raw(503, "")).settings("spare"))
	stopClock(client)
	assert.Equal(t, "spare", mustComplete(t, client, asking("Hi")).Model)
	assert.Equal(t, "first", mustComplete(t, client, asking("Hi")).Model)
}

func TestARefusedRequestDoesNotRestTheProvider(t *testing.T) {
	client := clientOf(newPeer(t, refusal("No"), sayOK).settings("first"), newPeer(t, sayOK).settings("spare"))
	stopClock(client)
	assert.Equal(t, "spare", mustComplete(t, client, asking("Hi")).Model)
	assert.Equal(t, "first", mustComplete(t, client, asking("Hi")).Model)
}

func TestHangsEarnALongRestAndCountOnce(t *testing.T) {
	now := time.Now()
	h := health{now: func() time.Time { return now }}
	for range 32 {
		h.record(now.Add(-time.Minute), transient("silent"))
	}
	assert.Equal(t, 2*time.Minute, h.rest)
}
