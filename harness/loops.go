package harness

import (
	"slices"
	"strings"
	"time"
)

// addLoops adds the ways to make a run of calls by going through a list, or through part of it.
func (s *sketch) addLoops(ways map[string][][]string, run *step, l *list, fixed [][]string) {
	if l.size < len(run.calls) {
		return
	}
	for key := range run.Holes {
		for _, name := range l.names {
			items := itemsOf(run, key, l.columns[name])
			if items == nil {
				continue
			}
			explained := s.withSiblings(run, fromItems(run, l, items, fixed))
			sources := s.selections(l, items)
			if len(sources) == 0 || slices.ContainsFunc(explained, func(found []string) bool { return len(found) == 0 }) {
				continue
			}
			for _, source := range sources {
				ways[source] = explained
			}
			return
		}
	}
}

// itemsOf returns the item of each call, if one argument tells them apart by a column.
func itemsOf(run *step, key int, column []any) []int {
	wanted := make(map[string]int, len(run.calls))
	for i, c := range run.calls {
		if _, plain := asText(c.values[key]); !plain {
			return nil
		}
		wanted[identity(c.values[key])] = i
	}
	items := slices.Repeat([]int{-1}, len(run.calls))
	for item, value := range column {
		if i, found := wanted[identity(value)]; found && items[i] >= 0 {
			return nil
		} else if found {
			items[i] = item
		}
	}
	if slices.Contains(items, -1) {
		return nil
	}
	return items
}

func fromItems(run *step, l *list, items []int, fixed [][]string) [][]string {
	explained := make([][]string, len(run.Holes))
	for h := range run.Holes {
		for _, name := range l.names {
			fits := true
			for i := 0; i < len(items) && fits; i++ {
				fits = identity(l.columns[name][items[i]]) == identity(run.calls[i].values[h])
			}
			if fits {
				explained[h] = append(explained[h], name)
			}
		}
		slices.SortStableFunc(explained[h], func(a, b string) int { return likeness(b, run.Holes[h].Path) - likeness(a, run.Holes[h].Path) })
		// In a list of one, the first item and each item are the same thing.
		explained[h] = append(explained[h], slices.DeleteFunc(slices.Clone(fixed[h]), func(e string) bool { return strings.Contains(e, l.expression+firstMark) })...)
	}
	return explained
}

// selections returns the expressions that give just the chosen items of a list.
func (s *sketch) selections(l *list, items []int) (sources []string) {
	chosen := make([]bool, l.size)
	for _, item := range items {
		chosen[item] = true
	}
	if len(items) == l.size {
		sources = append(sources, l.expression)
	}
	day := s.At.UTC().Format(time.DateOnly)
	for _, name := range l.names {
		column := l.columns[name]
		try := func(condition string, holds func(value any) bool) {
			for item, value := range column {
				if holds(value) != chosen[item] {
					return
				}
			}
			sources = append(sources, l.expression+".filter("+itemMark+", "+name+" "+condition+")")
		}
		sample := column[items[0]]
		equal := func(value any) bool { return identity(value) == identity(sample) }
		if found := s.of(sample); found != nil {
			try("== "+spanRef(found.index), equal)
		}
		if sample == s.User {
			try("== user.id", equal)
		}
		if stateLike(name, sample) && !named(name, identityNames) {
			try("== "+literal(sample), equal)
		}
		if !slices.ContainsFunc(column, func(value any) bool { text, _ := value.(string); return !dayForm.MatchString(text) }) {
			try("< "+today, func(value any) bool { return value.(string) < day })
			try("<= "+today, func(value any) bool { return value.(string) <= day })
		}
	}
	return sources
}
