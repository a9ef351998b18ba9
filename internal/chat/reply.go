package chat

import (
	"context"
	"errors"
	"slices"
	"time"

	"countersign/internal/core"
	"countersign/internal/store"
)

// pauseGrace is how long a reply waits for a paused task, as most outages are brief.
const pauseGrace = 5 * time.Second

// Reply is what a turn came to.
type Reply struct {
	Text      string         `json:"reply" doc:"Markdown."`
	Session   string         `json:"session_id"`
	Namespace core.Namespace `json:"namespace"`
	TaskID    string         `json:"task_id"`
	Status    core.Status    `json:"status" enum:"running,waiting,paused,succeeded,failed,denied,rejected,expired,cancelled"`
	After     int64          `json:"last_event_id" doc:"The task's events after this one belong to this turn."`
	RequestID string         `json:"request_id,omitempty" doc:"The request that the task waits for."`
	Usage     core.Usage     `json:"usage" doc:"Of this turn."`
	// Failure is set if the task failed before it made any call.
	Failure *core.Error `json:"-"`
}

// Await returns the reply once the task has ended or waits for someone, or when wait is over.
// stream, if set, gets the reply piece by piece, and an empty piece now and then while there is none.
func (e *Exchange) Await(ctx context.Context, wait time.Duration, stream func(string) error) (Reply, error) {
	out := &speech{stream: stream, voice: e.voice(e.said.Conversation)}
	task, err := e.follow(ctx, wait, out)
	if err != nil {
		return Reply{}, err
	}
	reply := Reply{
		Session: e.said.Name, Namespace: e.said.Namespace, TaskID: task.ID, Status: task.Status, After: e.task.Events,
		Usage: core.Usage{
			ModelCalls:   task.Usage.ModelCalls - e.task.Usage.ModelCalls,
			InputTokens:  task.Usage.InputTokens - e.task.Usage.InputTokens,
			OutputTokens: task.Usage.OutputTokens - e.task.Usage.OutputTokens,
		},
	}
	if task.Status == core.StatusFailed && task.Progress.Calls == 0 {
		if reply.Failure = task.Error; stream != nil {
			return reply, nil
		}
	}
	entry, err := e.standing(ctx, task)
	if err != nil {
		return reply, err
	}
	text := out.voice.tell(entry)
	if e.objection != "" {
		text = fenced(e.objection) + "\n\n" + text
	}
	if e.preface != "" && (e.preface != sayAgain || e.turn.Key == "") {
		text = out.voice.phrases[e.preface] + "\n\n" + text
	}
	last := out.close(text)
	reply.Text, reply.RequestID = out.whole.String(), entry.RequestID
	// Before the last piece, so that an answer to it cannot arrive first.
	if err := e.delivered(ctx, reply); err != nil || stream == nil {
		return reply, err
	}
	return reply, stream(last)
}

var errSettled = errors.New("the task has come to rest")

// follow returns the task as it stands when there is no more to wait for.
func (e *Exchange) follow(ctx context.Context, wait time.Duration, out *speech) (core.Task, error) {
	began := time.Now()
	var task core.Task
	running := began
	err := e.tasks.Follow(ctx, e.caller, e.task.ID, e.task.Events, func(events []core.Event) (err error) {
		if e.preface != "" {
			events = nil // Part of that text was sent before.
		}
		if err := out.hear(events); err != nil {
			return err
		}
		overdue := time.Since(began) >= wait
		if !overdue && len(events) > 0 && !slices.ContainsFunc(events, func(event core.Event) bool { return event.Type == core.EventStatus }) {
			return nil
		}
		previous := task.Status
		if task, err = e.store.Task(ctx, e.caller.User, e.task.ID); err != nil {
			return err
		}
		if previous != core.StatusPaused {
			running = time.Now()
		}
		if overdue || task.Status != core.StatusRunning && (task.Status != core.StatusPaused || time.Since(running) >= pauseGrace) {
			return errSettled
		}
		return nil
	})
	switch {
	case errors.Is(err, errSettled):
		return task, nil
	case errors.Is(err, store.ErrMissing):
		return task, core.Errorf(core.CodeUnauthenticated, "the key was revoked")
	case err != nil:
		return task, err
	}
	return e.store.Task(ctx, e.caller.User, e.task.ID)
}

// standing is the entry that says where a task stands.
func (e *Exchange) standing(ctx context.Context, task core.Task) (core.Entry, error) {
	switch task.Status {
	case core.StatusRunning, core.StatusPaused:
		return core.Entry{Kind: string(task.Status), Content: task.Reason, TaskID: task.ID}, nil
	case core.StatusWaiting:
		open, err := e.store.AwaitedRequests(ctx, task.ID)
		if err != nil || len(open) == 0 {
			return core.Entry{Kind: sayRunning, TaskID: task.ID}, err
		}
		own := slices.IndexFunc(open, func(request core.Request) bool { return len(request.Roles) == 0 })
		return open[max(own, 0)].Entry(), nil
	}
	return task.Entry(), nil
}

// delivered notes what the user's next message may lean on.
func (e *Exchange) delivered(ctx context.Context, reply Reply) error {
	if reply.RequestID == "" && e.turn.Client == nil {
		return nil
	}
	return e.store.Write(ctx, func(tx *store.Tx) error {
		if reply.RequestID != "" {
			tx.Offer(e.said.Conversation, reply.RequestID)
		}
		if e.turn.Client != nil {
			tx.AddEcho(e.said.Conversation.ID, e.digest(e.turn.Message, reply.Text))
		}
		return nil
	})
}
