package harness

import (
	"slices"
	"strings"
)

// synonyms are stretches of words that can stand for each other. Two are, between the same two
// slots, once two requests for one job have differed in nothing else. Jobs that differ only in
// which arguments the request gives share them.
type synonyms map[stretch]*synonymSet

type stretch struct{ family, left, right, words string }

type synonymSet struct{ members []stretch }

func (j *job) stretch(w *wording, i int) stretch {
	at := stretch{family: j.Family, words: w.Gaps[i]}
	if i > 0 {
		at.left = w.Slots[i-1]
	}
	if i < len(w.Slots) {
		at.right = w.Slots[i]
	}
	return at
}

// A thesaurus is the synonyms of one family of jobs, and the wordings that they come from.
type thesaurus struct {
	synonyms
	sources map[*wording]bool
}

// synonymsOf brings a job's thesaurus up to date. If a wording in it is no longer borne out, it starts afresh.
func (m *Memory) synonymsOf(j *job, borneOut []*wording) synonyms {
	t := m.thesauri[j.Family]
	if t == nil || slices.ContainsFunc(j.Wordings, func(w *wording) bool { return t.sources[w] && !slices.Contains(borneOut, w) }) {
		t = &thesaurus{synonyms{}, map[*wording]bool{}}
		m.thesauri[j.Family] = t
		var family []*job
		for _, other := range m.jobs {
			if other.Family == j.Family {
				family = append(family, other)
			}
		}
		slices.SortFunc(family, func(a, b *job) int { return strings.Compare(a.Name, b.Name) })
		for _, other := range family {
			t.take(other, m.borneOut(other))
		}
	}
	t.take(j, borneOut)
	return t.synonyms
}

func (t *thesaurus) take(j *job, wordings []*wording) {
	for _, w := range wordings {
		if !t.sources[w] {
			t.sources[w] = true
			t.compare(j, w, wordings)
		}
	}
}

// compare notes what a wording has in common with others of its job.
func (s synonyms) compare(j *job, w *wording, others []*wording) {
	for _, other := range others {
		if i := soleDifference(w, other); i >= 0 && swappable(w, i) && swappable(other, i) {
			s.join(j.stretch(w, i), j.stretch(other, i))
		}
	}
}

func soleDifference(a, b *wording) int {
	found := -1
	if len(a.Slots) == 0 || !slices.Equal(a.Slots, b.Slots) {
		return -1
	}
	for i := range a.Gaps {
		if a.Gaps[i] != b.Gaps[i] {
			if found >= 0 {
				return -1
			}
			found = i
		}
	}
	return found
}

func swappable(w *wording, i int) bool { return !strings.ContainsAny(w.Gaps[i], `()"`) && !w.Negated }

func (s synonyms) join(a, b stretch) {
	for _, at := range []stretch{a, b} {
		if s[at] == nil {
			s[at] = &synonymSet{[]stretch{at}}
		}
	}
	if into, from := s[a], s[b]; into != from && len(into.members)+len(from.members) <= maxAlternatives {
		into.members = append(into.members, from.members...)
		for _, member := range from.members {
			s[member] = into
		}
	}
}

// A kin is the wordings of a job that differ only by synonyms. They vouch for each other.
type kin struct {
	members []*wording
	seen    int
}

func (s synonyms) kinOf(j *job, wordings []*wording) (all []*kin) {
	byKey := map[string]*kin{}
	for _, w := range wordings {
		key := strings.Join(w.Slots, " ")
		for i, gap := range w.Gaps {
			if set := s[j.stretch(w, i)]; set != nil && !w.Negated {
				gap = set.members[0].words
			}
			key += "|" + gap
		}
		if byKey[key] == nil {
			byKey[key] = &kin{}
			all = append(all, byKey[key])
		}
		byKey[key].members, byKey[key].seen = append(byKey[key].members, w), byKey[key].seen+w.Seen
	}
	return all
}

// phrasing lets each gap be any of its synonyms. But words are never simply left out, unless
// people have: "check the balance" is more than "check".
func (s synonyms) phrasing(j *job, k *kin) string {
	first := k.members[0]
	gaps := make([][]string, len(first.Gaps))
	for i, gap := range first.Gaps {
		gaps[i] = []string{gap}
		if set := s[j.stretch(first, i)]; set != nil && !first.Negated {
			for _, member := range set.members {
				if hasLetter(member.words) || slices.ContainsFunc(k.members, func(w *wording) bool { return w.Gaps[i] == member.words }) {
					gaps[i] = append(gaps[i], member.words)
				}
			}
		}
		gaps[i] = union(gaps[i], nil)
	}
	return phrase(gaps, first.Slots, slices.ContainsFunc(k.members, func(w *wording) bool { return w.Question }))
}
