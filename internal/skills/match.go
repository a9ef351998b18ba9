package skills

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"countersign/boundary"
	"countersign/harness"
	"countersign/internal/core"
)

// Match returns the skill that a request means for the requester at a gate, with its params, or nil.
func (m *Market) Match(ctx context.Context, gate *boundary.Gate, request string) (*Runnable, json.RawMessage, error) {
	s, err := m.shelf(ctx, gate.Authority, gate.Task().Namespace)
	if err == nil {
		err = m.refresh(ctx, s)
	}
	if err != nil {
		return nil, nil, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	reading, sole := harness.Sole(s.readings(request, offers(gate)))
	if !sole {
		return nil, nil, nil
	}
	skill := s.skills[reading.Skill.Ref()]
	if params, fault := skill.fill(reading); fault == nil && skill.usable(gate) {
		return skill, params, nil
	}
	return nil, nil, nil
}

// readings prefers what an admin has written to what was learned.
func (s *shelf) readings(request string, wanted func(*Runnable) bool) []harness.Reading {
	learned := func(r harness.Reading) bool { return s.skills[r.Skill.Ref()].Learned }
	all := slices.DeleteFunc(s.matcher.Readings(request, &s.vocabulary), func(r harness.Reading) bool { return !wanted(s.skills[r.Skill.Ref()]) })
	if written := slices.DeleteFunc(slices.Clone(all), learned); len(written) > 0 {
		return written
	}
	return all
}

func (r *Runnable) fill(reading harness.Reading) (json.RawMessage, error) {
	given, _ := core.Encode(reading.Params)
	return r.Inputs.Fill(given)
}

// SkillMatch is what a request would match.
type SkillMatch struct {
	Matches  bool            `json:"matches"`
	Skill    string          `json:"skill,omitempty" doc:"NAME@VERSION."`
	Phrasing string          `json:"phrasing,omitempty"`
	Params   json.RawMessage `json:"params,omitempty"`
	Why      string          `json:"why,omitempty" doc:"Why it would go to the model."`
}

// Try says what a request would match in a namespace, for someone who has every skill and tool there. It runs nothing.
func (m *Market) Try(ctx context.Context, caller core.Principal, namespace core.Namespace, request string) (SkillMatch, error) {
	namespace, err := caller.Enter(namespace)
	if err == nil {
		err = caller.MayAdminister(namespace)
	}
	if err != nil {
		return SkillMatch{}, err
	}
	authority, err := m.store.Authority(ctx)
	if err != nil {
		return SkillMatch{}, err
	}
	s, err := m.shelf(ctx, authority, namespace)
	if err != nil {
		return SkillMatch{}, err
	}
	live, err := m.store.LiveLearned(ctx, namespace)
	if err != nil {
		return SkillMatch{}, err
	}
	records, revision, err := m.store.Lessons(ctx, namespace, harness.KnownPrefix, 0)
	if err != nil {
		return SkillMatch{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.know(records, revision); err != nil {
		return SkillMatch{}, err
	}
	return s.try(request, live), nil
}

func (s *shelf) try(request string, live []core.Listing) SkillMatch {
	readings := s.readings(request, func(*Runnable) bool { return true })
	if reading, sole := harness.Sole(readings); sole {
		params, fault := s.skills[reading.Skill.Ref()].fill(reading)
		if fault != nil {
			return SkillMatch{Why: fmt.Sprintf("it is worded like %q of %s, but %v", reading.Phrasing, reading.Skill.Ref(), fault)}
		}
		return SkillMatch{Matches: true, Skill: reading.Skill.Ref(), Phrasing: reading.Phrasing, Params: params}
	} else if len(readings) > 0 {
		why := "it can be read in more than one way:"
		for _, reading := range readings[:min(len(readings), 5)] {
			params, _ := core.Encode(reading.Params)
			why += fmt.Sprintf(" %s with %s;", reading.Skill.Ref(), params)
		}
		return SkillMatch{Why: why[:len(why)-1]}
	}
	for _, listing := range live {
		compiled, err := harness.Compile(listing.Skill, false)
		if err != nil || listing.Status == core.SkillActive || listing.Namespace != s.namespace {
			continue
		}
		var waiting harness.Matcher
		if waiting.Put(listing.Name, compiled); len(waiting.Readings(request, &s.vocabulary)) > 0 {
			return SkillMatch{Why: fmt.Sprintf("it fits %s, whose status is %s", listing.Ref(), listing.Status)}
		}
	}
	return SkillMatch{Why: s.matcher.Miss(request)}
}
