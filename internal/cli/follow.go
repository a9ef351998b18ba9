package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"countersign/internal/client"
	"countersign/internal/core"
)

// shownCalls is how many of a tool's calls get a line of progress each. After that, every progressEvery do.
const (
	shownCalls    = 10
	progressEvery = 500
)

// follower shows a task's progress.
type follower struct {
	*session
	api    client.Client
	attend attendant

	// text is what the model has said in its latest turn.
	text     strings.Builder
	midLine  bool
	finished map[string]int
	attended map[string]bool
}

// follow shows what happens to a task after from, until it ends or attend lets go of it. It returns the task's exit code.
func (s *session) follow(ctx context.Context, api client.Client, from core.Task, attend attendant) error {
	id := from.ID
	f := &follower{session: s, api: api, attend: attend, finished: map[string]int{}, attended: map[string]bool{}}
	path := client.Path("/api/tasks/%s", id)
	for event, err := range api.Events(ctx, id, from.Events) {
		goOn := false
		if err == nil {
			goOn, err = f.take(ctx, path, event)
		}
		unanswered := errors.Is(err, io.EOF)
		if ctx.Err() != nil || unanswered {
			s.note("\nThe task goes on. To follow it or end it:\n  %s\n  %s", s.hint("tasks", "follow", id), s.hint("tasks", "cancel", id))
		}
		if unanswered {
			return exitCode(exitOpen)
		}
		if err != nil {
			return err
		} else if !goOn {
			break
		}
	}
	f.endLine()
	task, err := client.Get[core.Task](ctx, api, path)
	if err != nil {
		return err
	}
	if s.interactive && s.screen && !s.json && task.Output == f.text.String() {
		task.Output = "" // It has just been streamed to the same screen.
	}
	return s.conclude(task)
}

func (f *follower) take(ctx context.Context, path string, event core.Event) (goOn bool, err error) {
	var data struct {
		Text, Tool, Status, Note, Reason, Voter, Decision, Notice string
	}
	if err := json.Unmarshal(event.Data, &data); err != nil {
		return false, err
	}
	if event.Type == core.EventText {
		f.stream(data.Text)
		return true, nil
	}
	f.endLine()
	switch {
	case event.Type == core.EventTextReset:
		f.text.Reset()
		f.note("(The model starts its reply again.)")
	case event.Type == core.EventCall && data.Status != string(core.CallSending):
		f.text.Reset()
		f.reportCall(data.Tool, data.Status, data.Note)
	case event.Type == core.EventRequest && data.Voter != "":
		f.note("%s answered %s.", data.Voter, data.Decision)
	case event.Type == core.EventRequest && data.Notice == core.NoticeEscalated:
		f.note("The request has been escalated.")
	case event.Type == core.EventRequest && data.Notice == "" && data.Status == string(core.RequestOpen):
		return f.attendTo(ctx, event)
	case event.Type == core.EventStatus && data.Status == string(core.StatusPaused):
		f.note("Paused: %s", data.Reason)
	case event.Type == core.EventStatus && core.Status(data.Status).Final():
		// A task that was retried has an earlier end in its stream.
		task, err := client.Get[core.Task](ctx, f.api, path)
		return task.Events > event.Seq, err
	}
	return true, nil
}

func (f *follower) stream(text string) {
	if f.text.WriteString(text); f.interactive {
		fmt.Fprint(f.err, harmless(text))
		f.midLine = !strings.HasSuffix(text, "\n")
	}
}

func (f *follower) endLine() {
	if f.midLine {
		fmt.Fprintln(f.err)
	}
	f.midLine = false
}

func (f *follower) reportCall(tool, status, note string) {
	f.finished[tool]++
	switch n := f.finished[tool]; {
	case note != "":
		f.note("  %s %s: %s", tool, status, core.Printable(note))
	case n <= shownCalls:
		f.note("  %s %s", tool, status)
	case n%progressEvery == 0:
		f.note("  %s: %d calls so far", tool, n)
	}
}

func (f *follower) attendTo(ctx context.Context, event core.Event) (goOn bool, err error) {
	var opened core.RequestEvent
	if err := json.Unmarshal(event.Data, &opened); err != nil {
		return false, err
	}
	request, err := client.Get[core.Request](ctx, f.api, client.Path("/api/approvals/%s", opened.ID))
	if err != nil || request.Status != core.RequestOpen {
		return true, err
	}
	if !f.attended[request.Summary] {
		f.note("\n%s\n", request.Summary)
	}
	f.attended[request.Summary] = true
	return f.attend(ctx, request)
}

// conclude prints how a task stands, and returns its exit code.
func (s *session) conclude(task core.Task) error {
	err := s.show(task, nil, func() {
		if task.Output != "" {
			s.say("%s", task.Output)
		}
		if task.Error != nil {
			s.note("The task ended as %s: %s", task.Status, task.Error.Message)
		}
		if task.Error != nil && task.Error.Retryable {
			s.note("To go on from where it stopped:\n  %s", s.hint("tasks", "retry", task.ID))
		}
	})
	switch {
	case err != nil || task.Status == core.StatusSucceeded:
		return err
	case task.Status == core.StatusFailed:
		return exitCode(exitFailed)
	case task.Status.Final():
		return exitCode(exitRefused)
	}
	return exitCode(exitOpen)
}
