// Package sources keeps a session with each configured MCP server. It is the only code that
// sends tools/call, and it sends each call at most once.
package sources

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"countersign/internal/config"
	"countersign/internal/core"
)

// Options are what all the sources of a Pool share. Each is optional.
type Options struct {
	// AgentID travels in the X-Agent-Id header.
	AgentID string
	// Dir is the working directory of stdio sources.
	Dir string
	// Hidden are paths that a sandboxed source never sees, whatever it is granted.
	Hidden []string
	Logger *slog.Logger
	// Mask removes secrets from errors, and from the stderr that they quote.
	Mask func(string) string
	// OnTools gets the first listing, and each one that differs from the last it accepted.
	// Until it returns nil the source takes no calls, and it is asked again.
	// Different sources may call it at the same time.
	OnTools func(ctx context.Context, source string, tools []core.Tool, broken []error) error
	// OnHealth is told, in order for each source, whenever Unhealthy flips.
	OnHealth func(core.SourceHealth)
}

// Pool holds every source. Each connects, fails and recovers on its own.
type Pool struct {
	sources []*source
	byName  map[string]*source
	builtIn map[string]BuiltIn
	stop    context.CancelFunc
	running sync.WaitGroup
}

// New returns a Pool that has connected to nothing yet.
func New(sources []config.Source, opts Options) *Pool {
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	ctx, stop := context.WithCancel(context.Background())
	pool := &Pool{byName: map[string]*source{}, stop: stop}
	for _, settings := range sources {
		s := newSource(ctx, settings, opts, &pool.running)
		pool.sources = append(pool.sources, s)
		pool.byName[settings.Name] = s
	}
	return pool
}

// Start connects every source in the background. Call it once.
func (p *Pool) Start() {
	for _, s := range p.sources {
		p.running.Go(s.watch)
	}
}

// WaitReady returns once each source has had its first attempt, good or bad, or ctx ends.
func (p *Pool) WaitReady(ctx context.Context) {
	for _, s := range p.sources {
		select {
		case <-s.attempted:
		case <-ctx.Done():
		}
	}
}

// Close ends every session and waits for the child processes. Calls still under way become Unknown.
func (p *Pool) Close() {
	p.stop()
	p.running.Wait()
	for _, s := range p.sources {
		s.health.waitForReports()
	}
}

// Health describes each source, in the order of the configuration.
func (p *Pool) Health() []core.SourceHealth {
	all := make([]core.SourceHealth, len(p.sources))
	for i, s := range p.sources {
		all[i] = s.health.get()
	}
	return all
}

// Out reports whether a source has been taken out, so that calls to it are NotSent.
func (p *Pool) Out(source string) bool {
	s, found := p.byName[source]
	return found && s.health.get().Unhealthy
}

// AllOut reports whether there are configured sources, and every one is out.
func (p *Pool) AllOut() bool {
	return len(p.sources) > 0 && !slices.ContainsFunc(p.sources, func(s *source) bool { return !s.health.get().Unhealthy })
}
