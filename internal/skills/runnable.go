package skills

import (
	"context"
	"fmt"
	"slices"

	"countersign/boundary"
	"countersign/internal/core"
	"countersign/internal/plan"
)

// Runnable is a version of a skill, with its plan and parameters compiled.
type Runnable struct {
	core.Skill
	Steps   *plan.Plan
	Inputs  *Params
	Learned bool

	tools []string
}

// Runnable returns NAME or NAME@VERSION, if it has a plan, and is installed for the requester at a gate or was learned in their namespace.
func (m *Market) Runnable(ctx context.Context, gate *boundary.Gate, ref string) (*Runnable, error) {
	name, version := SplitRef(ref)
	install, found := chosen(gate.Skills(), name, version)
	if !found {
		offered, err := m.Offered(ctx, gate)
		if at := slices.IndexFunc(offered, func(s *Runnable) bool { return s.Name == ref || s.Ref() == ref }); at >= 0 {
			return offered[at], nil
		} else if err != nil {
			return nil, err
		}
		return nil, core.Errorf(core.CodeNotFound, "no skill %.80q is installed for you in %s; `countersign skills` lists yours", ref, gate.Task().Namespace)
	}
	return m.load(ctx, install.Skill, install.Version)
}

func (m *Market) load(ctx context.Context, name string, version int) (*Runnable, error) {
	ref := core.Skill{Name: name, Version: version}.Ref()
	if ready, cached := m.ready.Get(ref); cached {
		return ready, nil
	}
	listing, err := m.store.Skill(ctx, name, version)
	if err != nil {
		return nil, err
	}
	if listing.Plan == nil {
		return nil, core.Errorf(core.CodeInvalid, "%s has no plan, only instructions for the model; make your request in words", name)
	}
	ready := &Runnable{Skill: listing.Skill, Learned: listing.Learned}
	if ready.Steps, err = plan.Parse(listing.Plan); err == nil {
		ready.Inputs, err = CompileParams(listing.Params)
	}
	if err != nil {
		return nil, fmt.Errorf("read the stored skill %s: %w", ref, err)
	}
	if ready.tools = ready.Steps.Tools(); ready.Learned {
		ready.Inputs.misfit = core.Errorf(core.CodeInvalid, "the params are not like those that the skill was learned from; it takes %s", typesOf(listing.Params))
	}
	m.ready.Add(ref, ready)
	return ready, nil
}
