package harness

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"countersign/internal/core"
	"countersign/internal/plan"
)

// How much evidence each stage takes.
const (
	examplesToShadow = 3
	shadowRuns       = 3
	// sightings is how often a phrasing must have been seen. Each request that it fits, and that
	// was served otherwise, asks for sightingsPerMiss more.
	sightings        = 2
	sightingsPerMiss = 10
)

// judge holds a skill's prediction against what the model did.
func (m *Memory) judge(j *job, prediction Reading, example *Example, taught lesson) {
	switch {
	case taught.job != nil && j.agrees(prediction.Params, taught.job, taught.wording):
		j.Evidence.Predicted++
	case j == taught.left, taught.job != nil && j.parries(taught.job), taught.job == nil && !holdsAll(example.Granted, j):
		return
	default:
		j.Evidence.Mispredictions++
		m.retire(j, "it would have made other calls than the model did in task "+example.TaskID)
	}
	m.dirty[jobPrefix+j.Name] = true
}

// holdsAll reports whether a user could have made a job's calls.
func holdsAll(granted []string, j *job) bool {
	return !slices.ContainsFunc(j.tools(), func(tool string) bool { return !core.MatchAnyTool(granted, tool) })
}

// Reset makes the job behind a skill gather its evidence anew.
func (m *Memory) Reset(name string) {
	if j := m.jobs[name]; j != nil {
		m.retire(j, "")
	}
}

func (m *Memory) retire(j *job, why string) {
	m.withdraw(j, why)
	j.Streak = 0
}

func (m *Memory) withdraw(j *job, why string) {
	if j.Stage != "" {
		m.changes = append(m.changes, Change{Skill: core.Skill{Name: j.Name}, Status: core.SkillRetired, Why: why})
		m.published.Remove(j.Name)
	}
	j.Stage, j.Skill, m.dirty[jobPrefix+j.Name] = "", nil, true
}

// review publishes a job whose evidence has reached a new stage, or now says something new.
func (m *Memory) review(j *job) {
	stage := core.SkillShadow
	switch ripe := j.Streak >= examplesToShadow+shadowRuns; {
	case j.Streak < examplesToShadow, !ripe && j.Stage == core.SkillShadow:
		m.synonymsOf(j, m.borneOut(j))
		return
	case ripe && j.writes():
		stage = core.SkillDraft
	case ripe:
		stage = core.SkillActive
	}
	view := j.settled()
	if !view.explained() {
		m.withdraw(j, "one of its arguments can no longer be explained")
		return
	}
	skill := view.document(false)
	if skill.Phrasings = m.phrasings(j, skill); len(skill.Phrasings) == 0 {
		m.withdraw(j, "none of its phrasings is borne out now")
		return
	}
	if stage == j.Stage && reflect.DeepEqual(&skill, j.Skill) {
		return
	}
	compiled, err := Compile(skill, j.writes())
	if err == nil && (j.Skill == nil || string(j.Skill.Plan) != string(skill.Plan)) {
		_, err = plan.Parse(skill.Plan)
	}
	if err != nil {
		m.withdraw(j, "it has outgrown what a skill can hold")
		return
	}
	for _, w := range m.borneOut(j) {
		w.Published = w.Published || stage != core.SkillShadow
	}
	j.Stage, j.Skill = stage, &skill
	m.published.Put(j.Name, compiled)
	m.changes = append(m.changes, Change{Skill: skill, Status: stage, Writes: j.writes(), Why: fmt.Sprintf("learned from %d examples", j.Evidence.Examples)})
}

// Draft makes a skill of one example, for a person to check. It takes each argument's likeliest explanation on trust.
func Draft(example Example) (core.Skill, error) {
	r := readRequest(example.Request)
	if r == nil {
		return core.Skill{}, errors.New("its request is too long, or holds an invisible character")
	}
	s, err := sketchOf(&example, r)
	if err != nil {
		return core.Skill{}, err
	}
	s.keep(&job{Steps: slices.DeleteFunc(slices.Clone(s.steps), func(done *step) bool { return len(done.Ways) == 0 })})
	f := newJob(s).fit(s)
	if f == nil {
		return core.Skill{}, errors.New("its request holds a figure that no call uses")
	}
	said := f.merge(s)
	for name, given := range f.values {
		f.job.Params[name].note(given.value, r.tokens[given.places[0].from:given.places[0].to])
	}
	skill := f.job.settled().document(true)
	skill.Name, skill.Phrasings = skill.Name[:strings.LastIndex(skill.Name, "-")], []string{said.phrasing()}
	return skill, nil
}
