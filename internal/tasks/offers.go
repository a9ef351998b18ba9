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
	var names []string
	for _, install := range gate.Skills() {
		names = append(names, install.Skill)
	}
	var runnable []*skills.Runnable
	for _, name := range core.SortedSet(names) {
		if skill, err := s.skills.Runnable(ctx, gate, name); err == nil {
			runnable = append(runnable, skill)
		} else if core.CodeOf(err) == core.CodeInternal {
			return nil, err
		}
	}
	return runnable, nil
}
