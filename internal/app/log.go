package app

import (
	"context"
	"log/slog"
	"slices"
)

func maskedLogger(handler slog.Handler, mask func(string) string) *slog.Logger {
	if handler == nil {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(masking{Handler: handler, hide: mask, floor: slog.LevelDebug})
}

// quieter drops what a library logs below a warning.
func quieter(log *slog.Logger) *slog.Logger {
	return slog.New(masking{Handler: log.Handler(), hide: func(text string) string { return text }, floor: slog.LevelWarn})
}

// masking hides secrets in every message and value, whichever part of the service wrote it.
type masking struct {
	slog.Handler
	hide  func(string) string
	floor slog.Level
	// attrs wait for a record, as Temporal's SDK makes several loggers for each task, and seldom writes to one.
	attrs []slog.Attr
}

func (m masking) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= m.floor && m.Handler.Enabled(ctx, level)
}

func (m masking) Handle(ctx context.Context, record slog.Record) error {
	masked := slog.NewRecord(record.Time, record.Level, m.hide(record.Message), record.PC)
	record.Attrs(func(attr slog.Attr) bool {
		masked.AddAttrs(m.mask(attr))
		return true
	})
	return m.inner().Handle(ctx, masked)
}

func (m masking) WithAttrs(attrs []slog.Attr) slog.Handler {
	m.attrs = slices.Concat(m.attrs, attrs)
	return m
}

func (m masking) inner() slog.Handler {
	masked := make([]slog.Attr, len(m.attrs))
	for i, attr := range m.attrs {
		masked[i] = m.mask(attr)
	}
	return m.Handler.WithAttrs(masked)
}

func (m masking) WithGroup(name string) slog.Handler {
	m.Handler, m.attrs = m.inner().WithGroup(name), nil
	return m
}

func (m masking) mask(attr slog.Attr) slog.Attr {
	switch value := attr.Value.Resolve(); value.Kind() {
	case slog.KindString, slog.KindAny, slog.KindGroup:
		return slog.String(attr.Key, m.hide(value.String()))
	default:
		return attr
	}
}
