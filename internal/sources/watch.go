package sources

import (
	"context"
	"errors"
	"fmt"
	"time"

	"countersign/internal/core"
)

const (
	// probeEvery is the longest time between two listings of a source, and the most that a page may take.
	probeEvery = 10 * time.Second
	// firstRetry is the wait after a failed check. It doubles up to probeEvery.
	firstRetry = 250 * time.Millisecond
)

var (
	errClosed      = errors.New("the service is stopping")
	errNotAccepted = errors.New("its tools could not be recorded")
)

// check is one attempt to connect and list, and its result for those who waited on it.
type check struct {
	done    chan struct{}
	listing *listing
	err     error
}

func newCheck() *check { return &check{done: make(chan struct{})} }

// checkSoon brings the next check forward, but not so far that a flood of reasons becomes a flood of checks.
func (s *source) checkSoon() { wake(s.soon) }

// checkNow returns a listing that was begun after it was asked for.
func (s *source) checkNow(ctx context.Context) (*listing, error) {
	next := s.nextCheck.Load()
	wake(s.now)
	select {
	case <-next.done:
		return next.listing, next.err
	case <-ctx.Done():
		return nil, fmt.Errorf("connect: %w", plainCause(ctx.Err()))
	case <-s.ctx.Done():
		return nil, errClosed
	}
}

func wake(sleeper chan struct{}) {
	select {
	case sleeper <- struct{}{}:
	default:
	}
}

// watch checks the source until the pool closes.
func (s *source) watch() {
	defer s.connections.CloseIdleConnections()
	var due time.Time
	retry := s.firstRetry
	for first, forCall := true, false; s.ctx.Err() == nil; first, forCall = false, s.sleep(due) {
		began := time.Now()
		current := s.nextCheck.Swap(newCheck())
		current.listing, current.err = s.refresh()
		s.record(current, forCall)
		close(current.done)
		if first {
			close(s.attempted)
		}
		if current.err == nil {
			due, retry = began.Add(s.probeEvery), s.firstRetry
		} else {
			due, retry = began.Add(retry), min(2*retry, s.probeEvery)
		}
	}
}

// sleep returns when a check is due, and reports whether a call asked for it.
func (s *source) sleep(due time.Time) bool {
	for {
		select {
		case <-s.now:
			return true
		case <-s.soon:
			// While checks fail, their own pace holds.
			if soon := time.Now().Add(4 * s.firstRetry); s.ready.Load() != nil && soon.Before(due) {
				due = soon
			}
		case <-time.After(time.Until(due)):
			return false
		case <-s.ctx.Done():
			return false
		}
	}
}

// record applies a check's result to the source's readiness and health.
func (s *source) record(done *check, forCall bool) {
	switch {
	case s.ctx.Err() != nil:
		s.ready.Store(nil)
	case done.err == nil:
		s.ready.Store(done.listing)
		// A server may list its tools and still fail every call: the call that asked will tell.
		if !forCall || s.health.get().Unhealthy {
			s.health.succeed()
		}
	case errors.Is(done.err, errTimedOut) && s.session != nil && s.session.busyWithin(s.timeout):
		// A server that does one thing at a time cannot list while it works.
	default:
		s.ready.Store(nil)
		message := s.describe(done.err)
		if message != s.health.get().LastError {
			s.opts.Logger.Warn("source is not ready", "source", s.Name, "error", message)
		}
		if errors.Is(done.err, errNotAccepted) {
			s.health.update(func(h *core.SourceHealth) { h.LastError = message })
		} else {
			s.health.fail(message)
		}
	}
}
