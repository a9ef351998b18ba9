package client

import (
	"context"
	"iter"
	"net/http"
	"strconv"
	"time"

	"github.com/tmaxmax/go-sse"

	"countersign/internal/core"
)

const (
	// patience is how long a follower waits for a service that has gone away, as in a restart.
	patience = 2 * time.Minute
	maxEvent = 32 << 20
)

// Events yields a task's events after the one numbered after, until the task has ended.
// It resumes a broken stream, so none is lost or repeated. An error is its last.
func (c Client) Events(ctx context.Context, taskID string, after int64) iter.Seq2[core.Event, error] {
	return func(yield func(core.Event, error) bool) {
		for seen := time.Now(); ; time.Sleep(200 * time.Millisecond) {
			// A task that had ended before a stream was opened has nothing after that stream's clean end.
			task, err := Get[core.Task](ctx, c, Path("/api/tasks/%s", taskID))
			wanted := true
			if err == nil {
				err = c.stream(ctx, taskID, &after, func(event core.Event) bool { wanted = yield(event, nil); return wanted })
				seen = time.Now()
			}
			if !wanted || err == nil && task.Status.Final() {
				return
			}
			if err != nil && (ctx.Err() != nil || core.CodeOf(err) != core.CodeUnavailable || time.Since(seen) > patience) {
				yield(core.Event{}, err)
				return
			}
		}
	}
}

func (c Client) stream(ctx context.Context, taskID string, after *int64, take func(core.Event) bool) error {
	body, err := c.With("Last-Event-ID", strconv.FormatInt(*after, 10)).Open(ctx, http.MethodGet, Path("/api/tasks/%s/events", taskID), nil)
	if err != nil {
		return err
	}
	defer body.Close()
	for event, err := range sse.Read(body, &sse.ReadConfig{MaxEventSize: maxEvent}) {
		if err != nil {
			return core.Errorf(core.CodeUnavailable, "the task's events broke off: %v", err)
		}
		*after, _ = strconv.ParseInt(event.LastEventID, 10, 64)
		if !take(core.Event{Seq: *after, Type: event.Type, Data: []byte(event.Data)}) {
			break
		}
	}
	return nil
}
