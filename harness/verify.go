package harness

import (
	"slices"
	"strings"

	"countersign/internal/core"
)

// borneOut returns the wordings whose own examples support all that the job has concluded.
func (m *Memory) borneOut(j *job) []*wording {
	view, orders := j.settled(), map[string]bool{}
	// If it was told to pay and only looked, the model may have balked.
	for _, known := range m.tools {
		orders[known.Verb] = known.Verb != "" && !j.writes()
	}
	return slices.DeleteFunc(slices.Clone(j.Wordings), func(w *wording) bool {
		first, _, _ := strings.Cut(w.Gaps[0], " ")
		return len(w.Doubts) > 0 || orders[first] || j.Teacher == "" && w.Teacher != "" && view.personal(w)
	})
}

// phrasings returns those that the job's examples bear out. A job that writes gets only wordings that people have used.
func (m *Memory) phrasings(j *job, skill core.Skill) (sound []string) {
	borneOut := m.borneOut(j)
	synonyms, seen, fallbacks := m.synonymsOf(j, borneOut), map[string]int{}, map[string][]*wording{}
	for _, k := range synonyms.kinOf(j, borneOut) {
		if k.seen < sightings {
			continue
		}
		if !j.writes() && !j.Conditional {
			pooled := synonyms.phrasing(j, k)
			seen[pooled], fallbacks[pooled] = k.seen, k.members
			continue
		}
		for _, w := range k.members {
			seen[w.phrasing()] = k.seen
		}
	}
	refuted := map[string]int{}
	sound = m.verify(j, skill, seen, refuted)
	clear(seen)
	for pooled, members := range fallbacks {
		for _, w := range members {
			if refuted[pooled] > 0 && w.Seen >= sightings && w.phrasing() != pooled {
				seen[w.phrasing()] = w.Seen
			}
		}
	}
	sound, j.Refuted = union(sound, m.verify(j, skill, seen, refuted)), refuted
	return sound
}

// verify returns the phrasings that have been seen often enough, given the remembered requests
// that they fit and that were served otherwise. It notes in refuted what the others need.
func (m *Memory) verify(j *job, skill core.Skill, seen, refuted map[string]int) (sound []string) {
	skill.Phrasings = nil
	for text, times := range seen {
		switch {
		case j.Skill != nil && slices.Contains(j.Skill.Phrasings, text) && string(j.Skill.Params) == string(skill.Params):
			sound = append(sound, text)
		case times < j.Refuted[text]:
			refuted[text] = j.Refuted[text]
		default:
			skill.Phrasings = append(skill.Phrasings, text)
		}
	}
	compiled, err := Compile(skill, j.writes())
	if err != nil || skill.Phrasings == nil {
		return sound
	}
	misses := m.misses(j, compiled, seen)
	for _, text := range skill.Phrasings {
		if needed := sightings + sightingsPerMiss*misses[text]; seen[text] < needed {
			refuted[text] = needed
		} else {
			sound = append(sound, text)
		}
	}
	return sound
}

func (m *Memory) misses(j *job, compiled *Compiled, seen map[string]int) map[string]int {
	misses := map[string]int{}
	for _, other := range m.jobs {
		for _, w := range other.Wordings {
			for _, reading := range compiled.readings(w.sample(), &m.vocabulary) {
				switch {
				case other == j && len(w.Doubts) > 0:
					misses[reading.Phrasing] += w.Seen
				case j.agrees(reading.Params, other, w):
				case other != j && other.Stage != "" && w.Seen >= sightings:
					// Two skills with one phrasing would both go unused, so the first keeps it.
					misses[reading.Phrasing] += seen[reading.Phrasing]
				case !j.parries(other):
					misses[reading.Phrasing] += w.Seen
				}
			}
		}
	}
	for _, s := range m.strays {
		if s.request == nil {
			s.request = readRequest(s.Request)
		}
		for _, reading := range compiled.readings(s.request, &m.vocabulary) {
			if holdsAll(s.Granted, j) {
				misses[reading.Phrasing]++
			}
		}
	}
	return misses
}
