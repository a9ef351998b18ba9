package skills

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"countersign/boundary"
	"countersign/harness"
	"countersign/internal/core"
)

const (
	cachedShelves = 1024
	// vocabularyAge is how long a newly learned value may go unknown to the matcher.
	vocabularyAge = 500 * time.Millisecond
)

// A shelf holds the skills with a plan that are active in one namespace, for anyone. It is as new
// as the authority that each request reads anyway, so matching asks the database nothing.
type shelf struct {
	namespace core.Namespace
	// checked is when the vocabulary was last asked for, in Unix nanoseconds.
	checked atomic.Int64

	mu         sync.RWMutex
	authority  int64
	skills     map[string]*Runnable
	matcher    harness.Matcher
	vocabulary harness.Vocabulary
	revision   int64
}

func (m *Market) shelf(ctx context.Context, authority *core.Authority, namespace core.Namespace) (*shelf, error) {
	s, cached := m.shelves.Get(namespace)
	if !cached {
		s = &shelf{namespace: namespace, skills: map[string]*Runnable{}}
		m.shelves.Add(namespace, s)
	}
	s.mu.RLock()
	current := s.authority >= authority.Version
	s.mu.RUnlock()
	if current {
		return s, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.authority >= authority.Version {
		return s, nil
	}
	return s, m.restock(ctx, s, authority)
}

func (m *Market) restock(ctx context.Context, s *shelf, authority *core.Authority) error {
	wanted, err := m.store.ActiveLearned(ctx, s.namespace)
	if err != nil {
		return err
	}
	for _, install := range authority.Installs {
		if install.Namespace.Covers(s.namespace) {
			wanted = append(wanted, core.Skill{Name: install.Skill, Version: install.Version})
		}
	}
	stock, catalog := map[string]*Runnable{}, m.policy.Catalog(authority)
	for _, skill := range wanted {
		ready := s.skills[skill.Ref()]
		if ready == nil {
			ready, err = m.load(ctx, skill.Name, skill.Version)
		}
		if ready != nil && m.policy.AllowsSkill(skill.Name) {
			stock[skill.Ref()] = ready
		} else if err != nil && core.CodeOf(err) != core.CodeInvalid { // It has no plan.
			return err
		}
	}
	for ref := range s.skills {
		if stock[ref] == nil {
			s.matcher.Remove(ref)
		}
	}
	for ref, ready := range stock {
		if s.skills[ref] != nil {
			continue
		}
		compiled, err := harness.Compile(ready.Skill, ready.writes(catalog))
		if err != nil {
			return err
		}
		s.matcher.Put(ref, compiled)
	}
	s.authority, s.skills = authority.Version, stock
	return m.readVocabulary(ctx, s)
}

// readVocabulary needs the shelf's lock.
func (m *Market) readVocabulary(ctx context.Context, s *shelf) error {
	s.checked.Store(time.Now().UnixNano())
	if len(s.skills) == 0 {
		return nil
	}
	records, revision, err := m.store.Lessons(ctx, s.namespace, harness.KnownPrefix, s.revision)
	if err != nil {
		return err
	}
	return s.know(records, revision)
}

func (s *shelf) know(records map[string]json.RawMessage, revision int64) error {
	if revision <= s.revision {
		return nil
	}
	for key, record := range records {
		if err := s.vocabulary.Restore(key, record); err != nil {
			return err
		}
	}
	s.revision = revision
	return nil
}

// refresh has one request now and then fetch the values that are new. The others do not wait for it.
func (m *Market) refresh(ctx context.Context, s *shelf) error {
	s.mu.RLock()
	since, stocked := s.revision, len(s.skills) > 0
	s.mu.RUnlock()
	last, now := s.checked.Load(), time.Now().UnixNano()
	if !stocked || now-last < int64(vocabularyAge) || !s.checked.CompareAndSwap(last, now) {
		return nil
	}
	records, revision, err := m.store.Lessons(ctx, s.namespace, harness.KnownPrefix, since)
	if err != nil || len(records) == 0 {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.know(records, revision)
}

// offers returns the test of whether a skill on the shelf is there for the requester at a gate.
func offers(gate *boundary.Gate) func(*Runnable) bool {
	installs := installsByName(gate)
	return func(skill *Runnable) bool {
		return skill.Learned || slices.ContainsFunc(installs[skill.Name], func(i core.Install) bool { return i.Version == skill.Version })
	}
}

func installsByName(gate *boundary.Gate) map[string][]core.Install {
	installs := gate.Skills()
	byName := make(map[string][]core.Install, len(installs))
	for _, install := range installs {
		byName[install.Skill] = append(byName[install.Skill], install)
	}
	return byName
}

// Installed returns, by name, the skills with a plan that are installed for the requester at a gate.
func (m *Market) Installed(ctx context.Context, gate *boundary.Gate) (installed []*Runnable, _ error) {
	s, err := m.shelf(ctx, gate.Authority, gate.Task().Namespace)
	if err != nil {
		return nil, err
	}
	installs := installsByName(gate)
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, name := range slices.Sorted(maps.Keys(installs)) {
		install, _ := chosen(installs[name], name, 0)
		if skill := s.skills[core.Skill{Name: name, Version: install.Version}.Ref()]; skill != nil {
			installed = append(installed, skill)
		}
	}
	return installed, nil
}

// Offered returns the skills with a plan that the requester at a gate has all the tools for, by name.
func (m *Market) Offered(ctx context.Context, gate *boundary.Gate) (offered []*Runnable, _ error) {
	s, err := m.shelf(ctx, gate.Authority, gate.Task().Namespace)
	if err != nil {
		return nil, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	there := offers(gate)
	for _, ref := range slices.Sorted(maps.Keys(s.skills)) {
		if skill := s.skills[ref]; there(skill) && skill.usable(gate) {
			offered = append(offered, skill)
		}
	}
	return offered, nil
}

func (r *Runnable) usable(gate *boundary.Gate) bool {
	return !slices.ContainsFunc(r.tools, func(name string) bool {
		tool := gate.Tool(name)
		if tool == nil {
			return true
		}
		verdict := gate.CheckTool(tool)
		return verdict.Denied()
	})
}

// writes takes a tool that is not known yet for one that does.
func (r *Runnable) writes(catalog *boundary.Catalog) bool {
	return slices.ContainsFunc(r.tools, func(name string) bool { tool := catalog.Tool(name); return tool == nil || tool.Risk != core.RiskRead })
}
