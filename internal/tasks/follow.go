package tasks

import (
	"context"
	"time"

	"countersign/internal/core"
)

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
