package harness

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"countersign/internal/core"
)

// Limits on what a namespace remembers, which keep the cost of an example flat.
const (
	maxJobs       = 2048
	maxLookalikes = 64
	maxStrays     = 256
)

// Memory is what one namespace has learned. It is not safe for concurrent use.
type Memory struct {
	jobs       map[string]*job
	byAnchor   map[string][]*job
	vocabulary Vocabulary
	thesauri   map[string]*thesaurus
	// published holds the skills that are in shadow, drafts or active.
	published Matcher
	// strays are the latest requests that no job explains. No phrasing may fit one.
	strays []*stray
	tools  map[string]tool
	tick   int64

	dirty   map[string]bool
	changes []Change
}

// A tool is one that an example has called.
type tool struct {
	Pin string `json:"pin"`
	// Verb is the first word of its name, if it writes.
	Verb string `json:"verb,omitempty"`
}

type stray struct {
	Request string   `json:"request"`
	Granted []string `json:"granted"`

	request *request
}

// NewMemory returns one that knows nothing.
func NewMemory() *Memory {
	return &Memory{jobs: map[string]*job{}, byAnchor: map[string][]*job{}, thesauri: map[string]*thesaurus{}, tools: map[string]tool{}, dirty: map[string]bool{}}
}

// Vocabulary is needed to match the namespace's skills. It grows as the Memory observes.
func (m *Memory) Vocabulary() *Vocabulary { return &m.vocabulary }

// Observe learns from an example, and says what that changes.
func (m *Memory) Observe(example Example) []Change {
	m.changes = nil
	m.notePins(example.Calls)
	r := readRequest(example.Request)
	if r == nil {
		return m.changes
	}
	// The prediction comes first, so that it owes nothing to this example.
	prediction, predicted := Sole(m.published.readings(r, &m.vocabulary))
	taught, err := m.study(&example, r)
	if errors.Is(err, errNoLesson) || err != nil && example.HandedOver {
		return m.changes
	} else if err != nil {
		m.strays = append(m.strays[max(len(m.strays)-maxStrays+1, 0):], &stray{example.Request, example.Granted, r})
		m.dirty[straysKey] = true
	}
	if predicted && !example.HandedOver && m.jobs[prediction.Skill.Name] != nil {
		m.judge(m.jobs[prediction.Skill.Name], prediction, &example, taught)
	}
	for _, j := range []*job{taught.left, taught.job} {
		if j != nil && m.jobs[j.Name] != nil {
			m.review(j)
		}
	}
	return m.changes
}

// A lesson is where an example went. left is a job that its wording turned out not to belong to.
type lesson struct {
	job, left *job
	wording   *wording
}

func (m *Memory) study(example *Example, r *request) (taught lesson, _ error) {
	if example.Skill != "" {
		return m.studyCall(example, r)
	}
	s, err := sketchOf(example, r)
	if err != nil {
		return taught, err
	}
	f, err := m.place(s, &taught)
	if err != nil {
		return taught, err
	}
	taught.job, taught.wording = f.job, f.merge(s)
	m.absorb(taught, r, f.values)
	return taught, nil
}

// studyCall learns a new wording from a task in which the model called a skill.
func (m *Memory) studyCall(example *Example, r *request) (taught lesson, _ error) {
	j := m.jobs[example.Skill]
	if j == nil || j.Conditional || len(example.Params) != len(j.Params) {
		return taught, errNoLesson
	}
	found, values := locate(r, slices.Collect(maps.Values(example.Params))), map[string]*span{}
	for name := range j.Params {
		if values[name] = found.of(example.Params[name]); values[name] == nil || len(found.all) < len(j.Params) {
			return taught, errNoLesson
		}
	}
	said := wordingOf(r, values)
	if said == nil || said.says(conditions) {
		return taught, errNoLesson
	}
	taught.job, taught.wording = j, j.count(example, said, nil)
	m.absorb(taught, r, values)
	return taught, nil
}

// absorb pools an example's values and words with the rest.
func (m *Memory) absorb(taught lesson, r *request, values map[string]*span) {
	j := taught.job
	for name, given := range values {
		p, at := j.Params[name], given.places[0]
		covered := p.note(given.value, r.tokens[at.from:at.to])
		if text, isText := given.value.(string); isText && !covered && m.vocabulary.add(p.Known, text, r, at) {
			m.dirty[p.Known] = true
		}
	}
	m.tick++
	j.Tick, m.dirty[jobPrefix+j.Name] = m.tick, true
}

func (m *Memory) add(j *job) error {
	crowd := m.byAnchor[j.Anchor]
	if len(crowd) < maxLookalikes {
		if crowd = nil; len(m.jobs) >= maxJobs {
			crowd = slices.Collect(maps.Values(m.jobs))
		}
	}
	if crowd != nil {
		worth := func(j *job) int { return min(j.Evidence.Examples, examplesToShadow) + len(j.Stage) }
		weakest := slices.MinFunc(crowd, func(a, b *job) int { return cmp.Or(worth(a)-worth(b), cmp.Compare(a.Tick, b.Tick)) })
		if weakest.Stage != "" {
			return errors.New("there is no room for another job")
		}
		m.remove(weakest, "")
	}
	m.jobs[j.Name], m.byAnchor[j.Anchor] = j, append(m.byAnchor[j.Anchor], j)
	return nil
}

func (m *Memory) remove(j *job, why string) {
	m.retire(j, why)
	delete(m.jobs, j.Name)
	delete(m.thesauri, j.Family)
	if m.byAnchor[j.Anchor] = slices.DeleteFunc(m.byAnchor[j.Anchor], func(other *job) bool { return other == j }); len(m.byAnchor[j.Anchor]) == 0 {
		delete(m.byAnchor, j.Anchor)
	}
}

// notePins forgets what was learned of a tool whose definition has changed since.
func (m *Memory) notePins(calls []Call) {
	for _, c := range calls {
		known, seen := m.tools[c.Tool]
		if seen && known.Pin == c.Pin {
			continue
		}
		known = tool{Pin: c.Pin}
		if words := core.Words(toolName(c.Tool)); c.Write && len(words) > 0 {
			known.Verb = words[0]
		}
		m.tools[c.Tool], m.dirty[toolsKey] = known, true
		for _, name := range slices.Sorted(maps.Keys(m.jobs)) {
			if j := m.jobs[name]; seen && slices.Contains(j.tools(), c.Tool) {
				m.remove(j, c.Tool+" has changed")
			}
		}
	}
}
