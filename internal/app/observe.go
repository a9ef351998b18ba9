package app

import (
	"context"
	"encoding/json"
	"log/slog"

	"countersign/internal/core"
	"countersign/internal/telemetry"
)

// logged are the audit events that the log gets a line for, without their detail.
var logged = map[string]slog.Level{
	"task.submitted": slog.LevelInfo, "task.retried": slog.LevelInfo, "task.ended": slog.LevelInfo, "request.opened": slog.LevelInfo,
	"call.unanswered": slog.LevelWarn, "call.unknown": slog.LevelWarn, "call.denied": slog.LevelInfo,
	"killswitch.on": slog.LevelWarn, "killswitch.off": slog.LevelInfo,
}

func (a *App) observe(ctx context.Context) error {
	a.Store.OnAudit(a.noteEvent)
	tracing := a.opts.Config.Tracing
	if tracing.Endpoint == "" {
		return nil
	}
	stop, err := telemetry.StartTracing(ctx, tracing.Endpoint, *tracing.Sample, a.self.ID, a.log)
	if err == nil {
		a.onClose(stop)
	}
	return err
}

func (a *App) noteEvent(event core.AuditEvent) {
	telemetry.CountEvent(event.Action)
	level, wanted := logged[event.Action]
	if !wanted {
		return
	}
	var said struct{ Status, Kind, Call, Request string }
	_ = json.Unmarshal(event.Detail, &said) // These fields hold only the service's own ids and words.
	if event.Action == "task.ended" {
		telemetry.CountEnding(core.Status(said.Status))
	}
	var attrs []slog.Attr
	for _, field := range [][2]string{
		{"task", event.TaskID}, {"actor", event.Actor}, {"tool", event.Tool}, {"call", said.Call}, {"request", said.Request}, {"kind", said.Kind}, {"status", said.Status},
	} {
		if field[1] != "" {
			attrs = append(attrs, slog.String(field[0], field[1]))
		}
	}
	a.log.LogAttrs(context.Background(), level, event.Action, attrs...)
}
