package harness

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"countersign/internal/core"
)

// A Memory is kept as records, so that an example rewrites only the few that it touches.
const (
	jobPrefix = "job:"
	straysKey = "strays"
	toolsKey  = "tools"
)

// JobKey is the key of the record behind a learned skill.
func JobKey(skill string) string { return jobPrefix + skill }

// Flush returns the records that have changed since it was last called. One that is gone is nil.
func (m *Memory) Flush() map[string]json.RawMessage {
	records := map[string]json.RawMessage{}
	for key := range m.dirty {
		var value any
		switch name, isJob := strings.CutPrefix(key, jobPrefix); {
		case isJob && m.jobs[name] == nil:
			records[key] = nil
			continue
		case isJob:
			value = m.jobs[name]
		case key == straysKey:
			value = m.strays
		case key == toolsKey:
			value = m.tools
		default:
			value = m.vocabulary.get(key)
		}
		records[key], _ = core.Encode(value)
	}
	clear(m.dirty)
	return records
}

// Restore returns the Memory that flushed records.
func Restore(records map[string]json.RawMessage) (*Memory, error) {
	m := NewMemory()
	for _, key := range slices.Sorted(maps.Keys(records)) {
		var err error
		switch record := records[key]; {
		case strings.HasPrefix(key, jobPrefix):
			err = m.restoreJob(record)
		case key == straysKey:
			err = json.Unmarshal(record, &m.strays)
		case key == toolsKey:
			err = json.Unmarshal(record, &m.tools)
		default:
			err = m.vocabulary.Restore(key, record)
		}
		if err != nil {
			return nil, fmt.Errorf("read what was learned, at %q: %w", key, err)
		}
	}
	return m, nil
}

func (m *Memory) restoreJob(record json.RawMessage) error {
	j := &job{}
	if err := json.Unmarshal(record, j); err != nil {
		return err
	}
	m.jobs[j.Name], m.byAnchor[j.Anchor], m.tick = j, append(m.byAnchor[j.Anchor], j), max(m.tick, j.Tick)
	if j.Skill == nil {
		return nil
	}
	compiled, err := Compile(*j.Skill, j.writes())
	if err == nil {
		m.published.Put(j.Name, compiled)
	}
	return err
}

// EvidenceIn reads the evidence from the record under a JobKey.
func EvidenceIn(record json.RawMessage) (SkillEvidence, error) {
	var j struct{ Evidence SkillEvidence }
	err := json.Unmarshal(record, &j)
	return j.Evidence, err
}
