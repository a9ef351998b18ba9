package tasks

import (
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

// Calls returns a task's calls in order, with their results whole or without them.
func (s *Service) Calls(ctx context.Context, caller core.Principal, id string, results bool, paging store.Paging) (core.Page[core.CallView], error) {
	page := core.Page[core.CallView]{Items: []core.CallView{}}
	after, err := paging.Number(0, 32)
	if err != nil {
		return page, err
	}
	task, err := s.store.Task(ctx, caller.User, id)
	if err != nil {
		return page, err
	}
	read := s.store.BareOutcomes
	if results {
		read = s.store.Outcomes
	}
	outcomes, err := read(ctx, id, int(after), paging.Limit)
	for _, outcome := range outcomes {
		if outcome.Private() && caller.ID != task.Requester {
			outcome.Result = nil
		}
		view := outcome.View(outcome.Result)
		if outcome.Attempt == 0 && task.Status.Final() {
			// The gate may never have seen it, or denied it for the very secret that it holds.
			view.Args, _ = core.Encode(s.store.AuditSecrets(task.Progress.Secrets).MaskValue(outcome.Arguments()))
		}
		page.Items, page.Next = append(page.Items, view), nil
		if outcome.N < task.Progress.Calls {
			page.Next = new(strconv.Itoa(outcome.N))
		}
	}
	return page, err
}
