package llm

import (
	"sync"
	"time"
)

const (
	firstRest   = 5 * time.Second
	longestRest = 5 * time.Minute
)

// health remembers a provider's failures, so that one outage does not slow every round of every task.
type health struct {
	now func() time.Time

	mu sync.Mutex
	// notBefore is the provider's own Retry-After. Nothing is sent before it.
	notBefore time.Time
	// Until restEnds, other providers go first. rest is zero while the provider is well.
	restEnds time.Time
	rest     time.Duration
	failedAt time.Time
	// Until trialEnds, one request is finding out whether the provider is back.
	trialEnds time.Time
}

// admit reports whether the provider keeps its place in the order. After a rest, it admits one request at a time.
func (h *health) admit(deadline time.Duration) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := h.now()
	if now.Before(h.notBefore) || now.Before(h.restEnds) || now.Before(h.trialEnds) {
		return false
	}
	if h.rest > 0 {
		h.trialEnds = now.Add(deadline)
	}
	return true
}

// wait is what is left of the provider's Retry-After.
func (h *health) wait() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return max(0, h.notBefore.Sub(h.now()))
}

// record takes the outcome of a request that began at started.
func (h *health) record(started time.Time, failed *failure) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := h.now()
	h.trialEnds = time.Time{}
	switch {
	case failed == nil:
		h.rest, h.restEnds = 0, time.Time{}
	case failed.retryAfter > 0:
		if asked := now.Add(failed.retryAfter); asked.After(h.notBefore) {
			h.notBefore = asked
		}
	case failed.retryable && (h.rest == 0 || !started.Before(h.failedAt)): // requests that fail together count once
		// A slow failure earns a long rest, since finding out again costs as much.
		h.rest = min(max(firstRest, 2*h.rest, 2*now.Sub(started)), longestRest)
		h.failedAt, h.restEnds = now, now.Add(h.rest)
	}
}
