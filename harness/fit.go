package harness

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"countersign/internal/core"
)

const maxWordings = 256

// A fit is how an example lines up with a job, over the steps that both have.
type fit struct {
	job    *job
	values map[string]*span
	// ways are the example's own and shared are those that the job has too, by step.
	ways, shared map[string]map[string][][]string
	facts        facts
	// wording is the example's, and known is the job's record of the same, if it has one.
	wording, known *wording
	// missing counts the job's steps that the example lacks, and extra the reverse.
	missing, extra int
	// broken is true if some step has no explanation that fits both.
	broken bool
	// muddled is true if two parameters had the same value, so that the words do not show which is which.
	muddled bool
}

// fit returns nil if the example cannot be one of this job.
func (j *job) fit(s *sketch) *fit {
	f := &fit{job: j, values: map[string]*span{}, ways: map[string]map[string][][]string{}, shared: map[string]map[string][][]string{}}
	names := map[*span]string{}
	for _, mine := range j.Steps {
		theirs := s.step(mine.Key)
		if theirs == nil {
			if f.missing++; mine.Needed {
				return nil
			}
			continue
		}
		for i, h := range mine.Holes {
			if h.Param == "" {
				continue
			}
			given := theirs.spans[i]
			if given == nil || f.values[h.Param] != nil && f.values[h.Param] != given {
				return nil
			} else if _, number := given.value.(json.Number); number != j.Params[h.Param].Number {
				return nil
			}
			f.muddled = f.muddled || names[given] != "" && names[given] != h.Param
			f.values[h.Param], names[given] = given, h.Param
		}
	}
	naming := namer(names)
	for _, theirs := range s.steps {
		mine := stepByKey(j.Steps, theirs.Key)
		if mine == nil {
			if f.extra++; theirs.Needed {
				return nil
			}
			continue
		}
		f.ways[mine.Key] = renameWays(theirs.Ways, naming)
		f.shared[mine.Key] = mine.sharedWays(f.ways[mine.Key])
		f.broken = f.broken || len(f.shared[mine.Key]) == 0 && len(mine.Ways) > 0
	}
	if f.muddled {
		return f
	}
	if f.wording = wordingOf(s.request, f.values); f.wording == nil {
		return nil
	}
	f.facts, f.known = s.facts.rename(naming), j.wording(f.wording)
	return f
}

func (j *job) wording(like *wording) *wording {
	if at := slices.IndexFunc(j.Wordings, like.same); at >= 0 {
		return j.Wordings[at]
	}
	return nil
}

// namer puts the names of parameters in the place of an example's spans.
func namer(names map[*span]string) *strings.Replacer {
	var pairs []string
	for given, name := range names {
		pairs = append(pairs, spanRef(given.index), "params."+name)
	}
	return strings.NewReplacer(pairs...)
}

func rename(expression string, naming *strings.Replacer) (string, bool) {
	if strings.Contains(expression, spanMark) {
		expression = naming.Replace(expression)
	}
	return expression, !strings.Contains(expression, spanMark)
}

func renameWays(ways map[string][][]string, naming *strings.Replacer) map[string][][]string {
	renamed := map[string][][]string{}
	for source, explained := range ways {
		if source, ok := rename(source, naming); ok {
			renamed[source] = make([][]string, len(explained))
			for i, explanations := range explained {
				for _, explanation := range explanations {
					if explanation, ok := rename(explanation, naming); ok {
						renamed[source][i] = append(renamed[source][i], explanation)
					}
				}
			}
		}
	}
	return renamed
}

func (f facts) rename(naming *strings.Replacer) facts {
	renamed := facts{}
	for fact, values := range f {
		if fact, ok := rename(fact, naming); ok {
			renamed[fact] = union(values, nil)
		}
	}
	return renamed
}

func (s *step) sharedWays(theirs map[string][][]string) map[string][][]string {
	shared := map[string][][]string{}
	for source, mine := range s.Ways {
		explained, whole := make([][]string, len(mine)), theirs[source] != nil
		for i := 0; i < len(mine) && whole; i++ {
			explained[i] = core.Overlap(mine[i], theirs[source][i])
			whole = len(explained[i]) > 0 || s.Holes[i].Param != ""
		}
		if whole {
			shared[source] = explained
		}
	}
	return shared
}

