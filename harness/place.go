package harness

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"countersign/internal/core"
)

// place finds the example's job, or starts one. A read counts as a dead end only once the same
// wording has been served without it: "check and pay" is not "pay".
func (m *Memory) place(s *sketch, taught *lesson) (*fit, error) {
	fits := m.fits(s)
	if at := slices.IndexFunc(fits, func(f *fit) bool { return f.known != nil && (!f.broken || len(f.known.Doubts) > 0) }); at >= 0 {
		own := fits[at]
		switch j := own.job; {
		case !own.broken && own.missing == 0:
			return own, nil
		case !own.broken && (j.Stage == core.SkillActive || j.Stage == core.SkillDraft):
			return nil, errNoLesson
		case !own.broken:
			s.keep(j)
			if fits = m.fits(s); len(j.Wordings) == 1 && !slices.ContainsFunc(fits, (*fit).exact) {
				return own, nil
			}
		}
		m.dirty[jobPrefix+own.job.Name], taught.left = true, own.job
		delete(m.thesauri, own.job.Family)
		if own.known.Published {
			// A new draft would leave the version that an admin activated running.
			m.withdraw(own.job, "one of its phrasings has turned out to mean something else")
		}
		if own.job.forget(own.known); len(own.job.Wordings) == 0 {
			m.remove(own.job, "its examples belong to another job")
		}
	}
	if at := slices.IndexFunc(fits, (*fit).exact); at >= 0 && !fits[at].muddled {
		return fits[at], nil
	} else if at >= 0 || s.HandedOver {
		return nil, errNoLesson
	}
	f := newJob(s).fit(s)
	if f == nil {
		return nil, errors.New("its request holds a figure that no call uses")
	}
	return f, m.add(f.job)
}

// exact reports whether the example made just the job's calls, in a wording that may join it.
func (f *fit) exact() bool {
	return !f.broken && f.missing+f.extra == 0 && (f.muddled || f.known != nil || !f.job.Conditional && !f.wording.says(conditions))
}

// fits returns the jobs that an example might belong to, the best attested first.
func (m *Memory) fits(s *sketch) (fits []*fit) {
	for _, done := range s.steps {
		for _, j := range m.byAnchor[done.Key] {
			if f := j.fit(s); f != nil {
				fits = append(fits, f)
			}
		}
	}
	slices.SortFunc(fits, func(a, b *fit) int {
		return cmp.Or(b.job.Evidence.Examples-a.job.Evidence.Examples, cmp.Compare(b.job.Tick, a.job.Tick))
	})
	return fits
}

// keep drops the steps that a job does not have, with all that rests on them.
func (s *sketch) keep(j *job) {
	var gone []string
	s.steps = slices.DeleteFunc(s.steps, func(done *step) bool {
		if stepByKey(j.Steps, done.Key) == nil {
			gone = append(gone, done.Key)
		}
		return slices.Contains(gone, done.Key)
	})
	rests := func(expression string) bool {
		return slices.ContainsFunc(gone, func(key string) bool { return strings.Contains(expression, stepRef(key)) })
	}
	maps.DeleteFunc(s.facts, func(fact string, _ []string) bool { return rests(fact) })
	for _, done := range s.steps {
		done.After, done.Ways = without(done.After, gone), done.waysWithout(rests)
	}
}

// waysWithout returns the ways that still explain each hole when some expressions are unusable.
func (s *step) waysWithout(unusable func(expression string) bool) map[string][][]string {
	ways := map[string][][]string{}
	for source, explained := range s.Ways {
		usable, whole := make([][]string, len(explained)), !unusable(source)
		for i, explanations := range explained {
			usable[i] = slices.DeleteFunc(slices.Clone(explanations), unusable)
			whole = whole && (len(usable[i]) > 0 || s.Holes[i].Param != "")
		}
		if whole {
			ways[source] = usable
		}
	}
	return ways
}
