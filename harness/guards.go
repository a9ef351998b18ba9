package harness

import (
	"maps"
	"slices"
	"strings"
)

// preconditions are true if all the explanations of a step come to the same calls.
func (w *writer) preconditions(s *step) (conditions []string) {
	if w.Teacher != "" && !w.bold && len(s.After) == 0 && slices.ContainsFunc(w.Wordings, w.personal) {
		conditions = append(conditions, "user.id == "+literal(w.Teacher))
	}
	sources := s.sources()
	source := sources[0]
	conditions = append(conditions, w.singletons(source)...)
	for i := range s.Holes {
		conditions = append(conditions, w.singletons(s.chosen(source, i))...)
	}
	if w.bold {
		return union(conditions, nil)
	}
	for _, other := range sources[1:] {
		conditions = append(conditions, s.sameCalls(source, other))
	}
	for n, way := range sources {
		for i, h := range s.Holes {
			chosen := s.chosen(way, i)
			for _, rival := range s.Ways[way][i] {
				// Other lists bring up only the rivals that the first does not.
				if rival == chosen || h.Param != "" && isConstant(rival) || n > 0 && slices.Contains(s.Ways[source][i], rival) {
					continue
				}
				condition := expression(chosen) + " == " + expression(rival)
				if way != "" && strings.Contains(condition, itemMark) {
					condition = way + ".all(" + itemMark + ", " + condition + ")"
				}
				conditions = append(conditions, condition)
			}
		}
	}
	return union(conditions, nil)
}

func expression(explanation string) string { return strings.TrimPrefix(explanation, constMark) }

// singletons are true if each list of which an expression takes the first item has no other.
func (j *job) singletons(of string) (conditions []string) {
	for _, path := range resultPath.FindAllString(of, -1) {
		for at := range len(path) {
			if path[at] != firstMark[0] {
				continue
			}
			if list := path[:at]; !slices.ContainsFunc(j.Steps, func(s *step) bool { return s.single() && list == stepRef(s.Key) }) {
				conditions = append(conditions, "size("+list+") == 1")
			}
		}
	}
	return conditions
}

// sameCalls is true if two ways give the same arguments.
func (s *step) sameCalls(a, b string) string {
	var left, right []string
	for i := range s.Holes {
		left, right = append(left, expression(s.chosen(a, i))), append(right, expression(s.chosen(b, i)))
	}
	if a != "" && slices.Equal(left, right) {
		return a + " == " + b
	}
	calls := func(source string, values []string) string {
		if row := "[" + strings.Join(values, ", ") + "]"; source != "" {
			return source + ".map(" + itemMark + ", " + row + ")"
		}
		return "[[" + strings.Join(values, ", ") + "]]"
	}
	return calls(a, left) + " == " + calls(b, right)
}

// checks are true while a step's results look as they did whenever the model went on as it did.
func (w *writer) checks(s *step) (conditions []string) {
	for _, fact := range slices.Sorted(maps.Keys(w.Facts)) {
		if strings.Contains(fact, stepRef(s.Key)) && w.guards(fact) && (!w.bold || w.writes() && w.Facts.decisive(fact)) {
			conditions = append(conditions, w.Facts.condition(fact))
		}
	}
	return conditions
}

func (j *job) guards(fact string) bool {
	return j.applies(fact) && j.Facts.steady(fact, j.Evidence.Examples)
}

// applies reports whether a fact is about a step as the plan has it, one call or a loop, and could still change the path.
func (j *job) applies(fact string) bool {
	for _, s := range j.Steps {
		if strings.Contains(fact, stepRef(s.Key)) {
			followed := slices.ContainsFunc(j.Steps, func(later *step) bool { return slices.Contains(later.After, s.Key) })
			return s.single() == strings.Contains(fact, stepRef(s.Key)+firstMark) && (!s.Write || followed)
		}
	}
	return false
}

// settled returns the job with only the explanations that make sense for its steps as they now
// stand: while a step is one call, its results are no list to go through.
func (j *job) settled() *job {
	view := *j
	view.Steps = nil
	misplaced := func(expression string) bool {
		return slices.ContainsFunc(j.Steps, func(s *step) bool {
			return s.single() && strings.Count(expression, stepRef(s.Key)) > strings.Count(expression, stepRef(s.Key)+firstMark)
		})
	}
	for _, s := range j.Steps {
		kept := *s
		kept.Ways = s.waysWithout(misplaced)
		view.Steps = append(view.Steps, &kept)
	}
	return &view
}
