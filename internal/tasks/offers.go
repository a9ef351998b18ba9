package tasks

import (
	"context"

	"countersign/internal/core"
	"countersign/internal/skills"
)

// RunnableSkills returns, by name, the skills with a plan that are installed for the caller in a namespace.
func (s *Service) RunnableSkills(ctx context.Context, caller core.Principal, namespace core.Namespace) ([]*skills.Runnable, error) {
	gate, err := OpenGate(ctx, s.store, s.policy, caller, namespace)
	if err != nil {
		return nil, err
	}
	return s.skills.Installed(ctx, gate)
}