// claims lists, as digests, the explanations that ways still allow. That a parameter is constant is for the param to say.
func (s *step) claims(ways map[string][][]string) (claims []string) {
	for source, explained := range ways {
		claims = append(claims, shortDigest(s.Key, source))
		for i, explanations := range explained {
			for _, explanation := range explanations {
				if s.Holes[i].Param == "" || !isConstant(explanation) {
					claims = append(claims, shortDigest(s.Key, source, strconv.Itoa(i), explanation))
				}
			}
		}
	}
	return claims
}

// unseen lists, as digests, the statuses with which the job has been done, and that are not among
// seen. "Pay it" looks like "show it" for as long as each invoice has been paid already.
func (j *job) unseen(seen facts) (claims []string) {
	for fact, values := range j.Facts {
		if j.Facts.decisive(fact) && (j.writes() || named(fact, stateNames)) && j.applies(fact) {
			for _, value := range without(values, seen[fact]) {
				claims = append(claims, shortDigest(fact, value))
			}
		}
	}
	return claims
}

// merge makes the example one of the job's, and returns the job's record of its wording.
func (f *fit) merge(s *sketch) *wording {
	j := f.job
	j.Steps = slices.DeleteFunc(j.Steps, func(mine *step) bool { return s.step(mine.Key) == nil })
	var own, held, dropped []string
	for _, mine := range j.Steps {
		theirs := s.step(mine.Key)
		before := mine.claims(mine.Ways)
		mine.Ways, mine.After = f.shared[mine.Key], core.Overlap(mine.After, theirs.After)
		mine.Needed, mine.Serial, mine.Write = mine.Needed || theirs.Needed, mine.Serial || theirs.Serial, mine.Write || theirs.Write
		if mine.Result != theirs.Result {
			mine.Result = ""
		}
		for i := range mine.Holes {
			mine.Holes[i].Fickle = mine.Holes[i].Fickle || theirs.Holes[i].Fickle
		}
		after := mine.claims(mine.Ways)
		own, held, dropped = append(own, mine.claims(f.ways[mine.Key])...), append(held, after...), append(dropped, without(before, after)...)
	}
	maps.DeleteFunc(j.Params, func(name string, _ *param) bool { return f.values[name] == nil })
	earlier := j.Facts
	j.Facts = earlier.widen(f.facts)
	dropped = append(dropped, j.unseen(earlier)...)
	for _, w := range j.Wordings {
		if len(dropped) > 0 && w != f.known {
			w.Doubts = union(w.Doubts, dropped)
		}
	}
	if s.computed {
		j.Computed++
	}
	return j.count(s.Example, f.wording, append(without(own, held), j.unseen(f.facts)...))
}

// count records an example, whose wording leaves doubts open.
func (j *job) count(example *Example, said *wording, doubts []string) *wording {
	w := j.wording(said)
	if w == nil {
		if len(j.Wordings) == maxWordings {
			rarest := slices.MinFunc(j.Wordings, func(a, b *wording) int { return a.Seen - b.Seen })
			j.forget(rarest)
		}
		w, said.Doubts, said.Teacher = said, doubts, example.User
		j.Wordings, j.Conditional = append(j.Wordings, w), j.Conditional || w.says(conditions)
	}
	w.Doubts, w.Question = core.Overlap(w.Doubts, doubts), w.Question || said.Question
	w.Sample, w.Values, w.request = said.Sample, said.Values, said.request
	if w.Teacher != example.User {
		w.Teacher = ""
	}
	if j.Teacher != example.User {
		j.Teacher = ""
	}
	w.Seen++
	j.Streak++
	j.Evidence.add(example)
	return w
}

func (j *job) forget(w *wording) {
	j.Wordings = slices.DeleteFunc(j.Wordings, func(other *wording) bool { return other == w })
}
