package temporal

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"time"

	"go.temporal.io/server/common/log/tag"
	"go.temporal.io/server/service/history/shard"
)

const (
	sampleWindow      = time.Minute
	messagesPerWindow = 10
)

// logger passes a sample of the server's log to slog: while Postgres is down, the server logs a
// megabyte a second. Its levels move down one, because it recovers from its own errors.
type logger struct {
	life context.Context
	end  context.CancelCauseFunc
	out  *slog.Logger

	warnings, errors sampler
}

func newLogger(life context.Context, end context.CancelCauseFunc, out *slog.Logger) *logger {
	if out == nil {
		out = slog.Default()
	}
	return &logger{life: life, end: end, out: out}
}

func (*logger) Debug(string, ...tag.Tag) {}

func (*logger) Info(string, ...tag.Tag) {}

func (l *logger) Warn(message string, tags ...tag.Tag) {
	l.sample(&l.warnings, slog.LevelDebug, message, tags)
}

func (l *logger) Error(message string, tags ...tag.Tag) {
	l.sample(&l.errors, slog.LevelWarn, message, tags)
}

func (l *logger) DPanic(message string, tags ...tag.Tag) { l.Error(message, tags...) }

func (l *logger) Panic(message string, tags ...tag.Tag) { panic(fmt.Sprint(message, attributes(tags))) }

// Fatal must not return. It ends the server and not the process, which may have writes to finish.
func (l *logger) Fatal(message string, tags ...tag.Tag) {
	l.end(fmt.Errorf("%s %v", message, attributes(tags)))
	runtime.Goexit()
}

func (l *logger) sample(sampler *sampler, level slog.Level, message string, tags []tag.Tag) {
	// As the services stop, they complain of each other's absence.
	if l.life.Err() != nil || !l.out.Enabled(l.life, level) || slices.ContainsFunc(tags, awaitsShard) {
		return
	}
	if sampler.admits(message, time.Now()) {
		l.out.LogAttrs(l.life, level, "Temporal: "+message, attributes(tags)...)
	}
}

// awaitsShard knows the error of work that came a moment before its shard, as happens at any start.
func awaitsShard(t tag.Tag) bool {
	return t.Key() == "error" && t.Value() == shard.ErrShardStatusUnknown.Error()
}

func attributes(tags []tag.Tag) []slog.Attr {
	attributes := make([]slog.Attr, len(tags))
	for i, t := range tags {
		attributes[i] = slog.Any(t.Key(), t.Value())
	}
	return attributes
}

// sampler admits the first few different messages of each window.
type sampler struct {
	mu    sync.Mutex
	start time.Time
	seen  map[string]bool
}

func (s *sampler) admits(message string, now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now.Sub(s.start) >= sampleWindow {
		s.start, s.seen = now, map[string]bool{}
	}
	if s.seen[message] || len(s.seen) == messagesPerWindow {
		return false
	}
	s.seen[message] = true
	return true
}
