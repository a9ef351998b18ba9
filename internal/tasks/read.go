package tasks

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"countersign/internal/core"
	"countersign/internal/store"
)

// lookInterval is how often a waiting reader looks for a change of which it was not told.
const lookInterval = time.Second

// Get returns a task once it is no longer running, or when wait is over.
func (s *Service) Get(ctx context.Context, caller core.Principal, id string, wait time.Duration) (core.Task, error) {
	changed, stop := s.store.Watch(id)
	defer stop()
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for {
		over := waiting.Err() != nil || s.isClosing()
		task, err := s.store.Task(ctx, caller.User, id)
		if err != nil {
			return task, err
		}
		if over || task.Status != core.StatusRunning {
			task.Calls, err = s.store.CallCounts(ctx, id)
			return task, err
		}
		s.pause(waiting, changed.Status)
	}
}

func (s *Service) pause(ctx context.Context, changed <-chan struct{}) {
	select {
	case <-changed:
	case <-time.After(lookInterval):
	case <-ctx.Done():
	case <-s.closing:
	}
}

func (s *Service) isClosing() bool {
	select {
	case <-s.closing:
		return true
	default:
		return false
	}
}

// List returns the tasks that the caller may see, newest first.
func (s *Service) List(ctx context.Context, caller core.Principal, filter store.TaskFilter, paging store.Paging) (core.Page[core.Task], error) {
	return s.store.Tasks(ctx, caller.User, filter, paging)
}

// Calls returns a task's calls in order, with their results whole.
func (s *Service) Calls(ctx context.Context, caller core.Principal, id string, paging store.Paging) (core.Page[core.CallView], error) {
	page := core.Page[core.CallView]{Items: []core.CallView{}}
	after, err := strconv.ParseInt(cmp.Or(paging.Cursor, "0"), 10, 32)
	if err != nil {
		return page, core.Errorf(core.CodeInvalid, "the cursor is not one that this list gave")
	}
	task, err := s.store.Task(ctx, caller.User, id)
	if err != nil {
		return page, err
	}
	outcomes, err := s.store.Outcomes(ctx, id, int(after), paging.Limit)
	for _, outcome := range outcomes {
		if outcome.Private() && caller.ID != task.Requester {
			outcome.Result = nil
		}
		view := outcome.View(outcome.Result)
		if outcome.Attempt == 0 && task.Status.Final() {
			// The gate may never have seen it, or denied it for the very secret that it holds.
			view.Args, _ = core.Encode(s.policy.Secrets().With(task.Progress.Secrets...).MaskValue(outcome.Arguments()))
		}
		page.Items, page.Next = append(page.Items, view), nil
		if outcome.N < task.Progress.Calls {
			page.Next = new(strconv.Itoa(outcome.N))
		}
	}
	return page, err
}

// eventBatch is how many events are read at once.
const eventBatch = 500

// Follow passes send a task's events after the one numbered after, until the task has ended and
// all are sent. It calls send with none at once, and then now and then while nothing happens.
func (s *Service) Follow(ctx context.Context, caller core.Principal, id string, after int64, send func([]core.Event) error) error {
	changed, stop := s.store.Watch(id)
	defer stop()
	for checked := time.Now(); ctx.Err() == nil && !s.isClosing(); {
		// A stream can outlive its reader's key or roles.
		if time.Since(checked) >= lookInterval {
			current, err := s.store.PrincipalOfKey(ctx, caller.KeyID)
			if err != nil || current.Disabled {
				return err
			}
			caller, checked = current, time.Now()
		}
		task, err := s.store.Task(ctx, caller.User, id)
		if err != nil {
			return err
		}
		var events []core.Event
		if after < task.Events {
			if events, err = s.store.Events(ctx, id, after, eventBatch); err != nil {
				return err
			}
			after += int64(len(events))
		}
		if caller.ID != task.Requester {
			s.maskEvents(task, events)
		}
		if err := send(events); err != nil {
			return err
		}
		if after < task.Events && len(events) > 0 {
			continue
		}
		if task.Status.Final() {
			return nil
		}
		s.pause(ctx, changed.Events)
	}
	return nil
}

// maskEvents hides the secrets in what a model or a plan wrote. Tokens are left out, as a secret can span several.
func (s *Service) maskEvents(task core.Task, events []core.Event) {
	for i, event := range events {
		switch event.Type {
		case core.EventText:
			events[i].Data, _ = core.Encode(core.TextEvent{})
		case core.EventStatus:
			data, _ := core.Decode(event.Data)
			events[i].Data, _ = core.Encode(s.store.AuditSecrets(task.Progress.Secrets).MaskValue(data))
		}
	}
}
