package tasks

import (
	"context"

	"countersign/internal/core"
	"countersign/internal/store"
)

// Check returns the task that Submit would make now, or why it would refuse. It stores nothing.
func (s *Service) Check(ctx context.Context, caller core.Principal, submission Submission) (core.Task, error) {
	if err := submission.normalise(); err != nil {
		return core.Task{}, err
	}
	gate, err := OpenGate(ctx, s.store, s.policy, caller, submission.Namespace)
	if err != nil {
		return core.Task{}, err
	}
	stored := &store.Submission{Task: gate.Task()}
	err = s.route(ctx, gate, submission, stored)
	return stored.Task, err
}
