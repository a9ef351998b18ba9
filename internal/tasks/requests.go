package tasks

import (
	"context"

	"countersign/internal/core"
	"countersign/internal/store"
)

// Inbox lists the open requests that the caller may decide, of one task or of all.
func (s *Service) Inbox(ctx context.Context, caller core.Principal, taskID string, lines bool, paging store.Paging) (core.Page[core.Request], error) {
	return s.store.Inbox(ctx, caller.User, taskID, lines, paging)
}

// Requests lists all of a task's requests, with their votes.
func (s *Service) Requests(ctx context.Context, caller core.Principal, taskID string, lines bool, paging store.Paging) (core.Page[core.Request], error) {
	if _, err := s.store.Task(ctx, caller.User, taskID); err != nil {
		return core.Page[core.Request]{}, err
	}
	return s.store.Requests(ctx, taskID, lines, paging)
}

// Awaited returns the open requests of a task that the caller may see, without their calls.
func (s *Service) Awaited(ctx context.Context, caller core.Principal, id string) ([]core.Request, error) {
	if _, err := s.store.Task(ctx, caller.User, id); err != nil {
		return nil, err
	}
	return s.store.AwaitedRequests(ctx, id)
}

// Request returns a request of a task that the caller may see.
func (s *Service) Request(ctx context.Context, caller core.Principal, id string, lines bool) (store.StoredRequest, error) {
	request, err := s.store.Request(ctx, id, lines)
	if err != nil {
		return request, err
	}
	return request, s.maySee(ctx, caller, request.Request)
}

func (s *Service) maySee(ctx context.Context, caller core.Principal, request core.Request) error {
	_, err := s.store.Task(ctx, caller.User, request.TaskID)
	if core.CodeOf(err) == core.CodeNotFound {
		return store.NoRequest(request.ID)
	}
	return err
}
