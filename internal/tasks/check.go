package tasks

import (
	"context"
	"time"

	"countersign/boundary"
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

// OpenGate returns the gate that a new task of caller's would meet in namespace, or in their first.
func OpenGate(ctx context.Context, db *store.Store, policy *boundary.Policy, caller core.Principal, namespace core.Namespace) (*boundary.Gate, error) {
	namespace, err := caller.Enter(namespace)
	if err != nil {
		return nil, err
	}
	authority, err := db.Authority(ctx)
	if err != nil {
		return nil, err
	}
	return policy.Catalog(authority).GateFor(caller, namespace, time.Now()), nil
}
