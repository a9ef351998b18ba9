package sources

import (
	"context"
	"fmt"
	"slices"

	"countersign/internal/core"
)

// refresh lists the source's tools, on a new session if need be, and has any change accepted.
func (s *source) refresh() (*listing, error) {
	l, err := s.listOrReconnect()
	if err != nil {
		return nil, err
	}
	digest := l.digest()
	if digest == s.accepted || s.opts.OnTools == nil {
		return l, nil
	}
	s.ready.Store(nil)
	// A failed OnTools may have recorded part of the listing, so even the old one must be offered again.
	s.accepted = ""
	if err := s.opts.OnTools(s.ctx, s.Name, slices.Clone(l.tools), l.broken); err != nil {
		return nil, fmt.Errorf("%w: %w", errNotAccepted, err)
	}
	s.accepted = digest
	return l, nil
}

func (s *source) listOrReconnect() (*listing, error) {
	if old := s.session; old != nil && !old.isRetired() {
		l, err := s.listInTime(old)
		if err == nil {
			return l, nil
		}
		s.retireIfSpent(old, faultOf(err))
		if !old.isRetired() {
			return nil, err
		}
	}
	if err := s.connect(); err != nil {
		return nil, fmt.Errorf("connect: %w", err)
	}
	return s.listInTime(s.session)
}

func (s *source) listInTime(c *session) (*listing, error) {
	ctx, cancel := context.WithTimeout(s.ctx, s.timeout)
	defer cancel()
	return s.list(ctx, c)
}

// retireIfSpent gives up a session that failed to list, unless the failure may pass.
func (s *source) retireIfSpent(c *session, f *fault) {
	switch out := s.health.get().Unhealthy; {
	case f.suggestsExpiry(), out && s.Command == "":
		c.retire()
	case out:
		// Ending a child would cut short a write that it is still working on.
		c.retireIfIdle()
	}
}

func (s *source) connect() error {
	old := s.session
	s.session = nil
	limit, connect := s.timeout, s.connectHTTP
	switch {
	case s.Command != "":
		connect = s.connectStdio
		if old != nil {
			// One child at a time.
			<-old.closed
		}
	case s.health.get().Unhealthy:
		limit = min(limit, s.probeEvery)
	}
	ctx, cancel := context.WithTimeout(s.ctx, limit)
	defer cancel()
	if err := ctx.Err(); err != nil {
		return err
	}
	c, err := connect(ctx)
	if err != nil {
		return err
	}
	s.session = c
	s.health.update(func(h *core.SourceHealth) { h.Protocol = c.protocol })
	return nil
}
