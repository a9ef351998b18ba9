package harness

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"countersign/internal/core"
)

// maxExplanations bounds those kept for one value.
const maxExplanations = 24

// explain finds the ways to make each step's calls, earliest first. A run that no list explains becomes separate steps.
func (s *sketch) explain(waiting []*step) error {
	for len(waiting) > 0 {
		slices.SortStableFunc(waiting, func(a, b *step) int { return a.first() - b.first() })
		next := waiting[0]
		if waiting = waiting[1:]; len(s.steps)+len(waiting) >= maxSteps || len(next.Holes) > maxHoles {
			return errors.New("it has too many steps or arguments")
		}
		var before []*step
		for _, earlier := range s.steps {
			if earlier.last() < next.first() {
				before = append(before, earlier)
			} else if (earlier.Write || next.Write) && earlier.first() < next.last() && next.first() < earlier.last() {
				return errors.New("it went back and forth between steps that write")
			}
		}
		if next.Ways = s.ways(next, before); len(next.Ways) == 0 && len(next.calls) > 1 {
			waiting = append(waiting, split(next, before)...)
			continue
		}
		for _, earlier := range before {
			next.After = append(next.After, earlier.Key)
		}
		next.Serial, next.Result = next.first() != next.last(), shortDigest(literal(next.results()))
		s.steps = append(s.steps, next)
		s.noteFacts(next)
	}
	return nil
}

func split(run *step, before []*step) (steps []*step) {
	calls := slices.Clone(run.calls)
	// The order of reads is free, unless one may have fed the next.
	chained := run.Write || slices.ContainsFunc(calls[1:], func(c *call) bool {
		first := &step{calls: calls[:1]}
		return slices.ContainsFunc(c.values, func(value any) bool {
			return fromResults(value, append(before[:len(before):len(before)], first)) != nil
		})
	})
	slices.SortStableFunc(calls, func(a, b *call) int {
		if chained && a.turn != b.turn {
			return b.turn - a.turn
		}
		return cmp.Compare(literal(b.values), literal(a.values))
	})
	for i, c := range calls {
		one := *run
		one.calls, one.Holes = []*call{c}, slices.Clone(run.Holes)
		if i > 0 {
			one.Key += "-" + strconv.Itoa(i)
		}
		steps = append(steps, &one)
	}
	return steps
}

func (s *sketch) ways(run *step, before []*step) map[string][][]string {
	ways, first := map[string][][]string{}, run.calls[0]
	if first.Failed {
		return ways
	}
	// fixed explains the values that all calls of the run have in common.
	fixed := make([][]string, len(run.Holes))
	for i, value := range first.values {
		if !slices.ContainsFunc(run.calls[1:], func(c *call) bool { return identity(c.values[i]) != identity(value) }) {
			fixed[i] = s.explainValue(&run.Holes[i], value, before)
		}
	}
	if len(run.calls) == 1 {
		ways[""] = s.withSiblings(run, fixed)
	}
	for _, earlier := range before {
		for _, l := range earlier.findings().lists {
			s.addLoops(ways, run, l, fixed)
		}
	}
	return ways
}

// explainValue lists all that could have given a value, the likeliest first. That it is a constant always could.
func (s *sketch) explainValue(h *hole, value any, before []*step) []string {
	found := fromResults(value, before)
	slices.SortStableFunc(found, func(a, b string) int { return likeness(b, h.Path) - likeness(a, h.Path) })
	found = found[:min(len(found), maxExplanations)]
	if text, isText := value.(string); isText {
		for _, part := range s.all {
			if inner, isText := part.value.(string); isText {
				if explanation, rest, ok := around(text, inner, spanRef(part.index)); ok && !dated("", rest, s.At) {
					found = append(found, explanation)
				}
			}
		}
		if text == s.User {
			found = append(found, "user.id")
		} else if explanation, _, ok := around(text, s.User, "user.id"); ok {
			found = append(found, explanation)
		}
	}
	if dated(h.Path, value, s.At) {
		found, h.Fickle = append(found, fromClock(value, s.At)...), true
	}
	h.Fickle = h.Fickle || picked(h.Path, value, before)
	return append(found, constMark+literal(value))
}

func fromResults(value any, before []*step) (found []string) {
	items, isList := value.([]any)
	for _, earlier := range before {
		found = append(found, earlier.findings().paths[identity(value)]...)
		for _, l := range earlier.findings().lists {
			for _, name := range l.names {
				if isList && len(items) == l.size && identity(l.columns[name]) == identity(value) {
					found = append(found, l.expression+".map("+itemMark+", "+name+")")
				}
			}
		}
	}
	return found
}

// likeness counts the words of an argument's name that an expression has too.
func likeness(expression, path string) int {
	return len(core.Overlap(core.Words(path), core.Words(expression)))
}

// picked reports whether a value was chosen from among the items of a list.
func picked(path string, value any, before []*step) bool {
	wanted := map[string]bool{}
	core.Leaves(value, func(_, _ string, leaf any) { _, wanted[identity(leaf)] = leaf.(string) })
	for _, earlier := range before {
		for _, l := range earlier.findings().lists {
			for name, column := range l.columns {
				related := likeness(name, path) > 0 || named(name, identityNames) || name == itemMark
				if !uniform(column) && slices.ContainsFunc(column, func(item any) bool {
					isText, listed := wanted[identity(item)]
					return listed && (isText || related)
				}) {
					return true
				}
			}
		}
	}
	return false
}

func uniform(values []any) bool {
	return !slices.ContainsFunc(values[1:], func(value any) bool { return value != values[0] })
}

// withSiblings also explains a text, such as a memo, that holds another argument of its call.
func (s *sketch) withSiblings(run *step, explained [][]string) [][]string {
	all := slices.Clone(explained)
	for i := range run.Holes {
		for j := range run.Holes {
			for _, expression := range explained[j] {
				if isConstant(expression) || strings.Contains(expression, " + ") {
					continue
				}
				if explanation, same := s.aroundEach(run, i, j, expression); same && !slices.Contains(all[i], explanation) {
					all[i] = append([]string{explanation}, all[i]...)
				}
			}
		}
	}
	return all
}

func (s *sketch) aroundEach(run *step, outer, inner int, expression string) (shared string, same bool) {
	for _, c := range run.calls {
		text, _ := c.values[outer].(string)
		part, _ := c.values[inner].(string)
		explanation, rest, ok := around(text, part, expression)
		if !ok || shared != "" && explanation != shared || dated("", rest, s.At) {
			return "", false
		}
		shared = explanation
	}
	return shared, true
}
