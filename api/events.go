package api

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"countersign/internal/core"
)

const (
	// keepAlive is how often a silent stream gets a comment, so that proxies leave it open.
	keepAlive = 15 * time.Second
	// writeTimeout ends a stream whose reader has stopped reading.
	writeTimeout = 30 * time.Second
)

func (s *server) eventRoutes() {
	op := operation(http.MethodGet, "/api/tasks/{id}/events", "followTask", "Follow a task as server-sent events, from its start until it ends")
	op = produces(op, "text/event-stream", huma.TypeString, "Events named status, text, text_reset, turn, call and request, each with JSON data and an id that counts from 1.")
	streamRoute(s, op, func(ctx context.Context, caller core.Principal, in *struct {
		ByID
		After int64 `header:"Last-Event-ID" minimum:"0" doc:"Resume after this event."`
	}) (func(*echo.Response), error) {
		if _, err := s.Tasks.Get(ctx, caller, in.ID, 0); err != nil {
			return nil, err
		}
		return func(response *echo.Response) {
			// A stream that breaks off is the reader's cue to resume it.
			_ = s.Tasks.Follow(ctx, caller, in.ID, in.After, eventWriter(response))
		}, nil
	})
}

func eventWriter(response *echo.Response) func([]core.Event) error {
	write := streamWriter(response)
	return func(events []core.Event) error {
		var out bytes.Buffer
		for _, event := range events {
			fmt.Fprintf(&out, "id: %d\nevent: %s\ndata: %s\n\n", event.Seq, event.Type, event.Data)
		}
		return write(out.Bytes())
	}
}

// streamWriter sends server-sent events at once. Given none, it keeps the stream alive.
func streamWriter(response *echo.Response) func([]byte) error {
	response.Header().Set(echo.HeaderContentType, "text/event-stream")
	response.Header().Set("X-Accel-Buffering", "no")
	control := http.NewResponseController(response)
	var written time.Time
	return func(events []byte) error {
		if len(events) == 0 && time.Since(written) < keepAlive {
			return nil
		} else if len(events) == 0 {
			events = []byte(":\n\n")
		}
		written = time.Now()
		_ = control.SetWriteDeadline(written.Add(writeTimeout))
		defer control.SetWriteDeadline(time.Time{}) //nolint:errcheck // It fails only on a connection that is gone.
		if _, err := response.Write(events); err != nil {
			return err
		}
		return control.Flush()
	}
}
