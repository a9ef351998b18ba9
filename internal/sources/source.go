package sources

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"countersign/internal/config"
	"countersign/internal/core"
	"countersign/internal/outbound"
)

const (
	defaultTimeout  = time.Minute
	maxMessageShown = 2000
)

// source is one configured server. Its watch goroutine alone connects and lists.
type source struct {
	config.Source
	opts        Options
	ctx         context.Context
	running     *sync.WaitGroup
	connections *http.Transport
	health      healthRecord

	timeout, probeEvery, firstRetry time.Duration
	maxMessageBytes                 int64

	// ready is the listing that calls are checked against. It is nil while the source takes none.
	ready atomic.Pointer[listing]
	// attempted closes after the first check.
	attempted chan struct{}
	// soon and now wake watch. Callers who wait on the next check share nextCheck.
	soon, now chan struct{}
	nextCheck atomic.Pointer[check]

	// session and accepted, the digest of the last listing that OnTools took, belong to watch.
	session  *session
	accepted string
}

func newSource(ctx context.Context, settings config.Source, opts Options, running *sync.WaitGroup) *source {
	s := &source{
		Source: settings, opts: opts, ctx: ctx, running: running, connections: outbound.NewTransport(idleConnection),
		timeout: cmp.Or(settings.Timeout.Duration, defaultTimeout), probeEvery: probeEvery, firstRetry: firstRetry,
		maxMessageBytes: maxMessageBytes,
		attempted:       make(chan struct{}), soon: make(chan struct{}, 1), now: make(chan struct{}, 1),
	}
	s.nextCheck.Store(newCheck())
	s.health.current.Name = settings.Name
	s.health.onFlip = s.reportFlip
	return s
}

func (s *source) reportFlip(health core.SourceHealth) {
	if health.Unhealthy {
		s.opts.Logger.Warn("source is out", "source", s.Name, "error", health.LastError)
	} else {
		s.opts.Logger.Info("source is back", "source", s.Name)
	}
	if s.opts.OnHealth != nil {
		s.opts.OnHealth(health)
	}
}

func (s *source) mask(text string) string {
	if s.opts.Mask != nil {
		text = s.opts.Mask(text)
	}
	if s.Token != "" {
		text = strings.ReplaceAll(text, s.Token, "***")
	}
	return text
}

// describe makes one safe line of an error, which may quote anything that a server said.
func (s *source) describe(err error) string {
	return core.OneLine(s.mask(err.Error()), maxMessageShown)
}

func (s *source) failure(outcome Outcome, err error) *Failure {
	return &Failure{Outcome: outcome, Message: fmt.Sprintf("source %s: %s", s.Name, s.describe(err))}
}
